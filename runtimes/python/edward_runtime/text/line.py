"""A line of text as the model is to read it, with its protected spans masked."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

# Each character of a span is masked by one of these noncharacters, so offsets never shift.
WORD = "\ufdd0"
"""Takes a word's place, and may move: a link, a number, a named placeholder."""
ARGUMENT = "\ufdd1"
"""A word that is filled in by position, such as %s, and so must keep its order."""
DECORATION = "\ufdd2"
"""No part of the grammar, and keeps its order: an inline tag, an emoji, a symbol."""
BREAK = "\n"
"""No sentence goes across it."""
WRAP = "\u2028"
"""No mask, but the space that stands for a line break in mid-sentence."""

Range = tuple[int, int]


class Span(NamedTuple):
    start: int
    end: int
    mask: str = WORD
    rewritten: str | None = None
    """What comes out in its place: a glossary's term, or a number with the target's marks."""


class Edit(NamedTuple):
    """The model is to read `text` in place of a stretch."""

    start: int
    end: int
    text: str
    is_rewrite: bool = False
    """Whether it also comes out so, where the stretch is carried through."""


class Line:
    """Spans and edits come in order, and do not overlap."""

    def __init__(self, text: str) -> None:
        self.text = self.masked = text
        self._written = list(text)  # What each character comes out as, if it is carried.
        self.origins: Sequence[int] = range(len(text) + 1)
        """Where each place was before any edit."""

    def protect(self, spans: Iterable[Span]) -> None:
        pieces, at = [], 0
        for span in spans:
            pieces += [self.masked[at : span.start], span.mask * (span.end - span.start)]
            at = span.end
            if span.rewritten is not None:
                self.rewrite(span.start, span.end, span.rewritten)
        self.masked = "".join([*pieces, self.masked[at:]])

    def rewrite(self, start: int, end: int, text: str) -> None:
        self._written[start:end] = [text] + [""] * (end - start - 1)

    def edit(self, edits: Iterable[Edit]) -> None:
        text, masked, written, origins, at = [], [], [], [], 0
        for start, end, new, is_rewrite in edits:
            text += [self.text[at:start], new]
            masked += [self.masked[at:start], new]
            written += self._written[at:start] + [""] * len(new)
            written[-max(len(new), 1)] += new if is_rewrite else self.carry(start, end)
            origins += [*self.origins[at:start], *[self.origins[start]] * len(new)]
            at = end
        if text:
            self.origins = [*origins, *self.origins[at:]]
            self.text = "".join([*text, self.text[at:]])
            self.masked = "".join([*masked, self.masked[at:]])
            self._written = written + self._written[at:]

    def reorder(self, order: Sequence[int]) -> None:
        self.text, self.masked = ("".join(s[at] for at in order) for s in (self.text, self.masked))
        self._written = [self._written[at] for at in order]

    def is_inside_span(self, at: int) -> bool:
        around = self.masked[max(at - 1, 0) : at + 1]
        return around in (WORD * 2, ARGUMENT * 2, DECORATION * 2, BREAK * 2)

    def carry(self, start: int, end: int) -> str:
        """What this stretch comes out as if the model has no part in it."""
        return "".join(self._written[start:end])
