"""What stands between two blocks of a page, as a tree. Every format is read into these."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from edward_runtime.text.line import Range

KEPT, COUNT = "\ufdd3", "\ufdd4"
"""What a bare text has in the place of a WORD. The planner carries them as it does {name}."""
NUMBERED = "".join(map(chr, range(0xFDD5, 0xFDF0)))
"""They take turns for KEPT in a paragraph, so that each WORD is found wherever a model puts it."""


class Kind(Enum):
    TEXT = auto()
    ELEMENT = auto()
    """Goes around the words that translate its own."""
    WORD = auto()
    """Takes a word's place, as code does."""
    POINT = auto()
    """Stands between words, as an image does."""
    GAP = auto()
    """A point that is also a space, as <br> is."""


@dataclass(slots=True)
class Node:
    """The children of all but an ELEMENT are translated by themselves."""

    kind: Kind
    start: int
    end: int
    text: str = ""
    """What the model reads of a TEXT or a WORD."""
    places: Sequence[int] = ()
    """Where each character of a TEXT starts in the page, and where the last one ends."""
    name: str = ""
    inner: Range = (0, 0)
    """What lies between an ELEMENT's tags."""
    children: list["Node"] = field(default_factory=list)
    is_open: bool = False
    """Whether its closing tag never came."""
    is_plural: bool = False
    """Whether it is a message's branch in which # is the count."""

    @property
    def is_blank(self) -> bool:
        return not self.text.strip(" ") and self.kind != Kind.ELEMENT

    def part(self, start: int, end: int) -> "Node":
        """Of a TEXT."""
        places = self.places[start : end + 1]
        return Node(Kind.TEXT, places[0], places[-1], self.text[start:end], places)


def text_node(pieces: Iterable[tuple[Range, str]]) -> Node:
    """From stretches of a page, each with how it reads. There is at least one."""
    places, texts, end = array("I"), [], 0
    for (start, end), text in pieces:
        places.extend(range(start, end) if len(text) == end - start else [start] * len(text))
        texts.append(text)
    places.append(end)
    return Node(Kind.TEXT, places[0], end, "".join(texts), places)
