"""Reading a text file line by line. Its encoding is never guessed."""

import codecs
from collections.abc import Iterator
from itertools import chain
from typing import IO

import webencodings

from edward_runtime.errors import EdwardError

MAX_LINE_BYTES = 1_000_000

_BLOCK_BYTES = 1 << 16
_MARK = "\ufeff"
_TOO_LONG = "is longer than the limit of 1 MB.\nSplit it, or check that it has one sentence a line."
_NAME_IT = "Mend that line, or name the file's `encoding`, as in `encoding={}`."


def find_encoding(name: str) -> webencodings.Encoding:
    """By any of the web's or Python's names. As on the web, Latin-1 stands for Windows-1252."""
    try:
        codec = getattr(webencodings.lookup(name), "codec_info", None) or codecs.lookup(name)
        "\n".encode(codec.name)  # Not every codec is for text.
    except (LookupError, ValueError) as error:
        raise EdwardError(
            f"there is no encoding {name!r}.\nName one such as utf-8, windows-1252 or shift_jis."
        ) from error
    if "ascii" in name.lower():  # The web would take UTF-8 under that name for Windows-1252.
        return webencodings.UTF8
    is_latin_1 = codec.name == "iso8859-1"
    return find_encoding("windows-1252") if is_latin_1 else webencodings.Encoding(name, codec)


def read_text(stream: IO[bytes], name: str, encoding: str | None = None) -> Iterator[str]:
    """The text as it arrives: by its byte order mark, or else as `encoding`, or else as UTF-8."""
    decoder = webencodings.IncrementalDecoder(find_encoding(encoding or "utf-8"), "strict")
    read, size, feeds, returns = getattr(stream, "read1", stream.read), 0, 0, 0

    def refusal(before: str, fault: str) -> EdwardError:
        ends = feeds + before.count("\n") or returns + before.count("\r")
        return EdwardError(f"line {ends + 1:,} of {name} {fault}")

    while True:
        block = read(_BLOCK_BYTES)
        size += len(block)
        # The decoder waits for three bytes, which would hold back a first line that is shorter.
        is_final = not block or (size < 3 and block.endswith(b"\n"))
        try:
            text = decoder.decode(block, is_final)
        except UnicodeError as error:
            used = decoder.encoding or webencodings.UTF8
            good = error.object[: error.start] if isinstance(error, UnicodeDecodeError) else b""
            fault = f"is not {used.name.upper()}.\n{_NAME_IT.format('windows-1252')}"
            raise refusal(used.codec_info.decode(good, "replace")[0], fault) from error
        # UTF-16 without a mark can be valid UTF-8, but a zero byte follows each of its line ends.
        zero = -1 if feeds else text.partition("\n")[0].find("\0")
        if zero >= 0 or (zero := text.find("\n\0") + 1):
            raise refusal(text[:zero], f"has a zero byte.\n{_NAME_IT.format('utf-16le')}")
        feeds, returns = feeds + text.count("\n"), returns + text.count("\r")
        yield text
        if not block:
            return


def read_lines(stream: IO[bytes], name: str, encoding: str | None = None) -> Iterator[str]:
    """The lines of `read_text`, without their ends.

    A line ends at LF or CRLF, or at CR in a file that has no LF. A stray CR, U+0085 or U+2028
    stays inside its line.
    """
    return chain.from_iterable(read_line_groups(stream, name, encoding))


def read_line_groups(
    stream: IO[bytes], name: str, encoding: str | None = None
) -> Iterator[list[str]]:
    """The lines of `read_lines`, as many at a time as can be had without waiting for more."""
    count = 0
    for group in _split(read_text(stream, name, encoding)):
        # Each of several joined files brings its own mark.
        lines = [line.removeprefix(_MARK).removesuffix("\r") for line in group]
        for number, line in enumerate(lines, start=count + 1):
            if 4 * len(line) > MAX_LINE_BYTES and len(line.encode()) > MAX_LINE_BYTES:
                raise EdwardError(f"line {number:,} of {name} {_TOO_LONG}")
            if "\n" in line:
                raise EdwardError(
                    f"line {number:,} of {name} ends in LF, but the lines before it end in CR.\n"
                    "Save the file with one kind of line ending."
                )
        count += len(lines)
        yield lines


def _split(texts: Iterator[str]) -> Iterator[list[str]]:
    """Groups of lines. One that is too long is handed on early, to be refused."""
    pending, ending, longest = "", None, MAX_LINE_BYTES + len(_MARK + "\r")
    for text in texts:
        pending += text
        ending = ending or ("\n" if "\n" in text else "\r" if len(pending) > longest else None)
        if ending and ending in pending:
            *lines, pending = pending.split(ending)
            yield lines
        if len(pending) > longest:
            break
    if pending:
        yield pending.removesuffix("\r").split(ending or "\r")
