"""From a tree of nodes to the bare texts that a model reads, each with the ranges of its marks."""

from array import array
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise

from edward_runtime.errors import EdwardError
from edward_runtime.text.line import Range
from edward_runtime.text.lines import MAX_LINE_BYTES
from edward_runtime.text.marked import Marked
from edward_runtime.text.messages import quote_syntax, with_messages
from edward_runtime.text.nodes import KEPT, NUMBERED, Kind, Node
from edward_runtime.text.patterns import Pattern

_LETTER, _KEPT, _GLUED = Pattern("letter"), Pattern("kept"), Pattern("glued")
_CAPITAL = Pattern("capital")


@dataclass(frozen=True)
class Spelling:
    """How a translation is written in one place of a page, so that it stays text."""

    escapes: Mapping[int, str] = field(default_factory=dict)
    quote: str = ""
    """What goes around it."""
    is_message: bool = False
    is_plural: bool = False

    def cells(self, text: str) -> list[str]:
        """What each character is written as."""
        cells = ["" if KEPT <= character <= NUMBERED[-1] else character for character in text]
        if self.is_message:
            quote_syntax(text, cells, self.is_plural)
        return [cell.translate(self.escapes) for cell in cells]


@dataclass(slots=True)
class Mark:
    """The page's own markup for a node, around the marks with the numbers `children`."""

    kind: Kind
    opening: Range
    closing: Range = (0, 0)
    is_open: bool = False
    name: str = ""
    tags: tuple[str, str] = ("", "")
    """What a format writes around it, where the page's own markup will not do."""
    children: list[int] = field(default_factory=list)


class Paragraph:
    """A stretch of a page that its translation replaces."""

    def __init__(self, nodes: list[Node], spelling: Spelling) -> None:
        self.start, self.end, self.spelling = nodes[0].start, nodes[-1].end, spelling
        self.marks: list[Mark] = []
        self.starts, self.ends = array("I"), array("I")
        """Where each character of the bare text stands in the page."""
        self._characters: list[str] = []
        self._ranges: list[Range] = []
        self.roots = self._add(nodes)
        self.marked = Marked("".join(self._characters), self._ranges)
        del self._characters
        if len(self.marked.text) > MAX_LINE_BYTES:
            raise EdwardError("a paragraph is longer than the limit of 1 MB.\nSplit it.")

    def _add(self, nodes: list[Node]) -> list[int]:
        numbers = []
        for node in nodes:
            if node.kind == Kind.TEXT:
                numbers += self._add_text(node)
            elif node.kind == Kind.ELEMENT:
                numbers.append(self._add_element(node))
            else:
                at = len(self._characters)
                mark = Mark(node.kind, (node.start, node.end))
                numbers.append(self._mark(mark, (at, at + len(node.text))))
                text = node.text.replace(KEPT, NUMBERED[numbers[-1] % len(NUMBERED)])
                self._append(" " if node.kind == Kind.GAP else text, node)
        return numbers

    def _add_text(self, node: Node) -> list[int]:
        start = node.start
        if node.text.startswith(" ") and self._characters[-1:] == [" "]:
            node, last = node.part(1, len(node.text)), self.marks[-1] if self.marks else None
            if last and last.kind == Kind.POINT and last.opening[1] == start:
                last.opening = last.opening[0], node.start  # It has a space on each side.
        at, places = len(self._characters), node.places
        self._characters += node.text
        self.starts.extend(places[:-1])
        self.ends.extend(places[1:])
        # A page may hold the very characters that stand for a WORD.
        return [
            self._mark(Mark(Kind.WORD, (places[n], places[n + 1])), (at + n, at + n + 1))
            for n in (match.start() for match in _KEPT.re.finditer(node.text))
        ]

    def _add_element(self, node: Node) -> int:
        """A space at its edge moves out of it. An icon there stays, as a part of the tag."""
        core = _core(node.children)
        before = [child for child in node.children if child.end <= core[0].start]
        after = [child for child in node.children if child.start >= core[-1].end]
        first = core[0].start if any(c.kind != Kind.TEXT for c in before) else node.inner[0]
        last = core[-1].end if any(c.kind != Kind.TEXT for c in after) else node.inner[1]
        mark = Mark(Kind.ELEMENT, (node.start, first), (last, node.end), node.is_open, node.name)
        if _edge(node, 0) == " ":
            self._append(" ", node)
        start = len(self._characters)
        number = self._mark(mark, (start, start))
        mark.children = self._add(core)
        self._ranges[number] = start, len(self._characters)
        if _edge(node, -1) == " ":
            self._append(" ", node)
        return number

    def _mark(self, mark: Mark, covered: Range) -> int:
        self.marks.append(mark)
        self._ranges.append(covered)
        return len(self.marks) - 1

    def _append(self, character: str, node: Node) -> None:
        if character and not (character == " " and self._characters[-1:] == [" "]):
            self._characters.append(character)
            self.starts.append(node.start)
            self.ends.append(node.end)


def paragraphs(nodes: list[Node], spelling: Spelling) -> Iterator[Paragraph]:
    """Those of all that stands between two blocks, or in an attribute."""
    if spelling.quote:  # The quotes must go around the whole.
        yield from [Paragraph(nodes, spelling)] if _has_words(nodes) else []
        return
    if messages := with_messages(nodes):
        nodes, spelling = messages, replace(spelling, is_message=True)
    yield from _sentences(nodes, spelling)
    for aside in _asides(nodes):
        yield from _sentences(aside.children, replace(spelling, is_plural=aside.is_plural))


def _sentences(nodes: list[Node], spelling: Spelling) -> Iterator[Paragraph]:
    """A tag around the whole text, or beside it, stays outside and needs no placing."""
    for group in _groups(_core(nodes)):
        if len(group) == 1 and group[0].kind == Kind.ELEMENT:
            yield from _sentences(group[0].children, spelling)
        elif _has_words(group):
            yield Paragraph(group, spelling)


def _asides(nodes: list[Node]) -> Iterator[Node]:
    for node in nodes:
        if node.children:
            yield from [node] if node.kind != Kind.ELEMENT else []
            yield from _asides(node.children)


def _groups(nodes: list[Node]) -> list[list[Node]]:
    """A row of links or badges is no sentence, nor is what only a style sheet sets apart."""
    if all(_is_label(node) or not _has_words([node]) for node in nodes):
        return [[node] for node in nodes]
    cuts = [
        at
        for at, (left, right) in enumerate(pairwise(nodes), 1)
        if left.kind == right.kind == Kind.ELEMENT
        and _GLUED.re.match(_edge(left, -1) + _edge(right, 0))
    ]
    return [nodes[start:end] for start, end in pairwise([0, *cuts, len(nodes)])]


def _is_label(node: Node) -> bool:
    return node.name == "a" or (node.name == "span" and bool(_CAPITAL.re.match(_edge(node, 0))))


def _core(nodes: list[Node]) -> list[Node]:
    """Without the spaces and points at each end."""
    solid = [at for at, node in enumerate(nodes) if not node.is_blank]
    core = nodes[solid[0] : solid[-1] + 1] if solid else []
    if core and (text := core[0].text).startswith(" "):
        core[0] = core[0].part(len(text) - len(text.lstrip(" ")), len(text))
    if core and (text := core[-1].text).endswith(" "):
        core[-1] = core[-1].part(0, len(text.rstrip(" ")))
    return core


def _has_words(nodes: list[Node]) -> bool:
    return any(
        _has_words(node.children) if node.kind == Kind.ELEMENT else _LETTER.re.search(node.text)
        for node in nodes
    )


def _edge(node: Node, side: int) -> str:
    """The first character that the model reads of it, or for side -1 the last."""
    if node.kind != Kind.ELEMENT:
        return " " if node.kind == Kind.GAP else node.text[side:][:1]
    for child in reversed(node.children) if side else node.children:
        if character := _edge(child, side):
            return character
    return ""
