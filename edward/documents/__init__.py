"""Files that `edward translate` takes whole. A reader finds the words, and the rest is copied."""

import re
from io import BytesIO
from pathlib import Path
from typing import IO, Literal

import webencodings

from edward_runtime.errors import EdwardError
from edward_runtime.text.document import MAX_PAGE_LENGTH, Document, check_length, read_document
from edward_runtime.text.lines import read_text

Format = Literal["text", "html", "markdown", "subtitles"]

_FORMATS: dict[str, Format] = {
    ".htm": "html",
    ".html": "html",
    ".markdown": "markdown",
    ".md": "markdown",
    ".srt": "subtitles",
    ".vtt": "subtitles",
}
_REFUSED = {
    "XML": ".plist .resx .stringsdict .ttml .xlf .xliff .xml",
    "JSON": ".arb .json .jsonl .xcstrings",
    "a gettext catalogue": ".po .pot",
    "a file of keys and values": ".properties .strings .toml .yaml .yml",
    "SubStation subtitles": ".ass .ssa",
}
_CHARSET = re.compile(r"""<!--.*?-->|(<meta\s[^<>]*?charset\s*=\s*["']?)([\w:.-]+)""", re.I | re.S)
# A file that was converted twice has two CRs, and each of several joined files brings its own mark.
_LINE_END = re.compile(r"(?:\r{0,2}\n|\r)\ufeff?")
_HEAD = 4096  # Where a page declares its encoding.


def format_of(name: str | Path | None, format: Format | None = None) -> Format:
    """That of a file, by its suffix unless `format` says."""
    suffix = Path(name or "").suffix.lower()
    for kind, suffixes in _REFUSED.items():
        if suffix in suffixes.split() and format != "text":
            raise EdwardError(
                f"{name} is {kind}, and translating it line by line would damage its keys and "
                "syntax.\nTake out its strings and translate those, or give `format=text` if it "
                "is plain text."
            )
    return format or _FORMATS.get(suffix, "text")


def read_file(
    stream: IO[bytes], name: str, format: Format, encoding: str | None = None
) -> Document:
    """Its translation is to be written in UTF-8, and its lines end in LF."""
    content = stream.read(4 * MAX_PAGE_LENGTH + 5)
    if format == "html" and not encoding:
        encoding = _declared_encoding(content[:_HEAD].decode("latin-1"))
    page = ""
    for text in read_text(BytesIO(content), name, encoding):
        if len(page := page + text) > MAX_PAGE_LENGTH:
            break
    try:
        check_length(page)
        return _read(_LINE_END.sub("\n", page), format)
    except EdwardError as error:
        raise EdwardError(f"cannot translate {name}: {error}") from error


def _read(page: str, format: Format) -> Document:
    if format == "markdown":
        from edward.documents.markdown import read_markdown

        return read_markdown(page)
    if format == "subtitles":
        from edward.documents.subtitles import read_subtitles

        return read_subtitles(page)
    if format == "html":
        page = _CHARSET.sub(_declaring_utf8, page[:_HEAD]) + page[_HEAD:]
    return read_document(page, format)


def _declared_encoding(head: str) -> str | None:
    """As in a browser, a page that could be read this far is not in UTF-16."""
    declared = (webencodings.lookup(label) for _, label in _CHARSET.findall(head) if label)
    return next((one.name for one in declared if one and "utf-16" not in one.name), None)


def _declaring_utf8(match: re.Match[str]) -> str:
    return match[1] + "utf-8" if match[2] and match[2].lower() != "utf-8" else match[0]
