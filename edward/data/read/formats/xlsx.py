"""Excel workbooks. openpyxl streams the rows, but keeps the table of shared strings in memory."""

import zipfile
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime, time
from itertools import islice
from typing import IO, Any

from openpyxl import load_workbook
from openpyxl.utils.escape import unescape

from edward.data.read.files import File, open_member
from edward.data.read.formats.markup import read_elements
from edward.data.read.formats.record import Record
from edward.data.read.formats.table import HEAD_ROWS, Row, filled_rows, find_header, read_table
from edward.data.read.layout import Layout
from edward.progress import Progress
from edward_runtime.errors import EdwardError


def read(file: File, layout: Layout, progress: Progress) -> Iterator[Record]:
    with file.open() as stream:
        try:
            _check_parts(stream, file)
            with closing(load_workbook(stream, read_only=True, data_only=True)) as workbook:
                for sheet in _sheets_to_read(workbook.worksheets, file, layout, progress):
                    name = f"{file}, sheet {sheet.title!r}"
                    yield from read_table(_rows(sheet), name, layout, progress, is_grid=True)
        # openpyxl has no error of its own for a damaged workbook.
        except (zipfile.BadZipFile, LookupError, ValueError, TypeError, SyntaxError) as error:
            raise EdwardError(
                f"{file} is not a readable workbook: {error}.\n"
                "Save it again as .xlsx, without a password."
            ) from error


def _check_parts(stream: IO[bytes], file: File) -> None:
    """Hold the workbook's XML to our limits before openpyxl, which has none, sees it."""
    with zipfile.ZipFile(stream) as archive:
        for name in archive.namelist():
            if name.lower().endswith((".xml", ".rels")):
                with open_member(archive, name) as part:
                    deque(read_elements(part, f"{file}/{name}", {"si", "row"}), maxlen=0)


def _sheets_to_read(sheets: list[Any], file: File, layout: Layout, progress: Progress) -> list[Any]:
    """The visible ones that have a header or, if none has, the only one that has cells."""
    heads = {sheet: list(islice(filled_rows(_rows(sheet)), HEAD_ROWS)) for sheet in sheets}
    visible = [sheet for sheet in sheets if heads[sheet] and sheet.sheet_state == "visible"]
    chosen = [sheet for sheet in visible if find_header(heads[sheet], layout) is not None]
    if not chosen and len(visible) > 1:
        raise EdwardError(
            f"{file} has several sheets, and none has a header that names two languages.\n"
            "Add one such as de, en, or name them, as in `columns=['de=NAME', 'en=NAME']`."
        )
    chosen = chosen or visible
    if others := [repr(sheet.title) for sheet in sheets if heads[sheet] and sheet not in chosen]:
        progress.note(f"{file}: leaving out sheet {', '.join(others)}: hidden, or has no header.")
    return chosen


def _rows(sheet: Any) -> Iterator[Row]:
    sheet.reset_dimensions()  # Some programs state too few rows.
    for number, cells in enumerate(sheet.iter_rows(), start=1):
        yield Row(number, ["" if cell.data_type == "e" else _text(cell.value) for cell in cells])


def _text(value: object) -> str:
    match value:
        case None:
            return ""
        case str():
            return unescape(value)
        case bool():
            return str(value).upper()
        case float():
            return f"{value:.15g}"
        case datetime() if value.time() == time():
            return value.date().isoformat()
    return str(value)
