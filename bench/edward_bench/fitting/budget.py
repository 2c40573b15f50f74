"""The limits that a bundle must keep to."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal

from edward_runtime.errors import EdwardError

_BYTES = {"": 1, "B": 1, "kB": 10**3, "MB": 10**6, "GB": 10**9}
_BYTES |= {"KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
_MILLISECONDS = {"": 1, "ms": 1, "s": 1000}
_AMOUNT = re.compile(r"\s*([0-9]{1,15}(?:\.[0-9]{0,15})?|\.[0-9]{1,15})\s*([a-zA-Z]*)\s*")

Amount = float | str | None


@dataclass(frozen=True)
class Costs:
    """What a bundle takes, or may take. None is unknown, or no limit."""

    bytes: int | None = None
    """Of the whole bundle."""
    peak_rss_bytes: int | None = None
    latency_ms: float | None = None
    """The p90 of a sentence, in the slowest direction."""

    def strain(self, budget: "Costs") -> float:
        """The largest share of a limit that is taken. At most 1 fits."""
        return max((cost / limit for cost, limit, _ in self._limited(budget)), default=0.0)

    def excesses(self, budget: "Costs") -> list[str]:
        return [
            f"{_show(name, cost)}, {cost / limit - 1:.1%} above {_show(name, limit)}"
            for cost, limit, name in self._limited(budget)
            if cost > limit
        ]

    def __str__(self) -> str:
        return ", ".join(_show(name, value) for name, value in vars(self).items() if value)

    def _limited(self, budget: "Costs") -> Iterator[tuple[float, float, str]]:
        for name, limit in vars(budget).items():
            if limit and (cost := getattr(self, name)) is not None:
                yield cost, limit, name


def read_budget(size: Amount, memory: Amount, latency: Amount) -> Costs:
    """Each as text such as 4MB or 40ms, or as a number of bytes or milliseconds."""
    if (size, memory, latency) == (None, None, None):
        raise EdwardError(
            "there is no budget to fit.\nGive `max_size='4MB'`, `max_memory='80MB'` or "
            "`max_latency='40ms'`, or several."
        )
    return Costs(
        None if size is None else int(_amount(size, _BYTES, "max_size", "4MB", 1)),
        None if memory is None else int(_amount(memory, _BYTES, "max_memory", "80MB", 1)),
        None if latency is None else _amount(latency, _MILLISECONDS, "max_latency", "40ms", 0),
    )


def _amount(
    given: float | str, units: Mapping[str, int], keyword: str, like: str, least: int
) -> float:
    factors = {unit.lower(): factor for unit, factor in units.items()}
    match = _AMOUNT.fullmatch(given if isinstance(given, str) else f"{given:f}")
    # In decimal, or 4.1MB would come to a byte less.
    amount = float(Decimal(match[1]) * factors.get(match[2].lower(), 0)) if match else 0
    if not amount or amount < least:
        raise EdwardError(
            f"`{keyword}` cannot be {given!r}.\nGive an amount above zero, such as {like}; "
            f"the units are {', '.join(filter(None, units))}."
        )
    return amount


def _show(name: str, value: float) -> str:
    if name == "latency_ms":
        return f"{value:,.4g} ms" if value < 1000 else f"{value:,.0f} ms"
    size = f"{value / 1e6:,.2f} MB" if value >= 1e5 else f"{value:,.0f} bytes"
    return size if name == "bytes" else f"{size} of memory"
