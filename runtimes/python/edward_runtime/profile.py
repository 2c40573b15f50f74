"""Measures real translations, as one contestant of `turns.alternate` in a process of its own."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from functools import partial
from time import perf_counter

import msgspec
import numpy as np

from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_search
from edward_runtime.errors import Cancelled
from edward_runtime.search.search import Search, Sentences
from edward_runtime.translator import Translator
from edward_runtime.turns import Record, take_turns

Load = Callable[[Bundle, int], Search]


class Job(msgspec.Struct, frozen=True):
    bundle: str
    sentences: list[str]
    direction: str
    threads: int
    batch_size: int
    beam: int = 1
    raw: bool = False
    seconds: float = 1.0
    """The least time to measure for."""
    length: int | None = None
    """Stop each translation at this many tokens; for random weights, which never end one."""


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


def summarise(record: Record) -> Profile:
    latencies = [1000 * call.seconds for call in record.calls]
    return Profile(
        engine=record.latest.engine,
        load_ms=1000 * record.latest.load_seconds,
        first_token_ms=1000 * float(np.median([call.seconds for call in record.first_tokens])),
        latency_ms=Latency(*np.percentile(latencies, [50, 90]).tolist()),
        tokens_per_second=record.tokens / record.seconds,
        peak_rss_bytes=record.latest.peak_rss_bytes,
    )


@dataclass
class _Notes:
    until_first_token: bool = False
    first_token: float | None = None
    lengths: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class _Watched(Search):
    """Notes what the search writes. Its steps are left alone, and cost what they do in an app."""

    notes: _Notes = field(default_factory=_Notes)
    length: int | None = None

    def length_cap(self, source: Sequence[int]) -> int:
        return self.length or super().length_cap(source)

    def run(self, sources: Sentences, direction: int, beam: int = 1) -> list[list[int]]:
        if self.notes.until_first_token:
            next(self.greedy(sources, direction), None)
            self.notes.first_token = perf_counter()
            raise Cancelled
        outputs = super().run(sources, direction, beam)
        for source, output in zip(sources, outputs, strict=True):
            self.notes.lengths.append(min(len(output) + 1, self.length_cap(source)))
        return outputs


class _Translating:
    """A bundle as a contestant to be timed."""

    def __init__(self, job: Job, load: Load) -> None:
        bundle = Bundle.open(job.bundle)
        search = load(bundle, job.threads)
        parts = {each.name: getattr(search, each.name) for each in fields(search)}
        watched = _Watched(**parts, length=job.length)
        translator = Translator.of(bundle, watched)
        self.name, self._notes = search.backend.name, watched.notes
        self._run = partial(
            translator.translate_batch, direction=job.direction, beam=job.beam, raw=job.raw
        )

    def translate(self, sentences: list[str]) -> tuple[list[str], list[int]]:
        self._notes.until_first_token, self._notes.lengths = False, []
        return self._run(sentences), self._notes.lengths

    def first_token(self, sentences: list[str]) -> float | None:
        self._notes.until_first_token, self._notes.first_token = True, None
        with suppress(Cancelled):
            self._run(sentences)
        return self._notes.first_token


def serve(load: Load) -> None:
    take_turns(Job, partial(_Translating, load=load))


if __name__ == "__main__":
    serve(load_search)
