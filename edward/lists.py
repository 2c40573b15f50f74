"""Arguments that take several names."""

from collections.abc import Iterable


def listed(names: str | Iterable[str]) -> list[str]:
    """One string is one name, not a list of letters."""
    return [names] if isinstance(names, str) else list(names)
