"""Turns a line into requests for a model, and the model's answers into text.

No model is trusted with a span. `finish` checks each answer, and `replan` asks again in a safer
way, until the model is shown nothing but the words between the spans.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise

import regex

from edward_runtime.directions import languages_of
from edward_runtime.text import spans
from edward_runtime.text.glossary import Glossary, term_spans
from edward_runtime.text.line import MASKS, WORDLIKE, Line
from edward_runtime.text.numbers import Numbers
from edward_runtime.text.rules import TextRules
from edward_runtime.text.sentences import Splitter, best_break, core
from edward_runtime.text.spelling import Speller, is_shouted, plain
from edward_runtime.text.stand_ins import Run, StandIns
from edward_runtime.text.vocabulary import Vocabulary

_LETTER = regex.compile(r"\p{L}")
_WORDLIKE = regex.compile(f"[{WORDLIKE}]")
_DIGIT = regex.compile(r"\d")
# A hidden number takes its ending with it, as in 21st and 5km.
_SPANS, _SPANS_AND_NUMBERS = (
    regex.compile(rf"(?:{span})(?:\s*+(?:{span}))*+")
    for span in (rf"[{MASKS}]++", rf"[{MASKS}]++|\d++(?::\d++)*+(?:[a-z]{{1,2}}\b)?")
)
# What a model can only have made up: markup, broken bytes, controls and the unknown token.
_INVENTED = regex.compile(r"[<>{}\\`\ufffd⁇]|[^\P{Cc}\s]")
_FORMAT = regex.compile(r"(?:(?<=\d%)|(?<!\d)%++)[A-Za-z\d@$]++")  # The sign of "50%" stays.
_PRIVATE_USE = regex.compile(r"\p{Co}")
_ADDED_STOP = regex.compile(r"(?<![.]\w?)[.。]$")
_ADDED_MARKS = regex.compile(r"(?r)[\p{Sentence_Terminal}\s]*")
_TIGHT = regex.compile(r"(?<=\S)[^\s\p{Po}]")
_LONGEST_PIECE = 16  # SentencePiece's own limit, in characters.


@dataclass(frozen=True)
class Passage:
    """A sentence of a line, or a part of one."""

    line: Line
    start: int
    end: int
    shouted: bool
    opens_sentence: bool = True
    closes_sentence: bool = True
    hides_numbers: bool = False


@dataclass(frozen=True)
class Request:
    passage: Passage
    runs: list[Run]
    shown: str
    source: list[int]

    @property
    def is_checked(self) -> bool:
        """Whether the answer has something to keep."""
        return bool(self.runs or _DIGIT.search(self.shown))


Part = str | Request
"""Text that comes out as it is, or something to ask the model."""


class Planner:
    """For one model and one direction. It keeps no state, so threads can share it."""

    def __init__(
        self, rules: TextRules, direction: str, vocabulary: Vocabulary, max_tokens: int
    ) -> None:
        source, target = map(rules.language, languages_of(direction))
        self._vocabulary, self._max_tokens = vocabulary, max_tokens
        self._alphabet, self._stand_ins = spans.Alphabet(rules.alphabet), StandIns(rules.stand_ins)
        self._numbers, self._splitter = Numbers(source, target), Splitter(source)
        self._speller = Speller(vocabulary, source.determiners)
        self._target_speller = Speller(vocabulary.target, ())
        self._adds_spaces = target.spaces and not source.spaces

    def plan(self, text: str, glossary: Glossary | None = None) -> list[Part]:
        if not _LETTER.search(text):
            return [text]
        line = self._mask(text, glossary)
        cuts = [0, *self._splitter.sentence_ends(line.masked), len(text)]
        sentences = (
            Passage(line, start, end, is_shouted(line.masked[start:end]))
            for start, end in pairwise(cuts)
        )
        return list(self._plan_each(sentences))

    def finish(self, request: Request, answer: str) -> str | None:
        """The translation of the request's passage; None if the answer will not do."""
        passage = request.passage
        text = self.tidy(request, answer)
        if not passage.opens_sentence and not passage.shouted:
            text = self._target_speller.continuing(text)
        if request.is_checked:
            return self._stand_ins.restore(text, request.shown, passage.line, request.runs)
        # Better untranslated than gone.
        has_words = any(map(str.isalnum, text))
        return text if has_words else passage.line.carry(passage.start, passage.end)

    def tidy(self, request: Request, answer: str) -> str:
        """As an answer grows, what this gives stays the same up to its last letter or digit."""
        text = _INVENTED.sub("", answer)
        text = text if request.runs else _PRIVATE_USE.sub("", text)
        text = " ".join(_FORMAT.sub("", text).split())
        if _ends_in_word(request):
            # Models close whatever they write, be it a button's label or half a sentence.
            if request.passage.closes_sentence:
                text = _ADDED_STOP.sub("", text).rstrip()
            elif marks := _ADDED_MARKS.match(text):
                text = text[: marks.start()]
        return text.upper() if request.passage.shouted else text

    def halve(self, request: Request) -> list[Part]:
        """For a passage whose answer had no room to end."""
        return list(self._plan_halves(request.passage))

    def replan(self, request: Request) -> list[Part]:
        """A safer way to translate a passage whose answer would not do."""
        passage = request.passage
        masked = passage.line.masked[passage.start : passage.end]
        if not passage.hides_numbers and _DIGIT.search(masked):
            return list(self._plan(replace(passage, hides_numbers=True)))
        return list(self._plan_pieces(passage, [at for run in request.runs for at in run]))

    def _mask(self, text: str, glossary: Glossary | None) -> Line:
        """Each search sees only what those before it have left."""
        line = Line(text, text).protect(spans.markup(text))
        line = line.protect(spans.emoji(line.masked))
        line = line.protect(spans.codes(line.masked))
        if glossary:
            line = line.protect(term_spans(glossary, line))
        line = line.protect(self._numbers.spans(line.masked))
        return line.protect(self._alphabet.unknown(line.masked))

    def _plan(self, whole: Passage) -> Iterator[Part]:
        line = whole.line
        start, end = core(
            line.masked, whole.start, whole.end, whole.opens_sentence, whole.closes_sentence
        )
        yield line.carry(whole.start, start)
        passage = replace(whole, start=start, end=end)
        pattern = _SPANS_AND_NUMBERS if passage.hides_numbers else _SPANS
        found = islice(pattern.finditer(line.masked, start, end), len(self._stand_ins) + 1)
        runs = [match.span() for match in found]
        if runs == [(start, end)] or not _LETTER.search(line.masked, start, end):
            yield line.carry(start, end)
        elif request := self._request(passage, runs):
            yield request
        else:
            yield from self._plan_halves(passage)
        yield line.carry(end, whole.end)

    def _request(self, passage: Passage, runs: list[Run]) -> Request | None:
        """None if the model cannot take the passage at once."""
        if len(runs) > len(self._stand_ins):
            return None
        shown = self._stand_ins.show(passage.line, passage.start, passage.end, runs)
        if len(shown) > _LONGEST_PIECE * self._max_tokens:
            return None
        respell = self._speller.calm if passage.shouted else self._speller.unstress
        shown = respell(plain(shown))
        source = self._vocabulary.encode(shown)
        return Request(passage, runs, shown, source) if len(source) <= self._max_tokens else None

    def _plan_halves(self, passage: Passage) -> Iterator[Part]:
        cut = best_break(passage.line.masked, passage.start, passage.end)
        if cut is None:
            yield passage.line.carry(passage.start, passage.end)
        else:
            yield from self._plan_pieces(passage, [cut])

    def _plan_pieces(self, passage: Passage, cuts: list[int]) -> Iterator[Part]:
        return self._plan_each(
            replace(
                passage,
                start=start,
                end=end,
                opens_sentence=passage.opens_sentence and start == passage.start,
                closes_sentence=passage.closes_sentence and end == passage.end,
            )
            for start, end in pairwise([passage.start, *cuts, passage.end])
            if start < end
        )

    def _plan_each(self, passages: Iterable[Passage]) -> Iterator[Part]:
        for index, passage in enumerate(passages):
            if index and self._adds_spaces and _TIGHT.match(passage.line.masked, passage.start):
                yield " "
            yield from self._plan(passage)


def _ends_in_word(request: Request) -> bool:
    return bool(_WORDLIKE.match(request.passage.line.masked, request.passage.end - 1))
