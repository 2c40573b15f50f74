"""Turns a line into requests for a model, and the model's answers into text.

No model is trusted with a span. `finish` checks each answer, and else asks again in a safer way,
until the model is shown nothing but the words between the spans.
"""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import chain, islice, pairwise

from msgspec import Struct
from msgspec.structs import replace

from edward_runtime.directions import languages_of
from edward_runtime.text.glossary import Glossary
from edward_runtime.text.letters import TargetLetters
from edward_runtime.text.line import WORD, WRAP, Line, Range
from edward_runtime.text.masking import Masker, Source
from edward_runtime.text.numbers import Numbers, abbreviate_doses, keeps_units
from edward_runtime.text.ordinals import Ordinals
from edward_runtime.text.patterns import Pattern
from edward_runtime.text.punctuation import Punctuation
from edward_runtime.text.rules import TextRules
from edward_runtime.text.sentences import Splitter, best_break, core, keeps_segments, separators
from edward_runtime.text.spelling import Truecaser, is_shouted, plain
from edward_runtime.text.stand_ins import Placed, StandIns, is_formatting
from edward_runtime.text.vocabulary import Vocabulary
from edward_runtime.text.wrapping import rewrapped

_LETTER, _DIGIT, _WORDLIKE = Pattern("letter"), Pattern("digit"), Pattern("wordlike")
_SPANS, _SPANS_AND_NUMBERS = Pattern("spans"), Pattern("spans_and_numbers")
_INVENTED, _INVENTED_FORMAT = Pattern("invented"), Pattern("invented_format")
_PRIVATE_USE, _LETTER_OR_DIGIT = Pattern("private_use"), Pattern("letter_or_digit")
_ADDED_STOP, _ADDED_MARK = Pattern("added_stop"), Pattern("added_mark")
_ORDINARY, _SENTENCE_START = Pattern("ordinary_sentence"), Pattern("sentence_start")
_LONGEST_PIECE = 16  # SentencePiece's own limit, in characters.
_LONGEST_LABEL = 15  # In a language without stops, a longer line is a sentence.


class Digits(IntEnum):
    """How a model gets to see short numbers; each is safer than the one before."""

    SHOWN = 0
    ORDINALS_SPELLED = 1
    HIDDEN = 2


class Passage(Struct, frozen=True):
    """A sentence of a line, or a part of one."""

    source: Source
    start: int
    end: int
    shouted: bool
    opens_sentence: bool = True
    closes_sentence: bool = True
    digits: Digits = Digits.SHOWN
    lifts_formatting: bool = False

    @property
    def line(self) -> Line:
        return self.source.line

    @property
    def masked(self) -> str:
        return self.line.masked[self.start : self.end]


class Request(Struct, frozen=True):
    passage: Passage
    runs: list[Range]
    shown: str
    ids: list[int]
    is_ordinary: bool = False
    """Whether it is a whole line of plain words."""

    @property
    def has_spans(self) -> bool:
        """Numbers count, even where they are shown."""
        return bool(self.runs or _DIGIT.re.search(self.shown))

    @property
    def can_stream(self) -> bool:
        """Whether `finish` will take any answer as `tidy` gives it."""
        passage, masked = self.passage, self.passage.masked
        is_respelled = passage.source.escapes.edits or passage.source.loanwords or WRAP in masked
        is_checked = self.has_spans or separators(masked, 0, len(masked))
        return passage.opens_sentence and not is_respelled and not is_checked


Part = str | Request
"""Text that comes out as it is, or something to ask the model."""


class Planner:
    """For one model and one direction. It keeps no state, so threads can share it."""

    def __init__(
        self, rules: TextRules, direction: str, vocabulary: Vocabulary, max_tokens: int
    ) -> None:
        source, target = map(rules.language, languages_of(direction))
        self._vocabulary, self._max_tokens = vocabulary, max_tokens
        self._numbers, self._ordinals = Numbers(source, target), Ordinals(source, target)
        self._masker = Masker(rules, source, vocabulary, self._numbers)
        self._splitter, self._stand_ins = Splitter(source), StandIns(rules.stand_ins)
        self._punctuation = Punctuation(source, target)
        self._truecaser = Truecaser(vocabulary, source.determiners)
        self._target_truecaser = Truecaser(vocabulary.target, ())
        self.target_letters = TargetLetters(vocabulary.target, target)

    def plan(self, text: str, glossary: Glossary | None = None) -> list[tuple[int, list[Part]]]:
        """For each sentence, where it gives way to the next, and what it comes out as."""
        if not glossary and (request := self._ordinary_request(text)):
            return [(len(text), [request])]
        if not _LETTER.re.search(text):
            return [(len(text), [text])]
        source = self._masker.mask(text, glossary)
        masked = source.line.masked
        cuts = [0, *self._splitter.sentence_ends(masked), len(masked)]
        sentences = (Passage(source, a, b, is_shouted(masked[a:b])) for a, b in pairwise(cuts))
        ends = (source.line.origins[cut] for cut in cuts[1:])
        return list(zip(ends, self._plan_each(sentences), strict=True))

    def finish(self, request: Request, answer: str) -> list[Part]:
        """The translation of the request's passage or, if the answer will not do, a safer plan."""
        if request.is_ordinary and _ORDINARY.re.match(answer):
            return [answer]
        passage, text = request.passage, self.tidy(request, answer)
        line, start, end = passage.line, passage.start, passage.end
        if not passage.opens_sentence and not passage.shouted:
            text = self._target_truecaser.continuation(text)
        cuts = separators(line.masked, start, end)
        if cuts and not keeps_segments(request.shown, text):
            return list(self._plan_pieces(passage, cuts, are_sentences=True))
        placed = self._place(request, text) if request.has_spans else Placed([text], [])
        if not placed:
            return list(self._replan(request))
        if not request.has_spans and not _LETTER_OR_DIGIT.re.search(text):
            return [line.carry(start, end)]  # Better untranslated than gone.
        text = WORD.join(map(passage.source.spell, placed.texts))
        texts = rewrapped(text, line, (start, end), request.runs).split(WORD)
        spans = [*(line.carry(*run) for run in placed.runs), ""]
        return ["".join(text + span for text, span in zip(texts, spans, strict=True))]

    def tidy(self, request: Request, answer: str) -> str:
        """As an answer grows, what this gives stays the same up to its last letter or digit."""
        passage, text = request.passage, _INVENTED.re.sub("", answer)
        text = text if request.runs else _PRIVATE_USE.re.sub("", text)
        text = " ".join(_INVENTED_FORMAT.re.sub("", text).split())
        if _WORDLIKE.re.match(passage.line.masked, passage.end - 1):
            # Models close whatever they write, be it a button's label or half a sentence.
            if not passage.closes_sentence:
                text = text[: _ADDED_MARK.run_start(text, 0, len(text))]
            elif self._punctuation.source_has_stops or len(passage.line.text) <= _LONGEST_LABEL:
                text = _ADDED_STOP.re.sub("", text).rstrip()
        text = self._punctuation.of_answer(text)
        return text.upper() if passage.shouted else text

    def halve(self, passage: Passage) -> Iterator[Part]:
        """For a passage that is too long for the model, or whose answer would be."""
        cut = best_break(passage.line.masked, passage.start, passage.end)
        if cut is None:
            yield passage.line.carry(passage.start, passage.end)
        else:
            yield from self._plan_pieces(passage, [cut])

    def _ordinary_request(self, text: str) -> Request | None:
        """A shortcut, which changes no result: a small model is quicker than the long way."""
        if not (self._punctuation.is_western and self._masker.is_ordinary(text)):
            return None
        shown = plain(text)
        ids = self._vocabulary.encode(shown)
        passage = Passage(Source(Line(text)), 0, len(text), shouted=False)
        return Request(passage, [], shown, ids, True) if len(ids) <= self._max_tokens else None

    def _place(self, request: Request, answer: str) -> Placed | None:
        passage, shown, without = request.passage, request.shown, self._stand_ins.without
        line, whole = passage.line, (passage.start, passage.end)
        hides = passage.digits == Digits.HIDDEN
        is_faithful = (
            self._numbers.are_kept(without(shown), without(answer))
            and keeps_units(shown, answer)
            and self._ordinals.are_understood(passage.masked, shown, answer, hides)
        )
        if not is_faithful:
            return None
        if passage.lifts_formatting:
            answer = self._stand_ins.with_lifted(answer, line, whole, request.runs)
        return self._stand_ins.place(answer, line, whole, request.runs)

    def _replan(self, request: Request) -> Iterator[Part]:
        passage, shown = request.passage, request.shown
        line, start, end = passage.line, passage.start, passage.end
        if not passage.lifts_formatting and any(is_formatting(line, *run) for run in request.runs):
            return self._plan(replace(passage, lifts_formatting=True))
        if passage.digits == Digits.SHOWN and self._ordinals.spelled_out(shown) != shown:
            return self._plan(replace(passage, digits=Digits.ORDINALS_SPELLED))
        if passage.digits < Digits.HIDDEN:
            self._ordinals.localise(line, start, end)
            if abbreviate_doses(line, start, end) or _DIGIT.re.search(passage.masked):
                return self._plan(replace(passage, digits=Digits.HIDDEN))
        return self._plan_pieces(passage, [at for run in request.runs for at in run])

    def _plan(self, whole: Passage) -> Iterator[Part]:
        line = whole.line
        start, end = core(
            line.masked, whole.start, whole.end, whole.opens_sentence, whole.closes_sentence
        )
        yield self._punctuation.carry(line, whole.start, start, whole.end)
        passage = replace(whole, start=start, end=end)
        pattern = _SPANS_AND_NUMBERS if passage.digits == Digits.HIDDEN else _SPANS
        found = islice(pattern.re.finditer(line.masked, start, end), len(self._stand_ins) + 1)
        runs = [match.span() for match in found]
        if runs == [(start, end)] or not _LETTER.re.search(line.masked, start, end):
            yield self._punctuation.carry(line, start, end, whole.end)
        elif request := self._request(passage, runs):
            yield request
        else:
            yield from self.halve(passage)
        yield self._punctuation.carry(line, end, whole.end, whole.end)

    def _request(self, passage: Passage, runs: list[Range]) -> Request | None:
        """None if the model cannot take the passage at once."""
        if len(runs) > len(self._stand_ins):
            return None
        shown = self._stand_ins.show(
            passage.line, (passage.start, passage.end), runs, passage.lifts_formatting
        )
        if len(shown) > _LONGEST_PIECE * self._max_tokens:
            return None
        truecase = self._truecaser.sentence if passage.shouted else self._truecaser.stressed_words
        shown = truecase(plain(shown))
        if passage.digits == Digits.ORDINALS_SPELLED:
            shown = self._ordinals.spelled_out(shown)
        ids = self._vocabulary.encode(shown)
        return Request(passage, runs, shown, ids) if len(ids) <= self._max_tokens else None

    def _plan_pieces(
        self, passage: Passage, cuts: list[int], are_sentences: bool = False
    ) -> Iterator[Part]:
        """With `are_sentences`, a piece that begins with a capital keeps it."""
        plans = self._plan_each(
            replace(
                passage,
                start=start,
                end=end,
                opens_sentence=passage.opens_sentence
                if start == passage.start
                else are_sentences and bool(_SENTENCE_START.re.match(passage.line.masked, start)),
                closes_sentence=passage.closes_sentence and end == passage.end,
            )
            for start, end in pairwise([passage.start, *cuts, passage.end])
            if start < end
        )
        return chain.from_iterable(plans)

    def _plan_each(self, passages: Iterable[Passage]) -> Iterator[list[Part]]:
        for index, passage in enumerate(passages):
            gap = ""
            if index:
                masked, opens = passage.line.masked, passage.opens_sentence
                gap, start = self._punctuation.gap(masked, passage.start, opens)
                passage = replace(passage, start=min(start, passage.end))
            yield [gap, *self._plan(passage)]
