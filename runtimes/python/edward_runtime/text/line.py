"""A line of text whose protected spans are masked."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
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

MASKS = WORD + ARGUMENT + DECORATION
WORDLIKE = rf"\p{{L}}\p{{M}}\d{WORD}{ARGUMENT}"
"""For use in a character class."""


class Span(NamedTuple):
    start: int
    end: int
    mask: str = WORD
    rewritten: str | None = None
    """What comes out in its place: a glossary's term, or a number with the target's marks."""


@dataclass(frozen=True)
class Line:
    text: str
    masked: str
    rewrites: tuple[Span, ...] = ()

    def protect(self, spans: Iterable[Span]) -> "Line":
        """Mask `spans` too. They come in order, and do not overlap."""
        pieces, rewrites, at = [], [], 0
        for span in spans:
            pieces += [self.masked[at : span.start], span.mask * (span.end - span.start)]
            at = span.end
            if span.rewritten is not None:
                rewrites.append(span)
        if not pieces:
            return self
        masked = "".join([*pieces, self.masked[at:]])
        return Line(self.text, masked, tuple(sorted([*self.rewrites, *rewrites])))

    def is_inside_span(self, at: int) -> bool:
        around = self.masked[max(at - 1, 0) : at + 1]
        return len(around) == 2 and around[0] == around[1] and around[0] in MASKS + BREAK

    def carry(self, start: int, end: int) -> str:
        """What this stretch comes out as if the model has no part in it."""
        first, last = (bisect_left(self.rewrites, (at,)) for at in (start, end))
        pieces = []
        for span in self.rewrites[first:last]:
            pieces += [self.text[start : span.start], span.rewritten or ""]
            start = span.end
        return "".join([*pieces, self.text[start:end]])
