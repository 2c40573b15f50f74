"""From rows of cells to records: what text tables and spreadsheets share."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from edward.data.read.columns import column_language, role
from edward.data.read.formats.record import Record
from edward.data.read.languages import matching
from edward.data.read.layout import Layout
from edward.progress import Progress
from edward_runtime.directions import base_language
from edward_runtime.errors import EdwardError

HEAD_ROWS = 200
"""The rows from which a table's shape is worked out."""
_MOST_TITLE_ROWS = 30
_MOST_FULL_TITLE_ROWS = 5
_LABEL = re.compile(r"(?=.{1,60}$)\S+(?: \S+){0,3}(?<![.!?])")
_SIDES = ("side 0", "side 1")


class Row(NamedTuple):
    number: int
    cells: list[str]


def filled_rows(rows: Iterable[Row]) -> Iterator[Row]:
    for number, cells in rows:
        if any(stripped := [cell.strip() for cell in cells]):
            yield Row(number, stripped)


def find_header(head: Sequence[Row], layout: Layout) -> int | None:
    """The index of the row that names two languages or sides, or the user's columns."""
    wanted = {name for name in layout.named_columns if not name.isdecimal()}
    header, named = None, dict[int, str]()
    for index, (_, cells) in enumerate(head[: _MOST_TITLE_ROWS + 1]):
        if wanted and wanted <= {label.casefold() for label in _labels(cells)}:
            return index
        meanings = {at: meaning for at, cell in enumerate(cells) if (meaning := _meaning(cell))}
        if len(set(meanings.values())) < 2 or _is_data(meanings, head[:index], layout):
            continue
        # Row after row may name its pair's languages, beside the texts.
        recurs = sum(sum(_cell(row, at) == cells[at] for at in meanings) > 1 for row in head) > 1
        is_pair = recurs and sum(row.cells == cells for row in head) == 1
        if header is None or (not is_pair and _supersedes(meanings, named, index == header + 1)):
            header, named = index, meanings
    return header


def _is_data(meanings: dict[int, str], above: Sequence[Row], layout: Layout) -> bool:
    """Below many rows like it, "es, it" is a pair of words; below any, if `columns` differs."""
    alike = sum(all(_cell(row, at) for at in meanings) for row in above)
    given = [column.partition("=")[0] for column in layout.columns]
    expected = any(side in _SIDES or matching(side, given) for side in meanings.values())
    return alike > (_MOST_FULL_TITLE_ROWS if expected or not given else 0)


def _supersedes(later: dict[int, str], earlier: dict[int, str], is_next: bool) -> bool:
    """Whether the earlier row was only a title that names the languages, or "Source, Target"."""
    if later.keys() == earlier.keys():
        return is_next and {*earlier.values()} == {*_SIDES} and not {*later.values()} & {*_SIDES}
    has_moved = not (later.keys() <= earlier.keys() or earlier.keys() <= later.keys())
    return has_moved and any({*later.values()} >= both for both in ({*earlier.values()}, {*_SIDES}))


def usual_width(rows: Sequence[Row]) -> int:
    widths = Counter(len(row.cells) for row in rows)
    return max(widths, key=lambda width: (width > 1, widths[width], -width), default=0)


def read_table(
    rows: Iterable[Row], name: str, layout: Layout, progress: Progress, *, is_grid: bool = False
) -> Iterator[Record]:
    """Records by the header's labels or, if there is none, by the columns' numbers.

    Outside a grid a stray separator shifts cells, so a row that is too long is refused.
    """
    rows = filled_rows(rows)
    head = list(islice(rows, HEAD_ROWS))
    index = find_header(head, layout)
    if index is None:
        header, titles = [""] * usual_width(head), []
    else:
        header, titles = head[index].cells, [row.cells for row in head[:index]]
        if index:
            progress.note(f"{name}: the header is in row {head[index].number}; above is a title.")
        head = head[index + 1 :]
    labels, first = _labels(header), header
    for row in chain(head, rows):
        if row.cells == header or row.cells in titles:  # Joined files repeat them.
            continue
        if index is not None and _is_next_header(row, header, layout, name):
            header = row.cells
            labels = _labels([_as_first_spelt(cell, first) for cell in header])
        elif not is_grid and len(row.cells) > len(header) and any(row.cells[_texts_end(header) :]):
            raise EdwardError(
                f"line {row.number:,} of {name} has {len(row.cells)} cells, but the table has "
                f"{len(header)} columns.\nPut double quotes around a text that holds the "
                "separator, or name another separator with `separator`."
            )
        else:
            yield {label: _cell(row, at) for at, label in enumerate(labels)}


def _is_next_header(row: Row, header: Sequence[str], layout: Layout, name: str) -> bool:
    """That of a file which was appended, and may spell or order the same columns otherwise."""
    labels = [cell for cell in row.cells if _LABEL.fullmatch(cell)]
    if len(labels) < 2:
        return False
    earlier = {_column(cell) for cell in header if cell}
    under_texts = (own for own, cell in zip(row.cells, header, strict=False) if _meaning(cell))
    # A pair may have its languages' names beside it, but not in place of its texts.
    if len(earlier & {*map(_column, labels)}) > 1:
        return any(_column(cell) in earlier for cell in [*under_texts] or labels)
    repeats = any(a == b and column_language(a) for a, b in zip(row.cells, header, strict=False))
    if repeats and not layout.columns and len(set(map(column_language, labels)) - {None}) > 1:
        raise EdwardError(
            f"line {row.number:,} of {name} looks like the header of a table with other "
            "languages.\nKeep each table in a file of its own. If it is a pair, name the `columns`."
        )
    return False


def _column(label: str) -> str:
    """What a label stands for, however it is spelt."""
    return base_language(_meaning(label) or "") or label.casefold()


def _as_first_spelt(label: str, first: Sequence[str]) -> str:
    alike = [cell for cell in first if _column(cell) == _column(label)]
    return alike[0] if len(alike) == 1 else label


def _texts_end(header: Sequence[str]) -> int:
    return max((at for at, cell in enumerate(header, 1) if _meaning(cell)), default=len(header))


def _meaning(cell: str) -> str | None:
    if cell.casefold() == "to:":  # A title's "From: German, To: English" names no Tongan.
        return None
    side = role(cell)
    return column_language(cell) if side is None else _SIDES[side]


def _cell(row: Row, at: int) -> str:
    return row.cells[at] if at < len(row.cells) else ""


def _labels(header: Sequence[str]) -> list[str]:
    labels: dict[str, None] = {}
    for number, cell in enumerate(header, start=1):
        labels[f"{cell}#{number}" if cell in labels else cell or str(number)] = None
    return list(labels)
