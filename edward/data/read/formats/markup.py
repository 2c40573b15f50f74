"""Streaming XML within our limits, and the text of a segment without its inline codes."""

import codecs
import re
from collections.abc import Iterator, Mapping, Set
from typing import IO, NamedTuple, NoReturn
from xml.etree.ElementTree import Element, TreeBuilder
from xml.parsers import expat

from edward.data.read.formats.record import MAX_DEPTH, MAX_RECORD_BYTES, too_deep, too_large
from edward_runtime.errors import EdwardError

_CHUNK_BYTES = 1 << 16
# What these elements hold is the original document's markup, not text.
_PAIRED_CODES = {"bpt", "ept", "it", "ut"}
_LONE_CODES = {"ph", "x"}
_TRACKED_DELETION = "x-sdl-deleted"
_GAP = "\0"  # No XML holds it.


class Found(NamedTuple):
    element: Element
    """Its tags have no namespace prefix."""
    inherited: Mapping[str, str]
    """The attributes of the elements around it; the nearest wins."""


def read_elements(stream: IO[bytes], name: str, tags: Set[str]) -> Iterator[Found]:
    """Each element with one of `tags`, one at a time. No DTD is opened and no entity expanded."""
    chunk = stream.read(_CHUNK_BYTES)
    collector = _Collector(name, tags, _true_encoding(chunk))
    while True:
        yield from collector.feed(chunk)
        if not chunk:
            return
        chunk = stream.read(_CHUNK_BYTES)


def segment_text(segment: Element) -> str:
    # A lone code between two words is a line break or the like, so they stay apart.
    text = re.sub(rf"(?<=[\w.,:;!?]){_GAP}+(?=\w)", " ", "".join(_pieces(segment)))
    return re.sub(r"[ \t\r\n]+", " ", text.replace(_GAP, "")).strip()


def _pieces(element: Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        if child.tag in _LONE_CODES or child.tag == "cp":  # A cp is a control character.
            yield _GAP
        elif child.tag not in _PAIRED_CODES and child.get("mtype") != _TRACKED_DELETION:
            yield from _pieces(child)
        yield child.tail or ""


def _true_encoding(start: bytes) -> str | None:
    """Editors save a file in another encoding and leave its declaration as it was."""
    if start.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    if start.startswith(codecs.BOM_UTF8) or re.match(rb"<\?xml[^>]*utf-16", start, re.IGNORECASE):
        return "utf-8"
    return None


class _Collector:
    def __init__(self, name: str, tags: Set[str], encoding: str | None) -> None:
        self._name, self._tags = name, tags
        self._around: list[Mapping[str, str]] = [{}]
        self._builder: TreeBuilder | None = None
        self._depth = self._fed = self._began_at = self._line = 0
        self._found: list[Found] = []
        self._parser = parser = expat.ParserCreate(encoding)
        parser.buffer_text = parser.specified_attributes = True
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.CharacterDataHandler = self._text
        parser.EntityDeclHandler = parser.SkippedEntityHandler = self._refuse_entity

    def feed(self, chunk: bytes) -> list[Found]:
        """The elements that end in this chunk. An empty one ends the file."""
        try:
            self._parser.Parse(chunk, not chunk)
        except (expat.ExpatError, ValueError, LookupError) as error:
            raise EdwardError(
                f"{self._name} is not well-formed XML: {error}.\n"
                "Mend it there, or export it again as UTF-8."
            ) from error
        self._fed += len(chunk)
        if self._builder:
            self._check_size(self._fed)
        # The parser holds back an unfinished tag or comment, however long.
        elif self._fed - self._parser.CurrentByteIndex > MAX_RECORD_BYTES:
            raise too_large(f"the markup at {self._here()}")
        found, self._found = self._found, []
        return found

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        self._depth += 1
        if self._depth > MAX_DEPTH:
            raise too_deep(self._here())
        if not self._builder and tag in self._tags:
            self._builder = TreeBuilder()
            self._began_at = self._parser.CurrentByteIndex
            self._line = self._parser.CurrentLineNumber
        if self._builder:
            self._builder.start(tag, attributes)
        else:
            self._around.append({**self._around[-1], **attributes})

    def _end(self, tag: str) -> None:
        self._depth -= 1
        if not self._builder:
            self._around.pop()
            return
        element = self._builder.end(tag.rpartition(":")[2])
        if self._depth < len(self._around):
            self._check_size(self._parser.CurrentByteIndex)
            self._found.append(Found(element, self._around[-1]))
            self._builder = None

    def _text(self, text: str) -> None:
        if self._builder:
            self._builder.data(text)

    def _check_size(self, reached: int) -> None:
        if reached - self._began_at > MAX_RECORD_BYTES:
            raise too_large(f"the entry at line {self._line:,} of {self._name}")

    def _refuse_entity(self, entity: str, *_: object) -> NoReturn:
        raise EdwardError(
            f"{self._here()} has the XML entity {entity[:40]!r}, and entities are never expanded."
            "\nWrite its text in its place, and remove its declaration."
        )

    def _here(self) -> str:
        return f"line {self._parser.CurrentLineNumber:,} of {self._name}"
