"""Timing engines in turns, so that whatever else the machine does befalls them all alike.

Other engines' processes import this too, and so it brings in nothing that would weigh on them.
"""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path
from time import perf_counter, process_time
from typing import Protocol, TypeVar

import msgspec

from edward_runtime.errors import EdwardError

T = TypeVar("T")

_WARM_UP_CALLS = 10
_FIRST_TOKEN_CALLS = 32
_WARM_UP_SECONDS = 1.0
# Long enough for an engine to have the caches to itself, and short against a machine's moods.
_TURN_SECONDS = 0.3


class Timeable(Protocol):
    @property
    def name(self) -> str: ...

    def translate(self, sentences: list[str]) -> tuple[list[str], list[int]]:
        """The translations, and the length of all that was written, end tokens included."""

    def first_token(self, sentences: list[str]) -> float | None:
        """Begin to translate, and give `perf_counter` at the first token, if there is one."""


class Turn(msgspec.Struct, frozen=True):
    calls: list[list[str]]
    until_first_token: bool = False


class Call(msgspec.Struct, frozen=True):
    seconds: float
    cpu_seconds: float
    translations: list[str] = []
    lengths: list[int] = []


class Timed(msgspec.Struct, frozen=True):
    calls: list[Call]
    engine: str
    load_seconds: float
    peak_rss_bytes: int


Contestant = Callable[[Turn], Timed]


class Stopwatch:
    """An engine in this process, as a contestant."""

    def __init__(self, load: Callable[[], Timeable]) -> None:
        began = perf_counter()
        self._engine = load()
        self._load_seconds = perf_counter() - began

    def __call__(self, turn: Turn) -> Timed:
        timed = map(self._begin if turn.until_first_token else self._translate, turn.calls)
        return Timed(list(filter(None, timed)), self._engine.name, self._load_seconds, _peak_rss())

    def _translate(self, sentences: list[str]) -> Call:
        began, cpu_began = perf_counter(), process_time()
        written = self._engine.translate(sentences)
        return Call(perf_counter() - began, process_time() - cpu_began, *written)

    def _begin(self, sentences: list[str]) -> Call | None:
        began, cpu_began = perf_counter(), process_time()
        reached = self._engine.first_token(sentences)
        return None if reached is None else Call(reached - began, process_time() - cpu_began)


@dataclass
class Record:
    """All that one contestant did after its warm-up."""

    latest: Timed
    calls: list[Call] = field(default_factory=list)
    first_tokens: list[Call] = field(default_factory=list)

    @property
    def seconds(self) -> float:
        return sum(call.seconds for call in self.calls)

    @property
    def cpu_seconds(self) -> float:
        return sum(call.cpu_seconds for call in self.calls)

    @property
    def tokens(self) -> int:
        return sum(sum(call.lengths) for call in self.calls)


def alternate(
    contestants: Sequence[Contestant], sentences: Sequence[str], batch_size: int, seconds: float
) -> list[Record]:
    """All make the same calls: every sentence, over and over until each has run for `seconds`."""
    endless = cycle(sentences)  # So that the last call is full too.
    calls = [list(islice(endless, batch_size)) for _ in range(0, len(sentences), batch_size)]
    warm = [_warm_up(contestant, calls) for contestant in contestants]
    slowest = max(timed.calls[-1].seconds for timed in warm)
    size = min(max(1, round(_TURN_SECONDS / slowest)), 100)
    records = [Record(timed) for timed in warm]
    order = list(zip(contestants, records, strict=True))
    while min(record.seconds for record in records) <= seconds:
        for start in range(0, len(calls), size):
            for contestant, record in order:
                record.latest = contestant(Turn(calls[start : start + size]))
                record.calls += record.latest.calls
            order.reverse()
    for contestant, record in order:
        worded = [call for call, done in zip(calls, record.calls, strict=False) if done.lengths]
        spread = worded[:: len(worded) // _FIRST_TOKEN_CALLS + 1]
        record.first_tokens = contestant(Turn(spread, until_first_token=True)).calls
    return records


def _warm_up(contestant: Contestant, calls: list[list[str]]) -> Timed:
    done: list[Call] = []
    for call in calls[:_WARM_UP_CALLS]:
        timed = contestant(Turn([call]))
        done += timed.calls
        if done[-1].lengths and sum(each.seconds for each in done) > _WARM_UP_SECONDS:
            break
    if not any(each.lengths for each in done):
        raise EdwardError("the first sentences have no words to translate.\nGive other `input`.")
    return timed


def take_turns(schema: type[T], load: Callable[[T], Timeable]) -> None:
    """Be a contestant: read what to load from stdin's first line, and a `Turn` from each other."""
    lines = iter(sys.stdin.buffer)
    entry = msgspec.json.decode(next(lines), type=schema)
    try:
        stopwatch = Stopwatch(lambda: load(entry))
        for line in lines:
            timed = stopwatch(msgspec.json.decode(line, type=Turn))
            sys.stdout.buffer.write(msgspec.json.encode(timed) + b"\n")
            sys.stdout.buffer.flush()
    except EdwardError as error:
        raise SystemExit(str(error)) from error


def _peak_rss() -> int:
    # On Linux, getrusage would report the peak of the process that started this one.
    if (status := Path("/proc/self/status")).exists():
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
