"""Arguments that take several names or paths."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from edward_runtime.errors import EdwardError

Locations = str | Path | Sequence[str | Path] | None


def listed(names: str | Iterable[str]) -> list[str]:
    """One string is one name, not a list of letters."""
    return [names] if isinstance(names, str) else list(names)


def locations(given: Locations) -> list[str | Path]:
    """Each once."""
    paths = [given] if isinstance(given, str | Path) else list(dict.fromkeys(given or ()))
    refuse_empty_names(*paths)
    return paths


def refuse_empty_names(*paths: str | Path | None) -> None:
    """Python would take one for the current folder."""
    if "" in paths:
        raise EdwardError("a path has an empty name.\nIs a shell variable unset?")
