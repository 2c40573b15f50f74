"""The patterns and tables of runtimes/rules, which the C++ runtime reads too."""

import tomllib
from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import regex

Match = regex.Match[str]

_PACKAGE = Path(__file__).parents[1]
# A wheel carries the rules in the package; a checkout has them beside it.
RULES = _PACKAGE / "rules" if (_PACKAGE / "rules").is_dir() else _PACKAGE.parents[1] / "rules"
_PIECE = regex.compile(r"\{([A-Z_]{3,})\}")


@cache
def read_rules(name: str) -> dict[str, Any]:
    return tomllib.loads((RULES / f"{name}.toml").read_text("utf-8"))


@cache
def table(name: str) -> dict[str, str]:
    return dict(word.split("=") for word in read_rules("tables")[name].split())


@cache
def word_set(name: str) -> frozenset[str]:
    return frozenset(read_rules("tables")[name].split())


def any_of(words: Iterable[str]) -> str:
    """A piece that matches one of `words`."""
    return f"(?:{'|'.join(map(regex.escape, words)) or '(?!)'})"


class Pattern:
    """One of patterns.toml, with `pieces` for those that it leaves open. Compiled at first use."""

    def __init__(self, name: str, pieces: Mapping[str, str] | None = None) -> None:
        self._name, self._pieces = name, pieces or {}

    @cached_property
    def re(self) -> regex.Pattern[str]:
        return regex.compile(self._source(self._name), regex.VERBOSE)

    def run_start(self, text: str, low: int, end: int) -> int:
        """For a class: where the run of its characters that ends at `end` begins."""
        while end > low and self.re.match(text[end - 1]):
            end -= 1
        return end

    def last_in(self, text: str, low: int, end: int) -> int | None:
        """For a class: the place of its last character."""
        return next((at for at in range(end - 1, low - 1, -1) if self.re.match(text[at])), None)

    def _source(self, name: str) -> str:
        source = self._pieces[name] if name in self._pieces else read_rules("patterns")[name]
        return _PIECE.sub(lambda piece: self._source(piece[1]), source)
