"""gettext PO. Babel parses it, an entry at a time so that a catalogue is never held whole."""

import gettext
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from babel.messages import Catalog, Message
from babel.messages.pofile import PoFileError, PoFileParser

from edward.data.read.files import File
from edward.data.read.formats.record import MAX_RECORD_BYTES, Entry, LeftOut, too_large
from edward.data.read.languages import language_named
from edward.data.read.layout import Layout
from edward.progress import Progress
from edward_runtime.errors import EdwardError

# Babel takes any line's first and last character for quotes, and other escapes for text.
_LINE = re.compile(
    r'(msgctxt|msgid|msgid_plural|msgstr(?:\[\d])?)?\s*("(?:[^"\\]|\\[\\"abfnrtv])*+")'
)
_ESCAPE = re.compile(r"\\(?:(?P<octal>0[0-3][0-7])|x(?P<hex>[01][\da-fA-F])|.)")
_READABLE = re.compile(r"utf-?(8|16.*)|(us-)?ascii|(windows-|cp)1252|iso-?8859-1|latin-?1|charset")


@dataclass(frozen=True)
class _Header:
    source: str
    target: str
    plural_form: Callable[[int], int]


class _Collected(Catalog):
    """Keeps the one message that it is given, unmerged and with every plural form."""

    num_plurals = 10
    message: Message | None = None

    def __setitem__(self, _: object, message: Message) -> None:
        self.message = message


def read(file: File, layout: Layout, progress: Progress) -> Iterator[Entry]:
    header, catalog = _read_header("", file), _Collected()
    for number, lines in _entries(file):
        if any(line.startswith("#~") for line in lines):
            yield LeftOut.OBSOLETE
            continue
        try:
            catalog.message = None
            PoFileParser(catalog, abort_invalid=True).parse(lines)
            if (message := catalog.message) and (message.id or message.context):
                yield from _translations(message, header)
            elif message and message.string:
                header = _read_header(str(message.string), file)
        except (PoFileError, ValueError, LookupError, ArithmeticError) as error:
            raise _damaged(f"the entry at line {number:,} of {file}") from error


def _translations(message: Message, header: _Header) -> Iterator[Entry]:
    if isinstance(message.id, str):
        pairs = [(message.id, str(message.string))]
    else:
        # Three is a plural also where there is a dual. With one form for all, one pair will do.
        forms, one, several = message.string or (), header.plural_form(1), header.plural_form(3)
        pairs = [(message.id[0], forms[one]), (message.id[1], forms[several])]
        pairs = pairs[:1] if one == several else pairs
    for source, target in pairs:
        if not target.strip():
            yield LeftOut.UNTRANSLATED
        else:
            yield LeftOut.FUZZY if message.fuzzy else {header.source: source, header.target: target}


def _read_header(text: str, file: File) -> _Header:
    def field(pattern: str) -> str:
        match = re.search(pattern, text, re.IGNORECASE | re.MULTILINE)
        return match[1].strip() if match else ""

    charset = field(r"^Content-Type:.*charset=([\w-]+)")
    if charset and not _READABLE.fullmatch(charset.lower()):
        raise EdwardError(
            f"{file} is in {charset}.\nConvert it with `msgconv --to-code=UTF-8`, or save it so."
        )
    place = Path(str(file))
    in_path = place.parent.parent.name if place.parent.name == "LC_MESSAGES" else file.name.stem
    stated = field(r"^Language:([^@.\n]*)")
    target = stated or (in_path if language_named(in_path) else "msgstr")
    source = field(r"^X-Source-Language:(.*)")
    formula = field(r"^Plural-Forms:.*\bplural\s*=([^;\n]*)")
    plural_form = gettext.c2py(formula if formula not in ("", "EXPRESSION") else "n != 1")
    return _Header(source if source not in ("", target) else "msgid", target, plural_form)


def _entries(file: File) -> Iterator[tuple[int, list[str]]]:
    """The lines of each entry, with the number of its first."""
    lines: list[str] = []
    first, size, is_complete = 1, 0, False
    for number, line in enumerate(map(str.strip, file.lines()), start=1):
        if not line:
            continue
        bare = line.removeprefix("#~").lstrip()
        if is_complete and not bare.startswith(('"', "msgstr")):
            yield first, lines
            lines, first, size, is_complete = [], number, 0, False
        is_complete |= bare.startswith("msgstr")
        if not line.startswith("#"):
            if not (match := _LINE.fullmatch(_ESCAPE.sub(_control, line))):
                raise _damaged(f"line {number:,} of {file}")
            line = f"{match[1] or ''} {match[2]}"
        size += len(line)
        if size > MAX_RECORD_BYTES:
            raise too_large(f"the entry at line {first:,} of {file}")
        lines.append(line)
    yield first, lines


def _control(escape: re.Match[str]) -> str:
    """A control character that is given by number, as in a terminal's colour codes."""
    digits = escape["octal"] or escape["hex"]
    return chr(int(digits, 8 if escape["octal"] else 16)) if digits else escape[0]


def _damaged(where: str) -> EdwardError:
    return EdwardError(
        f"{where} is not valid PO.\nCheck its keywords, quotes and escapes; `msgfmt -c` says more."
    )
