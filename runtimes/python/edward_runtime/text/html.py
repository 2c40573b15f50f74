"""Reading HTML. Tokens are cut as the standard says, and no tag is ever rewritten or mended.

A tag may move only with its partner, inside one paragraph. Any other ends a paragraph and stays
where it is, so a browser makes the same elements of the translation, however broken the page.
"""

from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from itertools import groupby
from typing import NamedTuple

from edward_runtime.errors import EdwardError
from edward_runtime.text.line import Range
from edward_runtime.text.nodes import KEPT, Kind, Node, text_node
from edward_runtime.text.paragraphs import Paragraph, Spelling, paragraphs
from edward_runtime.text.patterns import Match, Pattern, table, word_set

MAX_DEPTH = 512
"""As deep as browsers go."""
_MAX_INLINE_DEPTH = 64

_TOKEN, _ATTRIBUTE = Pattern("html_token"), Pattern("html_attribute")
_PIECE, _SCRIPT, _END_TAG = Pattern("html_piece"), Pattern("html_script"), Pattern("html_end_tag")
_CDATA, _WRAP = Pattern("html_cdata"), Pattern("html_wrap")
_LETTER, _NO_TRANSLATE = Pattern("letter"), Pattern("html_no_translate")

_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;", "\xa0": "&nbsp;"})
IN_TEXT = Spelling(_ESCAPES)
_IN_ATTRIBUTE = {
    '"': Spelling(_ESCAPES | {ord('"'): "&quot;"}),
    "'": Spelling(_ESCAPES | {ord("'"): "&#39;"}),
    "": Spelling(_ESCAPES | {ord('"'): "&quot;"}, quote='"'),
}
_LONGEST_LEGACY_NAME = 6


class _Mode(IntEnum):
    TRANSLATED = 0
    UNTRANSLATED = 1
    """Until an element inside says translate="yes"."""
    KEPT = 2
    DRAWN = 3
    """In SVG or MathML, which is taken as a whole."""


class _Open(NamedTuple):
    name: str
    """Empty once it has ended, while a block in it goes on."""
    start: int = 0
    mode: _Mode = _Mode.TRANSLATED
    scope: int = 0
    """The depth of the nearest list or table. A start tag ends nothing outside it."""
    block: int = 0
    """The depth of the nearest block, which no inline element's end takes along."""
    is_foreign: bool = False


class HtmlReader:
    """Finds a page's paragraphs. Another format can put its own nodes between stretches of HTML."""

    def __init__(self, page: str, spelling: Spelling = IN_TEXT) -> None:
        self.paragraphs: list[Paragraph] = []
        self.spelling = spelling
        self._page = page
        self._open = [_Open("")]
        self._depths: defaultdict[str, list[int]] = defaultdict(list)
        self._inline = [Node(Kind.ELEMENT, 0, 0)]  # Those that opened in this paragraph.

    def read(self, at: int, end: int) -> None:
        while token := _TOKEN.re.match(self._page, at, end):
            start, at = token.span()
            if token["text"]:
                self.add(*self._decoded(start, at))
            elif token["formula"]:
                self.add(Node(Kind.WORD, start, at, KEPT))
            elif token["comment"]:
                self.add(Node(Kind.POINT, start, at))
            elif self._open[-1].is_foreign and (data := _CDATA.re.match(self._page, start, end)):
                at = data.end()
            elif not token["whole"]:
                self.end_paragraph()
            elif token["slash"]:
                self._end_tag(_name(token["name"]), start, at)
            else:
                at = self._start_tag(_name(token["name"]), token, end)

    def add(self, *nodes: Node) -> None:
        mode = self._open[-1].mode
        for node in nodes if mode != _Mode.DRAWN else ():
            is_kept = node.kind == Kind.TEXT and mode != _Mode.TRANSLATED
            kept = Node(Kind.WORD, node.start, node.end, KEPT) if is_kept else node
            self._inline[-1].children.append(kept)

    def open(self, name: str, start: int, end: int) -> None:
        if len(self._inline) > _MAX_INLINE_DEPTH:
            self.end_paragraph()
        else:
            self._inline.append(Node(Kind.ELEMENT, start, end, name=name, inner=(end, end)))

    def close(self, name: str, start: int, end: int) -> None:
        if self._inline[-1].name == name:
            self._close(start, end)
        else:
            self.end_paragraph()

    def end_paragraph(self) -> None:
        while len(self._inline) > 1:
            node = self._inline[-1]
            node.is_open, end = True, node.children[-1].end if node.children else node.end
            self._close(end, end)
        if nodes := self._inline[0].children:
            self.paragraphs += paragraphs(nodes, self.spelling)
            self._inline[0].children = []

    def end_inline_elements(self, start: int) -> None:
        """Those that opened from this place on, and were never closed."""
        while (depth := len(self._open) - 1) > self._open[-1].block:
            if self._open[-1].start < start:
                break
            self._end(depth)

    def is_aside(self, node: Node) -> bool:
        """Whether it is no part of the sentence, as a footnote's mark is not."""
        is_mark = node.name == "sup" and not _LETTER.re.match(self._page, node.inner[0])
        return is_mark or node.name in word_set("asides")

    def _close(self, start: int, end: int) -> None:
        node = self._inline.pop()
        node.inner, node.end, children = (node.inner[0], start), end, node.children
        if all(child.is_blank for child in children):
            has_space = any(child.text or child.kind == Kind.GAP for child in children)
            node.kind = Kind.GAP if has_space else Kind.POINT
        elif node.is_open:
            pass
        elif self.is_aside(node):
            node.kind = Kind.POINT
        elif not any(child.kind in (Kind.TEXT, Kind.ELEMENT, Kind.GAP) for child in children):
            node.kind, node.text = Kind.WORD, KEPT
        self._inline[-1].children.append(node)

    def _start_tag(self, name: str, tag: Match, end: int) -> int:
        """Gives the place where markup goes on."""
        depth = len(self._open)
        self._end_implied(name)
        parent, (start, at) = self._open[-1], tag.span()
        mode = self._read_attributes(tag, parent.mode)
        is_foreign = parent.is_foreign or name in word_set("foreign")
        if is_foreign or parent.mode == _Mode.DRAWN:
            mode = _Mode.DRAWN
        elif name in word_set("kept"):
            mode = _Mode.KEPT
        is_void = tag["tail"].endswith("/") if is_foreign else name in word_set("void")
        if parent.mode == _Mode.DRAWN:
            pass
        elif len(self._open) < depth or mode < parent.mode:
            self.end_paragraph()  # It also ends an element or a kept text, so it must not move.
        elif name == "br" and _WRAP.re.match(self._page, start, end):
            self.add(Node(Kind.GAP, start, at))
        elif name in word_set("blocks"):
            self.end_paragraph()
        elif is_void:
            self.add(Node(Kind.POINT, start, at))
        elif not is_foreign:
            self.open(name, start, at)
        if not is_void:
            holds_foreign = is_foreign and name not in word_set("holding_html")
            self._push(_Open(name, start, mode, parent.scope, parent.block, holds_foreign))
        return at if is_foreign else self._read_raw_text(name, at, end)

    def _read_attributes(self, tag: Match, mode: _Mode) -> _Mode:
        """Gives the element's own mode."""
        if mode >= _Mode.KEPT or not tag["attributes"]:
            return mode
        found: dict[str, Match] = {}
        for attribute in _ATTRIBUTE.re.finditer(self._page, *tag.span("attributes")):
            found.setdefault(_name(attribute["key"]), attribute)
        translate = _name(found["translate"]["value"] or "") if "translate" in found else None
        classes = found["class"]["value"] if "class" in found else None
        if translate == "no" or _NO_TRANSLATE.re.search(classes or ""):
            return _Mode.UNTRANSLATED
        if mode == _Mode.UNTRANSLATED and translate not in ("yes", ""):
            return mode
        for key, attribute in found.items():
            if key in word_set("attributes") and attribute["value"]:
                nodes = self._decoded(*attribute.span("value"), is_attribute=True)
                self.paragraphs += paragraphs(nodes, _IN_ATTRIBUTE[attribute["quote"] or ""])
        return _Mode.TRANSLATED

    def _read_raw_text(self, name: str, start: int, end: int) -> int:
        """In these elements, < begins no tag."""
        if name == "script" and (script := _SCRIPT.re.match(self._page, start, end)):
            return script.end()
        if name not in word_set("raw"):
            return end if name == "plaintext" else start
        tags = _END_TAG.re.finditer(self._page, start, end)
        end = next((tag.start() for tag in tags if _name(tag["name"]) == name), end)
        if name == "title":
            self.add(*self._decoded(start, end))
        return end

    def _end_tag(self, name: str, start: int, end: int) -> None:
        was_drawn, depths = self._open[-1].mode == _Mode.DRAWN, self._depths.get(name)
        closed = self._end(depths[-1]) if depths else None
        if not was_drawn:
            self.close(name, start, end)
        elif closed and self._open[-1].mode != _Mode.DRAWN:
            if closed.mode != _Mode.DRAWN:
                self.end_paragraph()
            elif name == "math":
                self.add(Node(Kind.WORD, closed.start, end, KEPT))
            else:
                self.add(Node(Kind.POINT, closed.start, end))

    def _end_implied(self, name: str) -> None:
        """As <li> ends the <li> before it, and <div> a <p>."""
        while self._open[-1].is_foreign:
            if name not in word_set("ending_foreign"):
                return
            self._end(len(self._open) - 1)
        ended = table("implied_ends").get(name, "p" if name in word_set("ending_p") else "")
        for other in ended.split(","):
            if (depths := self._depths.get(other)) and depths[-1] > self._open[-1].scope:
                self._end(depths[-1])

    def _push(self, element: _Open) -> None:
        depth = len(self._open)
        if depth > MAX_DEPTH:
            line = self._page.count("\n", 0, element.start) + 1
            raise EdwardError(
                f"elements are nested more than {MAX_DEPTH} deep at line {line}.\n"
                "Look there for tags that are never closed."
            )
        if element.name in word_set("scopes"):
            element = element._replace(scope=depth)
        if element.name in word_set("blocks") and element.mode != _Mode.DRAWN:
            element = element._replace(block=depth)
        self._open.append(element)
        self._depths[element.name].append(depth)

    def _end(self, depth: int) -> _Open:
        element = self._open[depth]
        if element.block < depth < self._open[-1].block:
            self._depths[element.name].pop()
            self._open[depth] = element._replace(name="")
            return element
        while len(self._open) > depth or (len(self._open) > 1 and not self._open[-1].name):
            if name := self._open.pop().name:
                self._depths[name].pop()
        return element

    def _decoded(self, start: int, end: int, is_attribute: bool = False) -> list[Node]:
        """A template's code, or a reference that the table lacks, is kept as a word."""
        if self._open[-1].mode != _Mode.TRANSLATED and not is_attribute:
            return [Node(Kind.WORD, start, end, KEPT)]
        nodes, pieces = [], self._pieces(start, end, is_attribute)
        for is_known, group in groupby(pieces, key=lambda piece: piece[1] != KEPT):
            node = text_node(group)
            nodes.append(node if is_known else Node(Kind.WORD, node.start, node.end, KEPT))
        return nodes

    def _pieces(self, at: int, end: int, is_attribute: bool) -> Iterator[tuple[Range, str]]:
        while piece := _PIECE.re.match(self._page, at, end):
            size, text = len(piece[0]), piece[0]
            if piece["space"] and not is_attribute:
                text = " "
            elif piece["hex"] or piece["decimal"]:
                text = _numbered(int(piece["hex"], 16) if piece["hex"] else int(piece["decimal"]))
            elif piece["name"]:
                size, text = _named(piece, is_attribute)
            elif piece["template"]:
                text = KEPT
            yield (at, at + size), text
            at += size


def _name(text: str) -> str:
    return text.lower() if text.isascii() else text


def _numbered(point: int) -> str:
    if windows := table("windows_1252").get(str(point)):
        return chr(int(windows, 16))
    return chr(point) if 0 < point <= 0x10FFFF and not 0xD800 <= point <= 0xDFFF else "\ufffd"


def _named(reference: Match, is_attribute: bool) -> tuple[int, str]:
    """How much of it is a reference, and for what. The oldest names need no semicolon."""
    name, points = reference["name"], table("entities")
    if reference["semicolon"]:
        return len(reference[0]), chr(int(points[name], 16)) if name in points else KEPT
    for size in range(min(len(name), _LONGEST_LEGACY_NAME), 1, -1):
        point = int(points.get(name[:size], "0"), 16)
        is_legacy = 0xA0 <= point <= 0xFF or (point > 0 and chr(point) in '&<>"')
        if is_legacy and not (is_attribute and (size < len(name) or reference["equals"])):
            return 1 + size, chr(point)
    return 1, "&"
