"""What is wrong with each row of a corpus, as far as there is evidence."""

from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import NamedTuple

import regex
from ftfy import fix_encoding

from edward.data.prepare.alignment import (
    LONGEST_TEXT,
    PAIRS_AT_A_TIME,
    SAMPLE_PAIRS,
    Alignment,
)
from edward.data.prepare.figures import numbers_disagree
from edward.data.prepare.rules import CleanConfig
from edward.data.prepare.slips import Outline, Slip
from edward.data.prepare.vocabulary import uniform_sample
from edward.data.read.formats.record import Pair
from edward.data.read.varieties import UNSPACED, is_same_language
from edward.progress import Progress
from edward_runtime.detection import leads
from edward_runtime.errors import EdwardError

FAULTS = (None, "empty", "mojibake", "copy", "wrong_language", "numbers", "misaligned")

# In the detector's points: a lead that casts doubt, one that condemns, and what alignment adds.
_DOUBT, _VERDICT, _FOR_EACH_SCORE = 60, 150, 60
_COPIED_SHARE = 0.8
_TELLING_PAIRS = 200
_LONGEST_TERM = 3  # Words.
_WORD = regex.compile(rf"[[\p{{L}}\p{{M}}]--{UNSPACED}]++|{UNSPACED}", regex.VERSION1)
_UNSPACED = regex.compile(UNSPACED)
_CODE = regex.compile(
    r"\{[^{}]*+\}|<[^<>]*+>|\[[^][]*+\]|(?<!\S)(?=-|\S*(?:[%$@/\\_=]|[a-z]\.[a-z]))\S++"
)
_SENTENCE_END = regex.compile(r"\p{Sentence_Terminal}\W{0,3}$")


@dataclass(frozen=True)
class Rows:
    """A corpus's text to train on, in two languages."""

    name: str
    languages: tuple[str, str]
    read: Callable[[], Iterator[Pair]]
    unit: str
    """What the user would call a row: a line, or a pair."""


class Findings(NamedTuple):
    faults: bytes
    """Each row's place in `FAULTS`."""
    notes: list[str]
    """Without the corpus's name, so that they hold wherever it lies."""


def find_faults(rows: Rows, config: CleanConfig, progress: Progress) -> Findings:
    """It reads the rows twice, and refuses them if they have slipped."""
    survey = _Survey(rows, config, progress)
    _refuse_slips(rows, survey.outline, config)
    alignment, notes = Alignment(survey.sample), survey.notes
    if config.misaligned and not alignment.has_evidence and len(survey.sample) >= _TELLING_PAIRS:
        notes.append(
            "its pairs match hardly better than random ones, so none is dropped as misaligned. "
            "Check that they are translations."
        )

    def final(
        pair: Pair, fault: str | None, doubt: int, score: float, is_apart: bool
    ) -> str | None:
        if fault == "copy":
            return fault if config.copy and _needs_translating(pair, alignment) else None
        if fault not in (None, "numbers"):
            return fault
        # Names and terms mislead the detector, but then the two sides match well.
        if doubt > _VERDICT + _FOR_EACH_SCORE * max(score, 0):
            return "wrong_language"
        is_misaligned = config.misaligned and is_apart and not _is_unknown_term(pair, alignment)
        return "misaligned" if is_misaligned else fault

    faults, stream, start = survey.faults, rows.read(), 0
    while pairs := list(islice(stream, PAIRS_AT_A_TIME)):
        progress.status(f"Cleaning {rows.name}", start / len(faults))
        scores = alignment.scores(pairs)
        scored = zip(pairs, scores, alignment.misaligned(pairs, scores), strict=True)
        for row, (pair, *matching) in enumerate(scored, start):
            fault = final(pair, FAULTS[faults[row]], survey.doubt(row), *matching)
            faults[row] = FAULTS.index(fault)
        start += len(pairs)
    if (count := len(faults) - faults.count(0)) > max(len(faults) / 10, 20):
        notes.append(
            f"{count / len(faults):.0%} of it is faulty. `corpus(dropped='FILE.jsonl')` "
            "lists what is dropped, and a setting such as clean.numbers turns a rule off."
        )
    return Findings(bytes(faults), notes)


class _Survey:
    """The first reading: what each row shows by itself, and a sample of those that seem good."""

    def __init__(self, rows: Rows, config: CleanConfig, progress: Progress) -> None:
        self._rows, self._config, self._progress = rows, config, progress
        self.faults, self.outline, self.notes = bytearray(), Outline(), list[str]()
        self._doubts, self._confirmed = [array("H"), array("H")], [0, 0]
        self._is_one_language = is_same_language(*rows.languages)
        plain = uniform_sample(self._plain_rows(), SAMPLE_PAIRS)
        self._judged = [self._doubts[s] for s in (0, 1) if config.wrong_language and self._knows(s)]
        self.sample = [pair for row, pair in plain if self.doubt(row) <= _DOUBT]
        Random(0).shuffle(self.sample)

    def doubt(self, row: int) -> int:
        """By how many of the detector's points a side's language trails the likeliest."""
        return max((doubts[row] for doubts in self._judged), default=0)

    def _plain_rows(self) -> Iterator[tuple[int, Pair]]:
        for row, pair in enumerate(self._rows.read()):
            if row % 5000 == 0:
                self._progress.status(f"Checking {self._rows.name}: {row:,} pairs")
            fault = self._fault(pair)
            self.faults.append(FAULTS.index(fault))
            self._detect(pair, fault)
            # A wrong number or a garbled letter leaves the other words to learn from.
            if fault not in ("empty", "copy") and max(map(len, pair)) <= LONGEST_TEXT:
                yield row, pair

    def _fault(self, pair: Pair) -> str | None:
        if not all(map(str.strip, pair)):
            return "empty"
        if self._config.mojibake and any(map(_is_garbled, pair)):
            return "mojibake"
        if self._config.numbers and numbers_disagree(*pair):
            return "numbers"
        first, second = (set(_WORD.findall(text[:LONGEST_TEXT].casefold())) for text in pair)
        is_copy = len(first & second) >= _COPIED_SHARE * max(len(first), len(second))
        return "copy" if is_copy and not self._is_one_language else None

    def _detect(self, pair: Pair, fault: str | None) -> None:
        is_asked = (self._config.wrong_language or self._config.swapped) and fault != "copy"
        by_side = [
            leads(text[:LONGEST_TEXT], self._rows.languages) if is_asked else [None] * 2
            for text in pair
        ]
        margins = []
        for side in (0, 1):
            here, across = by_side[side][side], by_side[1 - side][side]
            is_doubted = here and _is_prose(pair[side])
            self._doubts[side].append(min(-here, 0xFFFF) if here and is_doubted else 0)
            if here is not None and across is not None:
                self._confirmed[side] += here == 0 > across
                margins.append(here - across)
        is_swapped, is_right = max(margins or [0]) < -_DOUBT, min(margins or [0]) > _DOUBT
        self.outline.add(pair, is_swapped - is_right)

    def _knows(self, side: int) -> bool:
        """Not if the detector mostly errs, as it does on another script or a dialect."""
        doubted = sum(doubt > _DOUBT for doubt in self._doubts[side])
        if doubted > max(self._confirmed[side], _TELLING_PAIRS / 10) and not self.outline.swap():
            language = self._rows.languages[side]
            self.notes.append(
                f"most of its {language} text does not look like {language}, "
                "so none is dropped for its language. Check that it is named rightly."
            )
        return doubted <= self._confirmed[side]


def _is_garbled(text: str) -> bool:
    return "\ufffd" in text or fix_encoding(text[:LONGEST_TEXT]) != text[:LONGEST_TEXT]


def _words(text: str) -> list[str]:
    """Without placeholders, tags, paths, options and initials."""
    text = _CODE.sub(" ", text[:LONGEST_TEXT])
    words = [word for word in _WORD.findall(text) if len(word) > 1 or not word.isupper()]
    return [*map(str.lower, words)] if text.isupper() else words


def _is_prose(text: str) -> bool:
    """A term such as "Colitis ulcerosa" belongs to no language, nor does a row of names."""
    words = _words(text)
    return _size(words) >= 2 and not _is_term(text) and any(w == w.lower() for w in words)


def _is_term(text: str) -> bool:
    return not _ends_sentence(text) and _size(_words(text)) <= _LONGEST_TERM


def _is_unknown_term(pair: Pair, alignment: Alignment) -> bool:
    """Only its lengths could speak against it, and "Intensivstation" is "ICU"."""
    words = _words(" ".join(pair))
    return all(map(_is_term, pair)) and any(alignment.is_translated(w) is None for w in words)


def _size(words: list[str]) -> float:
    return sum(0.25 if _UNSPACED.match(word) else 1 for word in words)


def _ends_sentence(text: str) -> bool:
    return bool(_SENTENCE_END.search(text[-9:]))


def _needs_translating(pair: Pair, alignment: Alignment) -> bool:
    """Whether what both sides share is prose. "OK", a name, an address or a command is not."""
    shared = set(_words(pair[1].casefold()))
    words = [word for word in _words(pair[0]) if word.casefold() in shared]
    evidence = 0.5 * _ends_sentence(pair[0])
    for place, word in enumerate(words):
        is_translated, is_plain = alignment.is_translated(word), word == word.lower()
        if is_translated is None:
            evidence += 0.5 * is_plain
        elif is_translated:
            evidence += 1 if is_plain or not place else 0.5
    return len(words) > 1 and evidence >= max(1.5, len(words) * 0.4)


def _refuse_slips(rows: Rows, outline: Outline, config: CleanConfig) -> None:
    def place(slip: Slip) -> str:
        texts = next(islice(rows.read(), slip.row, None))
        quoted = " and ".join(repr(text[:60] + "…" * (len(text) > 60)) for text in texts)
        return f"near {rows.unit} {slip.row + 1:,}, which has {quoted}"

    first, second = rows.languages
    if config.swapped and (slip := outline.swap()):
        raise EdwardError(
            f"{rows.name} is swapped: its {first} text is in {second}, and the reverse, from "
            f"{place(slip)}.\nExchange the two sides, or go on with "
            "`settings={'clean.swapped': False}`."
        )
    if config.shifted and (slip := outline.shift()):
        gap = f"{abs(slip.offset)} {rows.unit}{'s' * (abs(slip.offset) > 1)}"
        raise EdwardError(
            f"{rows.name} is shifted: its {second} text comes {gap}"
            f" too {'late' if slip.offset > 0 else 'early'}, from {place(slip)}.\nLook there for "
            "a lost or split line, or go on with `settings={'clean.shifted': False}`."
        )
