"""Streaming XML within our limits, and the text of a segment without its inline codes."""

import re
from collections.abc import Iterator, Mapping, Set
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element, ParseError, XMLPullParser

import regex

from edward.data.read.files import File
from edward.data.read.formats.record import MAX_DEPTH, MAX_RECORD_BYTES, too_deep, too_large
from edward.data.read.varieties import UNSPACED
from edward_runtime.errors import EdwardError
from edward_runtime.text.lines import read_text

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"

_DECLARATION = re.compile(rb"""<\?xml[^>]*\sencoding\s*=\s*["']([\w.:-]+)""")
_WIDE = {"<?".encode(name): name for name in ("utf-16le", "utf-16be")}  # As XML prescribes.
_PIECE = re.compile(r"[^\n]{1,4096}\n?|\n")  # Fed one by one, to know the line and size.
_OWN_MARKUP = re.compile(r"<!(?:ENTITY|ATTLIST)\s")
_MOST_EMBEDDED_BYTES = 100_000_000  # XLIFF may carry the whole original document.
# What these elements hold is the original document's markup, not text. A cp is a control character.
_PAIRED_CODES = {"bpt", "ept"}
_LONE_CODES = {"ph", "x", "it", "ut", "cp"}
_BLOCK = re.compile(r"</?(?:p|br|div|li|t[dhr]|h[1-6])\b", re.IGNORECASE)
_TRACKED_DELETION = "x-sdl-deleted"
_GAP = "\0"  # No XML holds it.
_SPACED = rf"[\w--{UNSPACED}]"
_BETWEEN_WORDS = regex.compile(rf"(?V1)(?<=[{_SPACED}.,:;!?]){_GAP}+(?={_SPACED})")


class Found(NamedTuple):
    element: Element
    """Its tags have no namespace."""
    inherited: Mapping[str, str]
    """The attributes of the elements around it; the nearest wins."""


def read_xml(file: File, tags: Set[str]) -> Iterator[Found]:
    head = file.head()
    declared = _DECLARATION.match(head)
    file = file.declaring(declared[1].decode() if declared else None)
    with file.open() as stream:
        yield from read_elements(stream, str(file), tags, file.encoding or _WIDE.get(head[:4]))


def read_elements(
    stream: IO[bytes], name: str, tags: Set[str], encoding: str | None = None
) -> Iterator[Found]:
    """Each element with one of `tags`, one at a time. No DTD is opened and no entity expanded."""
    parser: Any = XMLPullParser(["start", "end"])
    around: list[Element] = []
    entry, prologue, line, held, held_since = None, "", 1, 0, 1
    for piece in (p for text in read_text(stream, name, encoding) for p in _PIECE.findall(text)):
        if not around and _OWN_MARKUP.search(prologue := prologue[-9:] + piece):
            raise _has_entity(f"line {line:,} of {name}")
        held += len(piece.encode())
        for event, element in _events(parser, piece, name):
            if event == "start":
                element.tag = element.tag.rpartition("}")[2]
                around.append(element)
                if len(around) > MAX_DEPTH:
                    raise too_deep(f"line {line:,} of {name}")
            else:
                around.pop()
            if element is entry:
                yield Found(element, {k: v for outer in around for k, v in outer.items()})
                entry = None
            if entry is None:
                entry = element if event == "start" and element.tag in tags else None
                held, held_since = 0, line
                if event == "end" and around:
                    del around[-1][:]
        is_embedded = around and around[-1].tag == "internal-file"
        if held > (_MOST_EMBEDDED_BYTES if is_embedded else MAX_RECORD_BYTES):
            raise too_large(f"the entry at line {held_since:,} of {name}")
        line += piece.endswith("\n")
    _events(parser, "", name)


def _events(parser: Any, piece: str, name: str) -> list[tuple[str, Element]]:
    """An empty piece ends the file."""
    try:
        parser.feed(piece) if piece else parser.close()
        return list(parser.read_events())
    except ParseError as error:
        if "undefined entity" in str(error):
            raise _has_entity(f"line {error.position[0]:,} of {name}") from error
        raise EdwardError(
            f"{name} is not well-formed XML: {error}.\nMend it there, or export it again."
        ) from error


def _has_entity(where: str) -> EdwardError:
    return EdwardError(
        f"{where} declares or uses an XML entity or default of its own, and entities are never "
        "expanded.\nWrite its text in its place, and remove its declaration."
    )


def segment_text(segment: Element) -> str:
    # A lone code between two words is a line break or the like, so they stay apart.
    text = "".join(_pieces(segment))
    text = _BETWEEN_WORDS.sub(" ", text).replace(_GAP, "") if _GAP in text else text
    return re.sub(r"[ \t\r\n]+", " ", text).strip()


def _pieces(element: Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        is_block = child.tag in _PAIRED_CODES and _BLOCK.match(child.text or "")
        if child.tag in _LONE_CODES or is_block:
            yield _GAP
        elif child.tag not in _PAIRED_CODES and child.get("mtype") != _TRACKED_DELETION:
            yield from _pieces(child)
        yield child.tail or ""
