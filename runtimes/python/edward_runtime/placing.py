"""Finding in a translation the words that a tag covered in its source.

The model reads the sentence again without the tag's words, and is made to write the same
translation. The words that it now finds unlikely are theirs. That takes only logits, which every
target and every bundle gives; none gives its attention.
"""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise, takewhile
from math import inf, log, log1p
from operator import eq
from typing import NamedTuple

from edward_runtime.details import Stretches
from edward_runtime.search.search import Search
from edward_runtime.text.line import Range
from edward_runtime.text.marked import Marked
from edward_runtime.text.patterns import Pattern
from edward_runtime.text.spelling import is_shouted, plain
from edward_runtime.text.vocabulary import Vocabulary

Question = tuple[tuple[int, ...], tuple[int, ...]]
"""A source's tokens and a target's. The answer is the log-probability of each of the target's."""

_WORD = Pattern("placed_word")
_FEW_WORDS, _MOST_WORDS, _LONGEST_WORD = 4, 128, 64
_LEAST_SCORE = -20.0  # Or one token that a shortlist lacks would outweigh all others.
# A word gains ln(1 + the log-probability that it loses). These weigh against that, and were chosen
# on newstest2013 and Tatoeba's validation split.
_THRESHOLD = 0.9
_DISTANCE = 2.0  # For a word that is the whole sentence away from where the tag was.
_LENGTH = 4.0  # For a tag that gets e times longer or shorter than its sentence does.
_EDGE = 4.0  # For an end that is punctuation on one side only.
_TWIN, _CERTAIN = 2.0, 100.0
_TIE = 1e-4  # Of runs that differ by less the first wins, however a machine rounds.


class _Word(NamedTuple):
    """Or a punctuation mark, a symbol, or a letter of a script without spaces."""

    start: int
    end: int
    text: str
    is_punctuation: bool
    is_kept: bool


@dataclass(eq=False)
class _Tag:
    """A range's part of one sentence. `words` are the source's, and `found` the target's."""

    words: Range
    end: int = 0
    began_before: bool = False
    goes_on: bool = False
    children: list["_Tag"] = field(default_factory=list)
    found: Range = (0, 0)


def placed(
    texts: Sequence[Marked],
    stretches: Sequence[Stretches],
    search: Search,
    answer: Callable[[list[Question]], list[Sequence[float]]],
) -> list[Marked]:
    """The translation of each text, with its ranges."""
    placings = [_Placing(*each, search) for each in zip(texts, stretches, strict=True)]
    pairs = [pair for placing in placings for pair in placing.pairs]
    answers = iter(answer([question for pair in pairs for question in pair.questions(search)]))
    for pair in pairs:
        pair.place(answers)
    return [placing.marked() for placing in placings]


class _Placing:
    """Shares out one text's ranges among its sentences."""

    def __init__(self, source: Marked, stretches: Stretches, search: Search) -> None:
        self._text = "".join([draft.text for _, draft in stretches])
        self.pairs: list[_Pair] = []
        most, at = min(_MOST_WORDS, search.longest_target // 2), 0
        for stretch, draft in stretches if source.ranges else ():
            target = _words(self._text, at, at := at + len(draft.text))
            if target and (words := _words(source.text, *stretch)):
                self.pairs += _Pair(words, target).halved(most)
        self._ranges = source.ranges
        self._ends: dict[int, list[tuple[_Pair, _Tag, int]]] = {}
        outer_first = sorted(enumerate(self._ranges), key=lambda each: (each[1][0], -each[1][1]))
        for number, (start, end) in outer_first if self.pairs else ():
            self._ends[number] = self._add(start, end)

    def marked(self) -> Marked:
        ranges = [(0, 0)] * len(self._ranges)
        for number, ends in self._ends.items():
            start, end = (pair.located(tag)[side] for pair, tag, side in ends)
            ranges[number] = start, end
        return Marked(self._text, ranges)

    def _add(self, start: int, end: int) -> list[tuple["_Pair", _Tag, int]]:
        """For each end of a range, the tag and the side of it that it goes to."""
        first = bisect_right(self.pairs, start, key=lambda pair: pair.source[-1].end)
        last = bisect_left(self.pairs, end, key=lambda pair: pair.source[0].start) - 1
        if start == end or first > last:
            pair = self.pairs[max(last, 0)]
            return [(pair, *pair.add_point(start))] * 2
        one, other = self.pairs[first], self.pairs[last]
        opening = one.add(start, end, False, first < last)
        closing = other.add(start, end, True, False) if first < last else opening
        return [(one, opening, 0), (other, closing, 1)]


class _Pair:
    """A sentence and its translation."""

    def __init__(self, source: list[_Word], target: list[_Word]) -> None:
        self.source, self.target = source, target
        self._whole = _Tag((0, len(source)), found=(0, len(target)))
        self._tags: list[_Tag] = []
        self._points: dict[Range, _Tag] = {}
        self._open: list[_Tag] = []
        self._losses: dict[Range, list[float]] = {}
        self._token_ends = [0]
        self._counts = [*accumulate((not word.is_punctuation for word in target), initial=0)]

    def halved(self, most: int) -> list["_Pair"]:
        """In parts of at most so many words, cut at twins where there are some."""
        n, m = len(self.source), len(self.target)
        if max(n, m) <= most or min(n, m) < 2:
            return [self]
        cuts = [
            (not self.source[i].is_kept, abs(2 * i - n) + abs(2 * j - m), i, j)
            for i, j in self._twins.items()
            if abs(4 * i - 2 * n) < n and abs(4 * j - 2 * m) < m
        ]
        *_, i, j = min(cuts, default=(0, 0, n // 2, m // 2))
        halves = _Pair(self.source[:i], self.target[:j]), _Pair(self.source[i:], self.target[j:])
        return [part for half in halves for part in half.halved(most)]

    def add(self, start: int, end: int, began_before: bool, goes_on: bool) -> _Tag:
        """Ranges come in order, the outer ones first."""
        first = bisect_right(self.source, start, key=lambda word: word.end)
        last = bisect_left(self.source, end, key=lambda word: word.start)
        first = min(first, last - 1)  # It may hold nothing but a space.
        tag = _Tag((first, last), end, began_before, goes_on)
        while self._open and self._open[-1].end < end:
            self._open.pop()
        (self._open[-1] if self._open else self._whole).children.append(tag)
        self._open.append(tag)
        self._tags.append(tag)
        return tag

    def add_point(self, at: int) -> tuple[_Tag, int]:
        """It follows the word that it touches, or else comes before the next."""
        after = bisect_left(self.source, at, key=lambda word: word.start)
        if after in (0, len(self.source)):
            return self._whole, int(after > 0)
        before = self.source[after - 1]
        follows = before.end >= at
        words = (
            (max(after - 1 - before.is_punctuation, 0), after) if follows else (after, after + 1)
        )
        return self._points.setdefault(words, _Tag(words)), int(follows)

    def questions(self, search: Search) -> list[Question]:
        """None, or the whole sentence and then one for each of `_losses`."""
        for words in sorted({*self._points, *(tag.words for tag in self._tags)}):
            if words != self._whole.words and self._copy_of(words) is None:
                self._losses[words] = []
        if not self._losses:
            return []
        source, target = _shown(self.source), _shown(self.target)
        sources = [source]
        for first, last in self._losses:
            is_most = self._is_most((first, last))
            sources.append(source[first:last] if is_most else source[:first] + source[last:])
        side = search.vocabulary.target
        ids = _encoded(target, side, search.longest_target)
        for count in range(1, len(target) + 1):
            shared = sum(takewhile(bool, map(eq, ids, _encoded(target[:count], side, len(ids)))))
            self._token_ends.append(max(shared, self._token_ends[-1]))
        return [(_encoded(each, search.vocabulary, search.longest_source), ids) for each in sources]

    def place(self, answers: Iterator[Sequence[float]]) -> None:
        usual = self._by_word(next(answers)) if self._losses else []
        for words in self._losses:
            scores = zip(usual, self._by_word(next(answers)), strict=True)
            self._losses[words] = [max(before - after, 0.0) for before, after in scores]
        self._place_children(self._whole)
        for tag in self._points.values():
            tag.found = self._best(tag, self._whole.found, set(), len(self.target))

    def located(self, tag: _Tag) -> Range:
        first, last = tag.found
        end = self.target[last - 1].end
        return self.target[first].start if first < last else end, end

    def _place_children(self, parent: _Tag) -> None:
        """The shortest choose first, and each leaves a word for each of the others."""
        taken: set[int] = set()
        free = self._count(*parent.found)
        tags = sorted(
            parent.children, key=lambda t: (not t.began_before, not t.goes_on, _size(t.words))
        )
        for done, tag in enumerate(tags, 1):
            most = max(free - (len(tags) - done), 1)
            is_all = len(tags) == 1 and tag.words == parent.words
            tag.found = parent.found if is_all else self._best(tag, parent.found, taken, most)
            taken.update(range(*tag.found))
            free -= self._count(*tag.found)
            self._place_children(tag)

    def _best(self, tag: _Tag, within: Range, taken: set[int], most: int) -> Range:
        """Of the runs of free words; an empty one at the end if there is none."""
        (low, high), target, gains = within, self.target, self._gains(tag.words)
        opening, closing = self.source[tag.words[0]], self.source[tag.words[1] - 1]
        expected = (closing.end - opening.start) * _length(target) / _length(self.source)
        best, found = -inf, (high, high)
        for first in range(low, min(low + 1, high) if tag.began_before else high):
            gain = -_EDGE * (target[first].is_punctuation != opening.is_punctuation)
            for last in range(first, high):
                if last in taken or self._count(first, last + 1) > most:
                    break
                gain += gains[last]
                misfit = log((target[last].end - target[first].start + 3) / (expected + 3))
                score = gain - _LENGTH * misfit * misfit
                score -= _EDGE * (target[last].is_punctuation != closing.is_punctuation)
                if score > best + _TIE and (last + 1 == high or not tag.goes_on):
                    best, found = score, (first, last + 1)
        return found

    def _count(self, first: int, last: int) -> int:
        """Of the target's words, but for punctuation."""
        return self._counts[last] - self._counts[first]

    def _gains(self, words: Range) -> list[float]:
        """How much speaks for each of the target's words being a translation of these."""
        (first, last), source, target = words, self.source, self.target
        if (copy := self._copy_of(words)) is not None:
            return [_CERTAIN * (1 if at in copy else -1) for at in range(len(target))]
        losses = self._losses.get(words) or [0.0] * len(target)
        middle, gains = _share(source, source[first].start + source[last - 1].end), []
        for word, loss in zip(target, losses, strict=True):
            gain, apart = (
                log1p(loss) - _THRESHOLD,
                abs(_share(target, word.start + word.end) - middle),
            )
            spared = -abs(gain) if word.is_punctuation else -gain
            gains.append(spared if self._is_most(words) else gain - _DISTANCE * apart)
        for i, j in self._twins.items():
            weight = _CERTAIN if source[i].is_kept else _TWIN
            gains[j] += weight if first <= i < last else -weight
        return gains

    def _is_most(self, words: Range) -> bool:
        """Without most of its source a model is lost, so then it goes without the rest."""
        return _size(words) > max(len(self.source) - _size(words), _FEW_WORDS)

    def _copy_of(self, words: Range) -> range | None:
        """Where the target has the very same words, as it has names and code."""
        for at in range(*words):
            if at in self._twins and (first := self._twins[at] - at + words[0]) >= 0:
                copy = self.target[first : first + _size(words)]
                if _folded(copy) == _folded(self.source[slice(*words)]):
                    return range(first, first + len(copy))
        return None

    @cached_property
    def _twins(self) -> dict[int, int]:
        """A word that both sides have equally often is taken for its own translation."""
        places: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
        for side, words in enumerate((self.source, self.target)):
            for at, word in enumerate(_folded(words)):
                places[word][side].append(at)
        even = (zip(*both, strict=True) for both in places.values() if len(both[0]) == len(both[1]))
        return dict(sorted(twin for twins in even for twin in twins))

    def _by_word(self, scores: Sequence[float]) -> list[float]:
        """Letters that share a token share its score."""
        floored, ends = [max(score, _LEAST_SCORE) for score in scores], self._token_ends
        return [sum(floored[start : max(end, start + 1)]) for start, end in pairwise(ends)]


def _words(text: str, start: int, end: int) -> list[_Word]:
    return [
        _Word(*word.span(), word[0][:_LONGEST_WORD], bool(word["mark"]), bool(word["kept"]))
        for word in _WORD.re.finditer(text, start, end)
    ]


def _shown(words: list[_Word]) -> list[str]:
    """Each as the model reads it, with the space before it."""
    texts, end = [], words[0].start
    for word in words:
        texts.append(" " * (end < word.start) + ("X" if word.is_kept else word.text))
        end = word.end
    return [text.lower() for text in texts] if is_shouted("".join(texts)) else texts


def _encoded(words: list[str], vocabulary: Vocabulary, most: int) -> tuple[int, ...]:
    return tuple(vocabulary.encode(plain("".join(words)))[:most])


def _folded(words: list[_Word]) -> list[str]:
    return [word.text.casefold() for word in words]


def _size(words: Range) -> int:
    return words[1] - words[0]


def _length(words: list[_Word]) -> int:
    return words[-1].end - words[0].start


def _share(words: list[_Word], start_plus_end: int) -> float:
    """How far into a sentence the middle of a stretch lies."""
    return (start_plus_end / 2 - words[0].start) / _length(words)
