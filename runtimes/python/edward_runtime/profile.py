"""Measures real translations, in a process of its own: a job on stdin, a profile on stdout."""

import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import cycle, islice
from pathlib import Path
from time import perf_counter

import msgspec
import numpy as np

from edward_runtime.backend import Backend, Decoding, Floats, Ids
from edward_runtime.bundle import Bundle
from edward_runtime.errors import EdwardError
from edward_runtime.search import Search
from edward_runtime.translator import Translator, load_rules, load_search

_WARM_UP_CALLS = 10
_LEAST_SECONDS = 1.0


class Job(msgspec.Struct, frozen=True):
    bundle: str
    sentences: list[str]
    direction: str
    threads: int
    batch_size: int


class Latency(msgspec.Struct, frozen=True):
    p50: float
    p90: float


class Profile(msgspec.Struct, frozen=True, kw_only=True):
    engine: str
    load_ms: float
    """Checking the files, importing the engine and opening the graphs."""
    first_token_ms: float
    latency_ms: Latency
    """Of one call, from text to text."""
    tokens_per_second: float
    """Tokens written, each sentence's end token included."""
    peak_rss_bytes: int


@dataclass
class _Stopwatch:
    """A backend that passes everything on, and notes the steps."""

    backend: Backend
    name: str
    tokens: int = 0
    first_step: float | None = None

    def encode(self, source_bs: Ids, length_b: Ids, direction: int) -> Decoding:
        return _Watched(self, self.backend.encode(source_bs, length_b, direction))


@dataclass
class _Watched:
    watch: _Stopwatch
    decoding: Decoding

    def step(self, token_b: Ids) -> Floats:
        logits_bv = self.decoding.step(token_b)
        self.watch.tokens += len(token_b)
        self.watch.first_step = self.watch.first_step or perf_counter()
        return logits_bv

    def select(self, rows: Ids) -> None:
        self.decoding.select(rows)


def measure(job: Job, load: Callable[[Bundle, int], Search]) -> Profile:
    began = perf_counter()
    bundle = Bundle.open(job.bundle)
    search, rules = load(bundle, job.threads), load_rules(bundle)
    load_seconds = perf_counter() - began

    watch = _Stopwatch(search.backend, search.backend.name)
    watched = replace(search, backend=watch)
    translator = Translator(watched, bundle.manifest.directions, rules)
    endless, size = cycle(job.sentences), job.batch_size  # So that the last call is full too.
    calls = [list(islice(endless, size)) for _ in range(0, len(job.sentences), size)]
    for call in calls[:_WARM_UP_CALLS]:
        translator.translate_batch(call, job.direction)
    if not watch.tokens:
        raise EdwardError("the first sentences have no words to translate.\nGive other --input.")

    watch.tokens = 0
    latencies: list[float] = []
    first_tokens: list[float] = []
    while sum(latencies) < _LEAST_SECONDS:
        for call in calls:
            watch.first_step, began = None, perf_counter()
            translator.translate_batch(call, job.direction)
            latencies.append(perf_counter() - began)
            if watch.first_step:
                first_tokens.append(watch.first_step - began)
    return Profile(
        engine=watch.name,
        load_ms=1000 * load_seconds,
        first_token_ms=1000 * float(np.median(first_tokens)),
        latency_ms=Latency(*(1000 * np.percentile(latencies, [50, 90])).tolist()),
        tokens_per_second=watch.tokens / sum(latencies),
        peak_rss_bytes=_peak_rss(),
    )


def _peak_rss() -> int:
    # On Linux, getrusage would report the peak of the process that started this one.
    if (status := Path("/proc/self/status")).exists():
        return 1024 * int(status.read_text().partition("VmHWM:")[2].split()[0])
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def serve(load: Callable[[Bundle, int], Search]) -> None:
    try:
        profile = measure(msgspec.json.decode(sys.stdin.buffer.read(), type=Job), load)
    except EdwardError as error:
        raise SystemExit(str(error)) from error
    sys.stdout.buffer.write(msgspec.json.encode(profile))


if __name__ == "__main__":
    serve(load_search)
