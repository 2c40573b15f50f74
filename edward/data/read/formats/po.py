"""gettext PO. Babel parses it, an entry at a time so that a catalogue is never held whole."""

import codecs
import gettext
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from babel.messages import Catalog, Message
from babel.messages.pofile import PoFileError, PoFileParser, escape

from edward.data.read.files import File
from edward.data.read.formats.record import (
    MAX_RECORD_BYTES,
    Entry,
    LeftOut,
    Record,
    Unusable,
    too_large,
)
from edward.data.read.languages import language_named
from edward.data.read.layout import Layout
from edward.progress import Progress
from edward_runtime.errors import EdwardError
from edward_runtime.text.lines import find_encoding

# Babel takes all between a line's first and last character for one string, and knows no escape
# by number. Nor do the other parsers for Python, so each line is brought into its form first.
_STRING = re.compile(r'"((?:[^"\\]|\\[\\"abfnrtv0-7x])*+)"\s*')
_LINE = re.compile(rf"(msgctxt|msgid|msgid_plural|msgstr(?:\[\d])?)?\s*((?:{_STRING.pattern})++)")
_ESCAPES = re.compile(r"(?:\\(?:[0-7]{1,3}|x[\da-fA-F]{2}|.))+")
_CHARSET = re.compile(r"Content-Type:[^\\\n]*charset=([\w-]+)", re.IGNORECASE)
_PARSE_ERRORS = (PoFileError, ValueError, LookupError, ArithmeticError)


@dataclass(frozen=True)
class _Header:
    source: str
    target: str
    plural_form: Callable[[int], int] | None


class _Collected(Catalog):
    """Keeps the one message that it is given, unmerged and with every plural form."""

    num_plurals = 10
    message: Message | None = None

    def __setitem__(self, _: object, message: Message) -> None:
        self.message = message


def read(file: File, layout: Layout, progress: Progress) -> Iterator[Entry]:
    declared = _CHARSET.search(file.head().decode("latin-1"))
    file = file.declaring(declared[1] if declared and declared[1] != "CHARSET" else None)
    header, catalog = _read_header("", file), _Collected()
    for number, lines in _entries(file):
        if any(line.startswith("#~") for line in lines):
            yield Unusable(LeftOut.OBSOLETE, _obsolete(lines, header))
            continue
        try:
            catalog.message = None
            PoFileParser(catalog, abort_invalid=True).parse(lines)
            if (message := catalog.message) and (message.id or message.context):
                yield from _translations(message, header)
            elif message and message.string:
                header = _read_header(str(message.string), file)
        except _PARSE_ERRORS as error:
            raise _damaged(f"the entry at line {number:,} of {file}") from error


def _translations(message: Message, header: _Header) -> Iterator[Entry]:
    if isinstance(message.id, str):
        pairs = [(message.id, str(message.string))]
    else:
        # Three is a plural also where there is a dual. One form for all stands for the plural.
        forms = message.string or ()
        rule = header.plural_form or (lambda n: int(n != 1 and any(forms[1:])))
        one, several = rule(1), rule(3)
        pairs = [(message.id[0], forms[one]), (message.id[1], forms[several])]
        pairs = pairs[1:] if one == several else pairs
    for source, target in pairs:
        record = {header.source: source, header.target: target}
        if not target.strip():
            yield Unusable(LeftOut.UNTRANSLATED, record)
        else:
            yield Unusable(LeftOut.FUZZY, record) if message.fuzzy else record


def _obsolete(lines: list[str], header: _Header) -> Record:
    """As far as it can be read: a comment is no cause to refuse the file."""
    catalog = _Collected()
    with suppress(*_PARSE_ERRORS):
        revived = [line.removeprefix("#~ ") for line in lines if not line.startswith("#~|")]
        PoFileParser(catalog, abort_invalid=True).parse(revived)
        for entry in _translations(catalog.message, header) if catalog.message else ():
            return entry.texts if isinstance(entry, Unusable) else entry
    return {}


def _read_header(text: str, file: File) -> _Header:
    def field(pattern: str) -> str:
        match = re.search(pattern, text, re.IGNORECASE | re.MULTILINE)
        return match[1].strip() if match else ""

    place = Path(str(file))
    in_path = place.parent.parent.name if place.parent.name == "LC_MESSAGES" else file.name.stem
    stated = field(r"^Language:([^@.\n]*)")
    target = stated or (in_path if language_named(in_path) else "msgstr")
    source = field(r"^X-Source-Language:(.*)")
    formula = field(r"^Plural-Forms:.*\bplural\s*=([^;\n]*)")
    plural_form = gettext.c2py(formula) if formula not in ("", "EXPRESSION") else None
    return _Header(source if source not in ("", target) else "msgid", target, plural_form)


def _entries(file: File) -> Iterator[tuple[int, list[str]]]:
    """The lines of each entry, with the number of its first."""
    lines: list[str] = []
    first, size, is_complete = 1, 0, False
    codec = find_encoding(file.encoding or "utf-8").codec_info.name
    decoder = codecs.getincrementaldecoder("utf-8" if codec.startswith("utf") else codec)()
    for number, line in enumerate(map(str.strip, file.lines()), start=1):
        if not line:
            continue
        bare = line.removeprefix("#~").lstrip()
        if is_complete and not bare.startswith(('"', "msgstr")):
            yield first, lines
            lines, first, size, is_complete = [], number, 0, False
        is_complete |= bare.startswith("msgstr")
        if not line.startswith("#"):
            try:
                line = _plain(line, decoder)
            except ValueError as error:
                raise _damaged(f"line {number:,} of {file}") from error
        size += len(line)
        if size > MAX_RECORD_BYTES:
            raise too_large(f"the entry at line {first:,} of {file}")
        lines.append(line)
    yield first, lines


def _plain(line: str, decoder: codecs.IncrementalDecoder) -> str:
    """With one string. An escape gives a byte, and the bytes of one letter may span two lines."""

    def unescaped(escapes: re.Match[str]) -> str:
        return decoder.decode(escapes[0].encode().decode("unicode_escape").encode("latin-1"))

    if not (match := _LINE.fullmatch(line)):
        raise ValueError(line)
    text = "".join(_ESCAPES.sub(unescaped, string) for string in _STRING.findall(match[2]))
    return f"{match[1] or ''} {escape(text)}"


def _damaged(where: str) -> EdwardError:
    return EdwardError(
        f"{where} is not valid PO.\nCheck its keywords, quotes and escapes; `msgfmt -c` says more."
    )
