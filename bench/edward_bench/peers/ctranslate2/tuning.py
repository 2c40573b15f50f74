"""CTranslate2's best settings. They differ by CPU and by job, so each race tries them anew."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from msgspec import structs

from edward_bench.devices import host
from edward_bench.peers.ctranslate2 import engine
from edward_runtime.errors import EdwardError
from edward_runtime.profile import Job
from edward_runtime.turns import Contestant, Turn

_SINGLE_CALLS, _MOST_IN_A_BATCH, _ROUNDS = 4, 96, 2
_HOPELESS = 4  # Times as slow to the first token. On AMD, MKL can be fifteen times as slow.
# What could slow the peer unseen. The command line itself shortens OpenMP's spinning, for PyTorch.
_UNINHERITED = ("CT2_", "GOMP_SPINCOUNT")


@dataclass(frozen=True)
class Setting:
    name: str
    environment: Mapping[str, str] = field(default_factory=dict)
    options: Mapping[str, int] = field(default_factory=dict)


_LIBRARIES = (
    Setting("without MKL", {"CT2_USE_MKL": "0"}),
    Setting("MKL", {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "0"}),
    Setting("MKL, packed", {"CT2_USE_MKL": "1", "CT2_PACKED_GEMM": "1"}),
)
_KERNELS = (Setting("default kernels"), Setting("AVX-512 kernels", {"CT2_FORCE_CPU_ISA": "AVX512"}))


def fastest(label: str, config: engine.Config, job: Job) -> tuple[host.Worker, str]:
    """One choice after another, each by a short race. Also gives the winners' names."""
    chosen: list[Setting] = []
    for settings in _choices(job):
        workers = [_worker(label, config, [*chosen, setting]) for setting in settings]
        chosen.append(settings[quickest(workers, job)])
    return _worker(label, config, chosen), ", ".join(setting.name for setting in chosen)


def _choices(job: Job) -> Iterator[Sequence[Setting]]:
    yield _LIBRARIES
    if "avx512" in host.describe().cpu or "amx" in host.describe().cpu:
        yield _KERNELS
    if job.batch_size > 1:
        yield [
            Setting(
                f"batches of {tokens} tokens" + (f", {workers} at once" if workers > 1 else ""),
                options={"batch_tokens": tokens, "workers": workers},
            )
            for workers in sorted({1, job.threads})
            for tokens in (256, 512, 1024, 2048, 4096)
        ]


def _worker(label: str, config: engine.Config, settings: Sequence[Setting]) -> host.Worker:
    environment = {n: value for n, value in os.environ.items() if not n.startswith(_UNINHERITED)}
    for setting in settings:
        environment |= setting.environment
        config = structs.replace(config, **setting.options)
    return host.Worker(label, [str(Path(engine.__file__))], config, environment)


def quickest(workers: Sequence[host.Worker], job: Job) -> int:
    glance = Turn([job.sentences[:1]], until_first_token=True)
    if job.batch_size > 1:
        turns = [Turn([job.sentences[: min(job.batch_size, _MOST_IN_A_BATCH)]])]
    else:
        turns = [Turn([[sentence]]) for sentence in job.sentences[:_SINGLE_CALLS]]

    def cost(contestant: Contestant, turn: Turn) -> float:
        [call] = contestant(turn).calls
        # On one thread, the CPU's time is the clock's without the noise.
        return (call.cpu_seconds if job.threads == 1 else call.seconds) / max(1, sum(call.lengths))

    with ExitStack() as stack:
        able: dict[int, Contestant] = {}
        for number, worker in enumerate(workers):
            try:
                contestant = stack.enter_context(host.started(worker))
                contestant(glance)
                able[number] = contestant
            except EdwardError:  # Not every build has every setting, but each has the first.
                if not number:
                    raise
        costs = {number: cost(contestant, glance) for number, contestant in able.items()}
        totals = {n: 0.0 for n in able if costs[n] < _HOPELESS * min(costs.values())}
        for turn in turns if len(totals) > 1 else ():
            # The best round counts, or a cold cache or one hiccup could leave it a slow setting.
            rounds = [{n: cost(able[n], turn) for n in totals} for _ in range(_ROUNDS)]
            for number in totals:
                totals[number] += min(each[number] for each in rounds)
    return min(totals, key=totals.__getitem__)
