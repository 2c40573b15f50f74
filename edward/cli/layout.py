"""The flags that settle an ambiguous corpus, which every command that reads one shares."""

import argparse
from typing import TYPE_CHECKING

from edward.cli.command import listing

if TYPE_CHECKING:
    from edward.data.read.layout import Layout


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("where a corpus file is ambiguous").add_argument
    add(
        "--columns",
        **listing(),
        metavar="L,…",
        help="each column's language, as in de,en; or by name or number, as in de=Quelle,en=3",
    )
    add("--separator", type=_separator, metavar="S", help="between cells, such as ';' or tab")
    add("--quotes", choices=["csv", "text"], help="whether quotes wrap cells or belong to them")


def from_arguments(arguments: argparse.Namespace) -> "Layout | None":
    from edward.data.read.layout import Layout

    columns, separator, quotes = tuple(arguments.columns), arguments.separator, arguments.quotes
    given = Layout(columns=columns, separator=separator, quotes=quotes)
    return None if given == Layout() else given


def _separator(text: str) -> str:
    return "\t" if text.lower() in ("tab", "\\t") else text
