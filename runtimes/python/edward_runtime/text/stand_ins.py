"""Showing a model stand-ins in place of spans, and putting the spans back if it kept them."""

from collections import Counter
from collections.abc import Sequence

import regex

from edward_runtime.text.line import ARGUMENT, DECORATION, Line
from edward_runtime.text.numbers import FIGURE

Run = tuple[int, int]
"""Where spans that follow one another begin and end. They share a stand-in."""

_ALNUM = r"[\p{LC}\d]"
_IN_WORD = regex.compile(r"[\p{L}\p{M}\d]")
_SENTENCE_END = regex.compile(r"(?r)\p{Sentence_Terminal}\s*")
_TOUCHES_BEFORE = regex.compile(r"[^\s\p{Lo}]")
_TOUCHES_AFTER = regex.compile(_ALNUM)


class StandIns:
    def __init__(self, names: Sequence[str]) -> None:
        self._names = tuple(names)
        any_name = "|".join([*(rf"{regex.escape(name)}(?!\d)" for name in names), r"\p{Co}"])
        self._any = regex.compile(f"({any_name})")
        # Letters or digits that touched a span would change the link or the number that it is.
        self._touching = regex.compile(
            rf"(?:{any_name})[.,:]?(?={_ALNUM}|{any_name})|{_ALNUM}[.,:]?(?={any_name})"
        )

    def __len__(self) -> int:
        return len(self._names)

    def show(self, line: Line, start: int, end: int, runs: Sequence[Run]) -> str:
        """The text from `start` to `end`, with a stand-in for each of `runs`."""
        shown = ""
        for name, (first, last) in zip(self._names, runs, strict=False):
            shown += line.masked[start:first]
            before = " " if _IN_WORD.match(shown[-1:]) else ""
            after = " " if _IN_WORD.match(line.masked, last, end) else ""
            shown, start = shown + before + name + after, last
        return shown + line.masked[start:end]

    def restore(self, output: str, shown: str, line: Line, runs: Sequence[Run]) -> str | None:
        """None unless the model kept each stand-in and number once, and in a place that works."""
        pieces = self._any.split(self._touching.sub(r"\g<0> ", output))
        texts, names = pieces[::2], pieces[1::2]
        if sorted(names) != sorted(self._names[: len(runs)]):
            return None
        words = " ".join(texts)
        if not _IN_WORD.search(words) or _figures(words) != _figures(self._any.sub(" ", shown)):
            return None
        # What a model could not place, it tends to leave after the end of the sentence.
        if names and not texts[-1] and _SENTENCE_END.match(texts[-2]):
            return None
        placed = [runs[self._names.index(name)] for name in names]
        ordered = [run for run in placed if _keeps_order(line.masked[slice(*run)])]
        if ordered != sorted(ordered):
            return None
        for index, (start, end) in enumerate(placed):
            # A tag or bracket holds on to the word that it touched.
            if line.masked[start] == DECORATION and _TOUCHES_BEFORE.match(line.masked[start - 1]):
                texts[index] = texts[index].rstrip()
            if line.masked[end - 1] == DECORATION and _TOUCHES_AFTER.match(line.masked, end):
                texts[index + 1] = texts[index + 1].lstrip()
                holds_span = (
                    index + 1 < len(placed) and line.masked[placed[index + 1][0]] != DECORATION
                )
                if not holds_span and not _IN_WORD.search(texts[index + 1]):
                    return None  # Such as a link with no words left to click on.
            if line.text[end - 1] == ".":  # As in "4 p.m.", which can also close the sentence.
                texts[index + 1] = texts[index + 1].removeprefix(".")
        spans = [line.carry(*run) for run in placed]
        return "".join(text + span for text, span in zip(texts, [*spans, ""], strict=True))


def _figures(text: str) -> Counter[str]:
    return Counter(FIGURE.findall(text))


def _keeps_order(masks: str) -> bool:
    return ARGUMENT in masks or DECORATION in masks
