"""A command is a dataclass that typer fills in: its fields are its flags, and `run` does its work.

A field has the name of the keyword that it sets in Python. Flags that several commands share are
a base class. `run` imports the work itself, so that `--help` never waits for torch.
"""

import os
import re
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass
from inspect import get_annotations, unwrap
from typing import Any

from typer.core import TyperCommand
from typer.models import OptionInfo

from edward.cli.console import Console
from edward.cli.options import switch
from edward_runtime.errors import EdwardError

BAD_INPUT, MISSED_GATE, INTERRUPTED = 2, 3, 130


@dataclass(frozen=True)
class Outcome:
    document: object
    """What --json prints."""
    text: str
    """What is printed otherwise."""
    status: int = 0


class Flags:
    def __init_subclass__(cls) -> None:
        dataclass(cls, eq=False, repr=False)

    def keywords(self, group: type["Flags"], *without: str) -> dict[str, Any]:
        """Those that were given, of the flags that the class `group` itself declares."""
        declared = (name for name, value in vars(group).items() if isinstance(value, OptionInfo))
        values = {name: getattr(self, name) for name in declared if name not in without}
        return {name: value for name, value in values.items() if value not in (None, [])}


class Command(Flags, ABC):
    """Output"""

    json: bool = switch("--json", "print one JSON document")
    verbose: bool = switch("--verbose", "show dependencies' warnings, and tracebacks")

    @abstractmethod
    def run(self, console: Console) -> Outcome: ...


class Parser(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Left alone, typer keeps only the last value of a repeated flag."""
        *_, given = self.make_parser(ctx).parse_args(list(args))
        for flag, count in Counter[Any](given).items():
            if count > 1 and not (flag.multiple or flag.is_flag or ctx.resilient_parsing):
                ctx.fail(f"{flag.opts[0]} takes one value, but was given {count} times.")
        return super().parse_args(ctx, args)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        """The command's own flags, and then each base class's under its docstring."""
        records: dict[Any, Any] = {p.name: p.get_help_record(ctx) for p in self.params}
        rows = {name: (re.sub(r" <(list\[)?str]?>", "", a), b) for name, (a, b) in records.items()}
        own, *bases = unwrap(self.callback).__mro__  # type: ignore[arg-type]
        for group in (own, *bases):
            if names := [name for name in get_annotations(group) if name in rows]:
                with formatter.section("Arguments and options" if group is own else group.__doc__):
                    formatter.write_dl([rows[name] for name in names])


def refuse_overwriting(output: str | int | None, *inputs: str | int | None) -> None:
    """Files are given by name or by descriptor, and are the same by whatever link."""
    if output is None or not os.path.isfile(output):  # noqa: PTH113
        return
    for source in inputs:
        if source is not None and os.path.exists(source) and os.path.samefile(output, source):  # noqa: PTH110, PTH121
            name = "the input" if source == 0 else source
            raise EdwardError(f"{name} would be both read and written.\nWrite to another file.")
