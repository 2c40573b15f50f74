"""Showing a model stand-ins in place of spans, and finding where it put them."""

from collections.abc import Sequence
from typing import NamedTuple

from edward_runtime.text.line import ARGUMENT, DECORATION, Line, Range
from edward_runtime.text.patterns import Pattern, any_of

_IN_WORD, _UNSPACED = Pattern("in_word"), Pattern("unspaced")
_CASED_OR_DIGIT, _SPACED_LETTER = Pattern("cased_or_digit"), Pattern("spaced_letter")
_POSSESSIVE, _TAKES_ENDING = Pattern("possessive"), Pattern("takes_ending")
_FORMATTING, _MARKUP_START = Pattern("formatting"), Pattern("markup_start")
_WORD_START, _WORD_END = Pattern("word_start"), Pattern("word_end")
_WORDLIKE, _LOOSE_MARK = Pattern("wordlike"), Pattern("loose_mark")
_COUNT, _HYPHEN_BEFORE_WORD = Pattern("count"), Pattern("hyphen_before_word")
_AFTER_LAST_SENTENCE, _MYRIAD = Pattern("after_last_sentence"), Pattern("myriad")


class Placed(NamedTuple):
    """An answer, as the runs in its own order and the texts before, between and after them."""

    texts: list[str]
    runs: list[Range]


class StandIns:
    """Spans that follow one another are a run, and share a stand-in."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names, pieces = tuple(names), {"STAND_INS": any_of(names)}
        self._any, self._touching = Pattern("stand_in", pieces), Pattern("touching", pieces)

    def __len__(self) -> int:
        return len(self._names)

    def show(self, line: Line, passage: Range, runs: Sequence[Range], lifts: bool = False) -> str:
        """The passage with a stand-in for each of `runs`, except any that it `lifts` out."""
        (start, end), shown = passage, ""
        for name, (first, last) in zip(self._names, runs, strict=False):
            shown += line.masked[start:first]
            start = last
            if not (lifts and is_formatting(line, first, last)):
                before = " " if _CASED_OR_DIGIT.re.match(shown[-1:]) else ""
                after = " " if _SPACED_LETTER.re.match(line.masked, last, end) else ""
                shown += before + name + after
        return shown + line.masked[start:end]

    def with_lifted(self, answer: str, line: Line, passage: Range, runs: Sequence[Range]) -> str:
        """With the stand-ins that `show` lifted out, each at about the same share of the way."""
        (start, end), pieces, done = passage, [], 0
        length = end - start - line.masked.count(DECORATION, start, end)
        for name, (first, last) in zip(self._names, runs, strict=False):
            if is_formatting(line, first, last):
                before = first - start - line.masked.count(DECORATION, start, first)
                wanted = before * len(answer) // length
                if _holds(line, first, last)[1]:
                    places = [match.start() for match in _WORD_START.re.finditer(answer, done)]
                else:
                    places = [match.end() for match in _WORD_END.re.finditer(answer, done)]
                _, place = min(((abs(at - wanted), at) for at in places), default=(0, len(answer)))
                pieces += [answer[done:place], name]
                done = place
        return "".join([*pieces, answer[done:]])

    def without(self, text: str) -> str:
        return self._any.re.sub(" ", text)

    def place(
        self, answer: str, line: Line, passage: Range, runs: Sequence[Range]
    ) -> Placed | None:
        """None unless the model kept each stand-in once, and in a place that works."""
        answer = self._touching.re.sub(r"\g<0> ", answer)
        texts, names = self._any.re.split(answer), self._any.re.findall(answer)
        if sorted(names) != sorted(self._names[: len(runs)]):
            return None
        if not any(map(_IN_WORD.re.search, texts)):
            return None
        # What a model could not place, it tends to leave after the end of the sentence.
        if names and not texts[-1] and _AFTER_LAST_SENTENCE.re.search(texts[-2]):
            return None
        placed = Placed(texts, [runs[self._names.index(name)] for name in names])
        ordered = [run for run in placed.runs if _keeps_order(line.masked[slice(*run)])]
        if ordered != sorted(ordered):
            return None
        for index in range(len(runs)):
            if not _keeps_its_words(placed, index, line, passage):
                return None
            texts[index : index + 2] = _fitted(
                texts[index], texts[index + 1], line, placed.runs[index]
            )
        return placed


def is_formatting(line: Line, start: int, end: int) -> bool:
    return line.masked[start] == DECORATION and bool(
        _FORMATTING.re.fullmatch(line.text, start, end)
    )


def _keeps_order(masks: str) -> bool:
    return ARGUMENT in masks or DECORATION in masks


def _keeps_its_words(placed: Placed, index: int, line: Line, passage: Range) -> bool:
    (start, end), after = placed.runs[index], placed.texts[index + 1]

    def has_words(texts: list[str], runs: list[Range]) -> bool:
        spans = (line.masked[first:last] for first, last in runs)
        return any(map(_WORDLIKE.re.search, [*texts, *spans]))

    if line.text[end - 1].isdecimal() and _MYRIAD.re.match(after.lstrip()):
        return False  # The model could not see the number that it scaled.
    if _holds(line, start, end)[1] and not has_words([after], placed.runs[index + 1 : index + 2]):
        return False  # Such as a link with no words left to click on.
    closes_a_word = line.text.startswith("</", start) and _holds(line, start, end)[0]
    if closes_a_word and not has_words(placed.texts[: index + 1], placed.runs[:index]):
        return False
    if _WORDLIKE.re.search(line.masked, start, end) or _MARKUP_START.re.match(line.text, start):
        return True
    # A symbol that stood between words still does.
    if not after.strip() and index + 1 < len(placed.runs):
        return has_words([], [placed.runs[index + 1]])
    return (
        has_words(placed.texts[: index + 1], placed.runs[:index])
        or not _WORDLIKE.re.search(line.masked, passage[0], start)
    ) and (
        has_words(placed.texts[index + 1 :], placed.runs[index + 1 :])
        or not _WORDLIKE.re.search(line.masked, end, passage[1])
    )


def _fitted(before: str, after: str, line: Line, run: Range) -> tuple[str, str]:
    """The texts around a run, with the spaces that it needs and no others."""
    start, end = run
    holds_before, holds_after = _holds(line, start, end)
    is_decoration = line.masked[start] == line.masked[end - 1] == DECORATION
    if holds_before or (is_decoration and _UNSPACED.re.match(before.rstrip()[-1:])):
        before = before.rstrip()
    is_tight = is_decoration and _UNSPACED.re.match(after.lstrip())
    if holds_after or is_tight or _LOOSE_MARK.re.match(after):
        after = after.lstrip()
    if line.text[end - 1] == ".":  # As in "4 p.m.", which can also close the sentence.
        after = after.removeprefix(".")
    is_count = line.masked[end : end + 1] == " " and _COUNT.re.fullmatch(line.text, start, end)
    if is_count and _HYPHEN_BEFORE_WORD.re.match(after):
        after = " " + after[1:]  # The model took the stand-in for a name, as in "X1-Server".
    takes_ending = holds_after or _TAKES_ENDING.re.fullmatch(line.text, start, end)
    if _POSSESSIVE.re.match(after) and not takes_ending:
        after = "'" + after  # $names would be another variable.
    return before, after


def _holds(line: Line, start: int, end: int) -> tuple[bool, bool]:
    """Whether a tag or bracket at each end of a run holds on to the word that it touched."""
    before, after = line.masked[start - 1 : start], line.masked[end : end + 1]
    touches_before, touches_after = bool(before.strip()), bool(_IN_WORD.re.match(after))
    if touches_before and touches_after and not _CASED_OR_DIGIT.re.match(after):
        # Without spaces to go by, only a tag tells its side.
        touches_before = line.text.startswith(("</", "]", ")", "）"), start)
        touches_after = not touches_before and line.text[start] in "<[(（"
    return (
        touches_before and line.masked[start] == DECORATION,
        touches_after and line.masked[end - 1] == DECORATION,
    )
