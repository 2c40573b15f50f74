"""CommonMark, with GitHub's tables, footnotes, tasks, alerts and maths, and with front matter."""

import re
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import accumulate
from typing import Any, NamedTuple
from unicodedata import category

from pyromark import Options, events_with_range

from edward.documents.wrapping import line_breaks
from edward_runtime.text.document import Document
from edward_runtime.text.html import IN_TEXT, HtmlReader
from edward_runtime.text.line import Range
from edward_runtime.text.marked import Marked
from edward_runtime.text.nodes import KEPT, Kind, Node, text_node
from edward_runtime.text.paragraphs import Mark, Paragraph, Spelling

_OPTIONS = (
    Options.ENABLE_TABLES
    | Options.ENABLE_FOOTNOTES
    | Options.ENABLE_STRIKETHROUGH
    | Options.ENABLE_TASKLISTS
    | Options.ENABLE_HEADING_ATTRIBUTES
    | Options.ENABLE_MATH
    | Options.ENABLE_GFM
)
# YAML, TOML or JSON. Before an empty line, --- is a rule unless a key follows.
_FRONT_MATTER = re.compile(
    r"""\s*+(---|\+\+\+)[ \t]*\n(?=[^\n]|\s*+["'\w.-]+ ?[:=]).*?^(?:\1|\.\.\.)[ \t]*$"""
    r'|\s*+\{\s*+".*?^\}[ \t]*$',
    re.S | re.M,
)
_OPENINGS = {
    "Emphasis": r"[*_]",
    "Strong": r"..",
    "Strikethrough": "~~?",
    "Link": r"\[",
    "Image": "..",
}
_AS_HTML = {"Emphasis": "em", "Strong": "strong", "Strikethrough": "del"}
_BY_OWN_TEXT = ("Shortcut", "Collapsed")
# Lines of their own in the dialects of site generators.
_IMPORT = r"""import [\w ,*{}]+ from ["']"""
_DIRECTIVE = re.compile(r"[ \t>]*(?::::|: |!!!|\?\?\?|\{[%:]|\{\{[<%]|\||" + _IMPORT + ")")
_KEPT_LINE = re.compile(r"(?:(?::::|!!!|\?\?\?)[:+]* ?[a-z{]|" + _IMPORT + ").*")
_KEPT_TEXT = re.compile(
    r"!?\[\[[^\[\]]++\]\]"  # A wiki's link or embedded file.
    r"|(?<!\\)\\\((?![\w ,.'’-]*?[^\W\d_]{3})(?:[^\\]|\\[^()])++\\\)"  # \(x\), but not \(a word\).
)
_SPECIAL = "\\`*_[]<>&|~$#\xa0"
_BLOCK_START = re.compile(r"(?:\d{1,9}[.)]|[-+])(?= |$)|[#>]|[-=](?=[-= ]*$)")
_IN_MARKDOWN = Spelling()


class _Event(NamedTuple):
    step: str
    """Start, End, or the name of what has no content."""
    name: str
    value: Any
    start: int
    end: int


class _Markdown(Document):
    def cells(self, paragraph: Paragraph, translation: Marked) -> list[str]:
        cells, (text, ranges) = super().cells(paragraph, translation), translation
        if paragraph.spelling.escapes:
            return cells
        self._escape(paragraph, text, cells)
        for mark, (start, _) in zip(paragraph.marks, ranges, strict=True):
            if self.page[mark.opening[0]] == "[" and text[start - 1 : start] == "!":
                cells[start - 1] = "\\!"
        # Any other start of a line might begin a block.
        marked = {at for covered in ranges for at in covered}
        spaces = [space.start() for space in re.finditer(r"(?<=\S) (?=[^\W\d_])", text)]
        spaces = [at for at in spaces if at + 1 not in marked]
        for at, line_break in line_breaks(self.page, paragraph, text, spaces).items():
            cells[at] = line_break
        return cells

    def marks(self, paragraph: Paragraph, translation: Marked) -> list[Mark]:
        """Emphasis that Markdown cannot spell in its new place, as in mid-word, is HTML."""
        marks, (text, ranges) = list(paragraph.marks), translation
        stressed = [index for index, mark in enumerate(marks) if mark.name in _AS_HTML]
        ends = {ranges[index][1] for index in stressed}
        edges = Counter(at for covered in ranges for at in covered)

        def is_clear(edge: int, outer: int, inner: int, delimiter: str) -> bool:
            is_bare = edges[edge] == 1 and delimiter in ("*", "**", "~~")
            return not _is_in_word(text, outer) or (is_bare and _is_in_word(text, inner))

        for index in stressed:
            mark, (start, end) = marks[index], ranges[index]
            (first, after), (before, last) = mark.opening, mark.closing
            size = 1 + (mark.name == "Strong" or self.page.startswith("~~", first))
            if (
                start in ends
                or text[start].isspace()
                or text[end - 1].isspace()
                or not is_clear(start, start - 1, start, self.page[first:after])
                or not is_clear(end, end, end - 1, self.page[before:last])
            ) and not mark.is_open:
                tags = f"<{_AS_HTML[mark.name]}>", f"</{_AS_HTML[mark.name]}>"
                opening, closing = (first + size, after), (before, last - size)
                marks[index] = replace(mark, opening=opening, closing=closing, tags=tags)
        return marks

    def _escape(self, paragraph: Paragraph, text: str, cells: list[str]) -> None:
        """A special character is spelt as it was, and is escaped if the translation added one."""
        source, places = paragraph.marked.text, zip(paragraph.starts, paragraph.ends, strict=True)
        spellings = {c: "\\" + c for c in Counter(text) - Counter(source) if c in _SPECIAL.strip()}
        for character, (start, end) in zip(source, places, strict=True):
            if character in _SPECIAL and end - start > 1:
                spellings[character] = self.page[start:end]
        for at, character in enumerate(text):
            is_in_name = character == "_" and re.fullmatch(r"[^\W_]_[^\W_]", text[at - 1 : at + 2])
            if character in spellings and not is_in_name:
                cells[at] = cells[at].replace(character, spellings[character])
        block = _BLOCK_START.match(text)
        is_new = not _BLOCK_START.match(self.page, paragraph.start, paragraph.end)
        if block and is_new and len(cells[last := block.end() - 1]) == 1:
            cells[last] = "\\" + cells[last]


def _is_in_word(text: str, at: int) -> bool:
    return 0 <= at < len(text) and category(text[at])[0] in "LMN"


class _Reader(HtmlReader):
    def is_aside(self, node: Node) -> bool:
        return node.name == "Image" or super().is_aside(node)


def read_markdown(page: str) -> Document:
    page = _with_labels(page)
    reader, at, kept_until = _Reader(page, _IN_MARKDOWN), 0, 0
    pieces: list[tuple[Range, str]] = []
    for event in _events(page):
        if event.step == "Text" and not pieces and (line := _KEPT_LINE.match(page, event.start)):
            kept_until = line.end()
        if event.step == "Text" and event.start < kept_until:
            reader.add(Node(Kind.WORD, event.start, at := event.end, KEPT))
            continue
        if found := _text_of(event, page, at):
            pieces += found
            at = pieces[-1][0][1]
            continue
        if pieces:
            reader.add(*_with_kept(text_node(pieces), page))
            pieces = []
        at = _read_event(reader, event, page, at)
    return _Markdown(page, reader.paragraphs)


def _text_of(event: _Event, page: str, at: int) -> list[tuple[Range, str]]:
    """`at` is where the event before it ended."""
    step, _, text, start, end = event
    if step == "Text" and start > at and page[start - 1] == "\\":
        return [((start - 1, start + 1), text[0]), ((start + 1, end), text[1:])]
    if step == "Text":
        return [((start, end), text)]
    if step == "SoftBreak":
        lines = page.rfind("\n", 0, start) + 1, end
        if not any(_DIRECTIVE.match(page, line) for line in lines):
            prefix = re.compile(r"[ \t>]*").match(page, end)
            return [((at, prefix.end() if prefix else end), " ")]
    return []


def _with_kept(text: Node, page: str) -> Iterator[Node]:
    at = 0
    for kept in _KEPT_TEXT.finditer(page, text.start, text.end):
        yield text.part(at, bisect_left(text.places, kept.start()))
        yield Node(Kind.WORD, *kept.span(), KEPT)
        at = bisect_left(text.places, kept.end())
    yield text.part(at, len(text.text))


def _read_event(reader: HtmlReader, event: _Event, page: str, at: int) -> int:
    """Gives the place where it ends."""
    step, name, _, start, end = event
    element = "a" if name == "Link" else name
    if step == "Start" and name in _OPENINGS:
        opening = re.compile(_OPENINGS[name]).match(page, start)
        reader.open(element, start, end := opening.end() if opening else start)
    elif step == "End" and name in _OPENINGS:
        reader.close(element, at, end)
    elif step in ("Code", "InlineMath", "DisplayMath"):
        reader.add(Node(Kind.WORD, start, end, KEPT))
    elif step == "FootnoteReference":
        reader.add(Node(Kind.POINT, start, end))
    elif step == "InlineHtml":
        reader.read(start, end)
    else:
        reader.end_paragraph()
        if step == "HtmlBlock" and not re.search(r"\n[ \t]*>[ \n]", page[start:end]):
            reader.spelling = IN_TEXT
            reader.read(start, end)
            reader.end_paragraph()
            reader.spelling = _IN_MARKDOWN
        elif step == "End":
            reader.end_inline_elements(start)
    return start if step == "Start" and name not in _OPENINGS else end


def _with_labels(page: str) -> str:
    """[text] finds its address by that text, so it becomes [text][text] before it is translated."""
    pieces, at = [], 0
    for step, name, value, start, end in _events(page):
        is_link = step == "Code" and name and value["link_type"] in _BY_OWN_TEXT
        if is_link and start >= at and any(map(str.isalpha, re.sub("`.*`", "", value["id"]))):
            is_collapsed = value["link_type"] == "Collapsed"
            pieces += [page[at : end - 2 * is_collapsed], f"[{value['id']}]"]
            at = end
    return "".join([*pieces, page[at:]])


def _events(page: str) -> Iterator[_Event]:
    """With places in characters. What is kept whole comes as one event, and such a link as Code."""
    skip = front.end() if (front := _FRONT_MATTER.match(page)) else 0
    body = page[skip:]
    places = array("I", accumulate((byte & 0xC0 != 0x80 for byte in body.encode()), initial=skip))
    depth = 0  # Inside what is kept whole.
    for event, stretch in events_with_range(body, options=_OPTIONS):
        step, content = _named(event)
        name, value = _named(content) if step in ("Start", "End") else ("", content)
        start, end = places[stretch["start"]], places[stretch["end"]]
        kind = value["link_type"] if step == "Start" and name in ("Link", "Image") else None
        if depth:
            depth += (step == "Start") - (step == "End")
        elif kind in (*_BY_OWN_TEXT, "Autolink", "Email"):
            depth, has_brackets = 1, kind == "Collapsed" and page.startswith("[]", end)
            yield _Event("Code", name, value, start, end + 2 * has_brackets)
        elif name in ("CodeBlock", "HtmlBlock"):
            depth = 1
            yield _Event(name, name, value, start, end)
        else:
            yield _Event(step, name, value, start, end)


def _named(event: Any) -> tuple[str, Any]:
    return next(iter(event.items())) if isinstance(event, dict) else (event, None)
