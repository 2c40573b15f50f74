"""Where a command may write JSON Lines."""

from collections.abc import Container, Iterable
from pathlib import Path

from edward_runtime.errors import EdwardError

SUFFIXES = (".jsonl", ".ndjson")


def check_json_lines(
    out: Path, keyword: str, in_use: Iterable[Path], suffixes: Container[str] = (*SUFFIXES, ".json")
) -> None:
    """Refuse the name of another format, and a file that the command has another use for."""
    for other in in_use:
        if out.samefile(other) if out.exists() and other.exists() else _is_same_name(out, other):
            raise EdwardError(f"this command already uses {out}.\nChoose another `{keyword}`.")
    if out.is_dir() or not (out.suffix.lower() in suffixes or is_device(out)):
        raise EdwardError(f"{out} would hold JSON Lines.\nName a file that ends in .jsonl.")


def is_device(out: Path) -> bool:
    return out.exists() and not (out.is_file() or out.is_dir())


def _is_same_name(one: Path, other: Path) -> bool:
    return one.resolve() == other.resolve()
