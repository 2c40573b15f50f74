"""JSON Lines, or one JSON array of such records or of a table's rows."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import accumulate, starmap

from edward.data.read.files import File
from edward.data.read.formats.dataset import dataset_record
from edward.data.read.formats.record import MAX_DEPTH, MAX_RECORD_BYTES, Record, too_deep, too_large
from edward.data.read.formats.table import Row, read_table
from edward.data.read.layout import Layout
from edward.progress import Progress
from edward_runtime.errors import EdwardError
from edward_runtime.text.lines import read_text

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_AHEAD = MAX_RECORD_BYTES + 10_000
_OPENING = re.compile(r"\s*\[\s*")
# Joined files have several arrays, and as many byte order marks.
_AFTER_RECORD = re.compile(r"\s*(?:,|]\s*\ufeff?\[|(?P<end>]\s*\Z))\s*")


def read(file: File, layout: Layout, progress: Progress) -> Iterator[Record]:
    # Numbers stay as they are written; pandas writes NaN for a missing text.
    decoder = json.JSONDecoder(
        object_pairs_hook=_object, parse_int=str, parse_float=str, parse_constant=lambda _: None
    )
    name = str(file)
    with file.open() as stream:
        texts = read_text(stream, name, file.encoding)
        head = _filled("", texts, 1000)
        if opening := _OPENING.match(head):
            entries = _array(head, opening.end(), texts, decoder, name)
            if head.startswith("[", opening.end()):
                yield from read_table(starmap(_row, entries), name, layout, progress)
            else:
                yield from (_record(entry, where) for entry, _, where in entries)
            return
    for number, line in enumerate(file.lines(), start=1):
        if line.strip():
            where = f"line {number:,} of {name}"
            with _explained(where):
                yield _record(_shallow(decoder.decode(line), line, where), where)


def _array(
    text: str, at: int, more: Iterator[str], decoder: json.JSONDecoder, name: str
) -> Iterator[tuple[object, int, str]]:
    """Each entry, with its line and its place in words.

    `text` reaches further past `at` than a record may, so a fault in it is the file's own.
    """
    line, has_more = 1 + text.count("\n", 0, at), True
    while True:
        if has_more and len(text) - at <= _AHEAD:
            text, at = _filled(text[at:], more, _AHEAD + _AHEAD // 4), 0
            has_more = len(text) > _AHEAD
        where = f"the entry at line {line:,} of {name}"
        with _explained(where):
            try:
                row, end = decoder.raw_decode(text, at)
            except json.JSONDecodeError as error:
                if has_more and (error.pos > at + MAX_RECORD_BYTES or "Unterminated" in error.msg):
                    raise too_large(where) from error
                raise
            if not (after := _AFTER_RECORD.match(text, end)):
                raise ValueError("neither a comma nor the array's end follows it")
            yield _shallow(row, text[at:end], where), line, where
        if after["end"]:
            return
        line, at = line + text.count("\n", at, after.end()), after.end()


def _filled(text: str, more: Iterator[str], size: int) -> str:
    while len(text) < size and (piece := next(more, None)) is not None:
        text += piece
    return text


def _record(entry: object, where: str) -> Record:
    with _explained(where):
        if not isinstance(entry, dict):
            raise ValueError("it is not an object")
    return dataset_record(entry, where)


def _row(entry: object, line: int, where: str) -> Row:
    with _explained(where):
        if not (isinstance(entry, list) and all(isinstance(cell, str | None) for cell in entry)):
            raise ValueError("it is not a list of texts")
    return Row(line, [cell or "" for cell in entry])


@contextmanager
def _explained(where: str) -> Iterator[None]:
    try:
        yield
    except RecursionError as error:
        raise too_deep(where) from error
    except ValueError as error:
        raise EdwardError(
            f"{where} is not a JSON record: {getattr(error, 'msg', error)}.\nGive objects such as "
            '{"translation": {"de": "…", "en": "…"}}, one a line or in one array.'
        ) from error


def _object(items: list[tuple[str, object]]) -> dict[str, object]:
    if len(mapping := dict(items)) < len(items):
        raise ValueError("it has a key twice")
    return mapping


def _shallow(entry: object, text: str, where: str) -> object:
    if text.count("{") + text.count("[") > MAX_DEPTH:
        brackets = re.findall(r"[][{}]", _STRING.sub("", text))
        if max(accumulate(1 if b in "[{" else -1 for b in brackets), default=0) > MAX_DEPTH:
            raise too_deep(where)
    return entry
