"""From rows of cells to records: what text tables and spreadsheets share."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from edward.data.read.columns import column_language, role
from edward.data.read.formats.record import Record
from edward.data.read.languages import matching
from edward.data.read.layout import Layout
from edward.progress import Progress
from edward_runtime.errors import EdwardError

HEAD_ROWS = 200
"""The rows from which a table's shape is worked out."""
_MOST_TITLE_ROWS = 30
_MOST_FULL_TITLE_ROWS = 5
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
        if header is None or _supersedes(meanings, named, index == header + 1):
            header, named = index, meanings
    return header


def _is_data(meanings: dict[int, str], above: Sequence[Row], layout: Layout) -> bool:
    """Below many rows like it, "es, it" is a pair of words; below any, if --columns differs."""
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
        header = [""] * usual_width(head)
    else:
        header = head[index].cells
        if index:
            progress.note(f"{name}: the header is in row {head[index].number}; above is a title.")
        head = head[index + 1 :]
    labels = _labels(header)
    last = max((at for at, cell in enumerate(header) if _meaning(cell)), default=len(header) - 1)
    for row in chain(head, rows):
        if not is_grid and len(row.cells) > len(header) and any(row.cells[last + 1 :]):
            raise EdwardError(
                f"line {row.number:,} of {name} has {len(row.cells)} cells, but the table has "
                f"{len(header)} columns.\nPut double quotes around a text that holds the "
                "separator, or name another separator with --separator."
            )
        if row.cells != header:  # Joined files repeat it.
            yield {label: _cell(row, at) for at, label in enumerate(labels)}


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
