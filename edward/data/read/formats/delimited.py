"""TSV, CSV and their kin."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

from edward.data.read.files import File
from edward.data.read.formats.record import MAX_RECORD_BYTES, Record, too_large
from edward.data.read.formats.table import (
    HEAD_ROWS,
    Row,
    filled_rows,
    find_header,
    read_table,
    usual_width,
)
from edward.data.read.layout import Layout
from edward.progress import Progress
from edward_runtime.errors import EdwardError

_SEPARATORS = ("\t", "|||", ";", ",", "|")
_WRAPPED = re.compile(r'"(?:[^"]|"")*+"')


def read(file: File, layout: Layout, progress: Progress) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    separator = layout.separator or _find_separator(file, layout)
    if len(separator) > 1 or layout.quotes == "text":
        quoted = False
    else:
        quoted = layout.quotes == "csv" or separator in ",;" or _is_quoted(file, separator)
    lines = file.lines()
    rows = _quoted_rows(lines, separator, file) if quoted else _plain_rows(lines, separator)
    return read_table(rows, str(file), layout, progress)


def _find_separator(file: File, layout: Layout) -> str:
    """The one that gives a header; failing that, the one that gives even rows."""
    lines = list(islice((line[:20_000] for line in file.lines() if line.strip()), HEAD_ROWS))
    heads = {separator: _head(lines, separator, file) for separator in _SEPARATORS}
    headers = {s: at for s, head in heads.items() if (at := find_header(head, layout)) is not None}
    # A title such as "German, English" looks like a header, but no table follows it.
    evenness = {s: _evenness(head[headers.get(s, 0) :]) for s, head in heads.items()}
    fits = [separator for separator in _SEPARATORS if evenness[separator] >= 0.8]
    if with_header := [s for s in headers if s in fits or not fits]:
        return max(with_header, key=evenness.__getitem__)
    # Sentences hold commas and semicolons too, but not tabs or three bars.
    if len(fits) == 1 or (fits and fits[0] in ("\t", "|||")):
        return fits[0]
    if not lines or (file.name.suffix.lower() != ".csv" and any("\t" in line for line in lines)):
        return "\t"
    cause = f"{' and '.join(map(repr, fits))} both fit" if fits else "none gives even rows"
    raise EdwardError(
        f"cannot tell which separator {file} uses: it has no header that names two languages, "
        f"and {cause}.\nAdd a header such as de,en, or give `separator` and `columns`."
    )


def _head(lines: list[str], separator: str, file: File) -> list[Row]:
    if len(separator) == 1:
        with suppress(EdwardError):
            rows = _quoted_rows(lines, separator, file, strict=False)
            quoted = list(filled_rows(rows))
            if separator in ",;" or _evenness(quoted) == 1:
                return quoted
    plain = filled_rows(_plain_rows(lines, separator))
    return [Row(number, [cell.strip('"') for cell in cells]) for number, cells in plain]


def _evenness(rows: list[Row]) -> float:
    """The share of rows that have the usual number of cells, which must be two or more."""
    width = usual_width(rows)
    return sum(len(row.cells) == width for row in rows) / len(rows) if width > 1 else 0.0


def _is_quoted(file: File, separator: str) -> bool:
    """Spreadsheets quote a TSV as they do a CSV, while in published corpora quotes are text."""
    wrapped, bare, doubled, uneven, width = None, False, False, False, 0
    for number, cells in filled_rows(_plain_rows(file.lines(), separator)):
        quoting = [cell for cell in cells if '"' in cell]
        if not width and len(cells) > 1:
            width = len(cells)
            doubled |= len(quoting) == width and all(map(_WRAPPED.fullmatch, cells))
        uneven |= bool(quoting) and len(cells) != width
        for cell in quoting:
            if _WRAPPED.fullmatch(cell):
                wrapped = wrapped or number
                doubled |= '""' in cell
            else:
                bare = True
    if bare:  # Text, unless these are the halves of cells that hold a line break or a separator.
        return uneven and _quotes_even_it_out(file, separator)
    if wrapped and not doubled:
        raise EdwardError(
            f"line {wrapped:,} of {file} has a cell in double quotes, which may be part of its "
            "text or not.\nKeep them with `quotes='text'`, or remove them with `quotes='csv'`."
        )
    return doubled


def _quotes_even_it_out(file: File, separator: str) -> bool:
    with suppress(EdwardError):
        rows = filled_rows(_quoted_rows(file.lines(), separator, file))
        return len({len(row.cells) for row in rows} - {1}) == 1
    return False


def _plain_rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    return (Row(number, line.split(separator)) for number, line in enumerate(lines, start=1))


def _quoted_rows(
    lines: Iterable[str], separator: str, file: File, strict: bool = True
) -> Iterator[Row]:
    start, size = 1, 0

    def bounded() -> Iterator[str]:
        nonlocal size
        for line in lines:
            size += len(line) + 1
            if size > MAX_RECORD_BYTES + 1:
                raise too_large(f"the row at line {start:,} of {file}")
            yield line + "\n"

    reader = csv.reader(bounded(), delimiter=separator, skipinitialspace=True, strict=strict)
    try:
        for cells in reader:
            yield Row(start, cells)
            start, size = reader.line_num + 1, 0
    except csv.Error as error:
        raise EdwardError(
            f"the row at line {start:,} of {file} is not valid CSV: {str(error).split(' - ')[0]}."
            "\nClose its quotes and double those inside a text. If all quotes in the file are "
            "part of the text, give `quotes='text'`."
        ) from error
