"""Reading a text file line by line, whatever system saved it."""

import codecs
import re
from collections.abc import Iterator
from itertools import chain
from typing import IO

from edward_runtime.errors import EdwardError

MAX_LINE_BYTES = 1_000_000

_BLOCK_BYTES = 1 << 16
_LONGEST_RAW_LINE = MAX_LINE_BYTES + len(codecs.BOM_UTF8 + b"\r")
_WIDE_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32-le",  # Before UTF-16's, with which it begins.
    codecs.BOM_UTF32_BE: "utf-32-be",
    codecs.BOM_UTF16_LE: "utf-16-le",
    codecs.BOM_UTF16_BE: "utf-16-be",
}
# Windows-1252 decodes nearly anything, so these tell where it would be wrong to: UTF-8's accents,
# punctuation and other scripts, a word in another alphabet's code page, and binary data.
_NOT_WINDOWS_1252 = re.compile(
    rb"[\xc2\xc3][\x80-\xbf]|\xe2\x80|(?:[\xc2-\xf4][\x80-\xbf]{1,3}){2}|[\xc0-\xff]{5}|\x00"
)
# "Spaß…" in Windows-1252 happens to be valid UTF-8, for a Latin word with an N'Ko letter.
_SHARP_S_AND_MARK = re.compile(rb"[a-z]\xdf[\x80-\xbf]")


def read_lines(stream: IO[bytes], name: str) -> Iterator[str]:
    """Lines of UTF-8, UTF-16 or Windows-1252, without their ends.

    A line ends at LF or CRLF, or at CR in a file that has no LF. A stray CR, U+0085 or U+2028
    stays inside its line.
    """
    return chain.from_iterable(read_line_groups(stream, name))


def read_line_groups(stream: IO[bytes], name: str) -> Iterator[list[str]]:
    """The lines of `read_lines`, as many at a time as can be had without waiting for more."""
    blocks = _blocks(stream)
    head = next(blocks, b"")
    wide = _wide_encoding(head)
    decoder = _LineDecoder(name, "utf-8" if wide else None)
    blocks = chain([head], blocks)
    for group in _split(_as_utf8(blocks, wide, name) if wide else blocks):
        yield [decoder.decode(raw) for raw in group]


def _blocks(stream: IO[bytes]) -> Iterator[bytes]:
    """Whatever has arrived. The first block is long enough to show a byte order mark."""
    read = getattr(stream, "read1", stream.read)
    head = b""
    while len(head) < 4 and b"\n" not in head:
        if not (block := read(_BLOCK_BYTES)):
            yield head
            return
        head += block
    yield head
    yield from iter(lambda: read(_BLOCK_BYTES), b"")


def _wide_encoding(head: bytes) -> str | None:
    for mark, encoding in _WIDE_MARKS.items():
        if head.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero byte of each space and ASCII letter.
    for encoding, high, low in (("utf-16-le", 1, 0), ("utf-16-be", 0, 1)):
        zeros = head[high::2].count(0)
        if zeros > len(head) / 32 + 4 * head[low::2].count(0):
            has_line_end = "\n" in head.decode(encoding, errors="replace")
            return encoding if has_line_end or b"\n" not in head else None
    return None


def _as_utf8(blocks: Iterator[bytes], encoding: str, name: str) -> Iterator[bytes]:
    try:
        yield from (text.encode() for text in codecs.iterdecode(blocks, encoding))
    except UnicodeDecodeError as error:
        raise EdwardError(
            f"{name} begins as {encoding[:6].upper()}, but is damaged or cut short "
            f"({error.reason}).\nSave it again, as UTF-8."
        ) from error


def _split(blocks: Iterator[bytes]) -> Iterator[list[bytes]]:
    """Groups of undecoded lines. One that is too long is handed on early, to be refused."""
    pending, ending = bytearray(), None
    for block in blocks:
        pending += block
        if ending is None and b"\n" in block:
            ending = b"\n"
        elif ending is None and len(pending) > _LONGEST_RAW_LINE:
            ending, block = b"\r", bytes(pending)
        if ending and ending in block:
            *lines, rest = bytes(pending).split(ending)
            pending = bytearray(rest)
            yield lines
        if len(pending) > _LONGEST_RAW_LINE:
            break
    if pending.removeprefix(codecs.BOM_UTF8):
        yield bytes(pending).removesuffix(b"\r").split(ending or b"\r")


class _LineDecoder:
    """The first line that is not plain ASCII settles the encoding, and the rest must keep to it."""

    def __init__(self, name: str, encoding: str | None) -> None:
        self._name, self._encoding = name, encoding
        self._number = self._settled_at = 0

    def decode(self, raw: bytes) -> str:
        self._number += 1
        if self._number == 1 and raw.startswith(codecs.BOM_UTF8):
            raw, self._encoding, self._settled_at = raw[len(codecs.BOM_UTF8) :], "utf-8", 1
        raw = raw.removesuffix(b"\r")
        if len(raw) > MAX_LINE_BYTES:
            raise self._refusal(
                "is longer than the limit of 1 MB.\n"
                "Split it, or check that the file has one sentence a line."
            )
        if b"\n" in raw:
            raise self._refusal(
                "ends in LF, but the lines before it end in CR.\n"
                "Save the file with one kind of line ending."
            )
        if raw.isascii():
            return raw.decode()
        for encoding in [self._encoding] if self._encoding else ["utf-8", "windows-1252"]:
            if (line := self._read_as(raw, encoding)) is not None:
                self._encoding, self._settled_at = encoding, self._settled_at or self._number
                return line
        if self._encoding and self._settled_at < self._number:
            known = "UTF-8" if self._encoding == "utf-8" else "Windows-1252"
            raise self._refusal(
                f"is not {known}, though line {self._settled_at:,} is.\n"
                "Mend that line, or save the whole file as UTF-8."
            )
        raise self._refusal("is not UTF-8, UTF-16 or Windows-1252 text.\nSave the file as UTF-8.")

    def _read_as(self, raw: bytes, encoding: str) -> str | None:
        if encoding == "windows-1252":
            if _NOT_WINDOWS_1252.search(raw):
                return None
        elif not self._encoding and _SHARP_S_AND_MARK.search(raw):
            return None
        try:
            return raw.decode(encoding)
        except UnicodeDecodeError:
            return None

    def _refusal(self, fault: str) -> EdwardError:
        return EdwardError(f"line {self._number:,} of {self._name} {fault}")
