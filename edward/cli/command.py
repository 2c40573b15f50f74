"""What every command shares: its outcome, and the kinds of argument."""

import argparse
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

BAD_INPUT, MISSED_GATE = 2, 3


@dataclass(frozen=True)
class Outcome:
    document: object
    """What --json prints."""
    text: str
    """What is printed otherwise."""
    status: int = 0


def positive(text: str) -> int:
    if not (text.strip().isdecimal() and 0 < int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above zero")
    return int(text)


def listing(item: Callable[[str], object] = str) -> dict[str, Any]:
    """Options for a flag that takes a list, by commas or by being repeated."""

    def items(text: str) -> list[object]:
        return [item(part.strip()) for part in text.split(",")]

    return {"type": items, "action": "extend", "default": []}


def add_model(parser: argparse.ArgumentParser, metavar: str, what: str) -> None:
    default = "the newest checkpoint under ./runs, else the starter"
    parser.add_argument("model", nargs="?", metavar=metavar, help=f"{what} (default: {default})")


def add_beam(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--beam", type=positive, default=1, metavar="N", help="beam size (default: 1, greedy)"
    )


def add_device(parser: argparse.ArgumentParser) -> None:
    where = "where PyTorch runs a checkpoint: auto (default), cpu, cuda or mps"
    parser.add_argument("--device", default="auto", help=where)
