"""Tables as text, which is never wrapped or cut, and in which nothing counts as markup."""

import io
from collections.abc import Iterable, Sequence

from edward.cli.console import printable

_RULE_BELOW_HEADER = "\n".join(["    "] * 2 + [" -  "] + ["    "] * 5)


def table(
    header: Sequence[str],
    rows: Iterable[Sequence[object]],
    text_columns: int = 1,
    *,
    markdown: bool = False,
) -> str:
    """The first `text_columns` are set flush left, and the figures flush right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: object) -> Text:
        text = printable(f"{value:,.2f}" if isinstance(value, float) else str(value)).replace(
            "\n", "\\n"
        )
        return Text(text.replace("|", "\\|") if markdown else text)

    lines = box.MARKDOWN if markdown else box.Box(_RULE_BELOW_HEADER, ascii=True)
    grid = Table(box=lines, show_edge=markdown, padding=(0, 1, 0, int(markdown)), pad_edge=markdown)
    for column, name in enumerate(header):
        grid.add_column(cell(name), justify="left" if column < text_columns else "right")
    for row in rows:
        grid.add_row(*map(cell, row))
    Console(file=(out := io.StringIO()), width=1 << 20, height=1, color_system=None).print(grid)
    return "\n".join(line.rstrip() for line in out.getvalue().split("\n") if line.strip())


def megabytes(size: int) -> str:
    return f"{size / 1e6:.1f} MB"
