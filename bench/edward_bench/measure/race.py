"""Some bundles and their peer, taking turns on the same sentences on this machine."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from msgspec import structs
from sacrebleu.metrics import CHRF  # `edward.evaluate` would bring in torch.

from edward_bench.devices import host
from edward_bench.measure.bandwidth import Traffic, share_of_limit
from edward_bench.measure.results import Measurement
from edward_runtime.errors import EdwardError
from edward_runtime.profile import Job, Profile, summarise
from edward_runtime.turns import Record

_LEAST_SHARE_OF_A_CORE = 0.85


@dataclass(frozen=True)
class Subject:
    """A model that is measured: one row of the results."""

    label: str
    bytes: int
    worker: host.Worker
    traffic: Traffic | None = None
    random_weights: bool = False
    settings: str | None = None


@dataclass(frozen=True)
class Race:
    job: Job
    ours: Sequence[Subject]
    peer: Subject | None = None
    references: Sequence[str] = ()
    notes: Sequence[str] = ()

    def run(self) -> list[Measurement]:
        subjects = [*self.ours, *filter(None, [self.peer])]
        records = host.race([subject.worker for subject in subjects], self.job)
        rows = list(map(self._row, subjects, records))
        if not self.peer:
            return rows
        pace = records[-1].tokens / records[-1].seconds
        compared = (
            structs.replace(row, against=self.peer.label, speedup=own.tokens / own.seconds / pace)
            for row, own in zip(rows[:-1], records, strict=False)
        )
        return [*compared, structs.replace(rows[-1], peer=True)]

    def _row(self, subject: Subject, record: Record) -> Measurement:
        traffic, score, length = subject.traffic, None, self.job.length
        if length and any(each != length for call in record.calls for each in call.lengths):
            raise EdwardError(
                f"{subject.label} ended a translation before its {length} tokens.\nLower `beam`."
            )
        if self.references and not subject.random_weights:
            outputs = [line for call in record.calls for line in call.translations]
            score = chrf_of(outputs[: len(self.references)], self.references)
        return structs.replace(
            row_of(summarise(record), self.job, subject.label, subject.bytes),
            runtime=None if subject is self.peer else "python",
            tokens_per_cpu_second=record.tokens / record.cpu_seconds,
            chrf=score,
            bandwidth_share=traffic and share_of_limit(traffic, record, self.job.threads),
            random_weights=subject.random_weights,
            settings=subject.settings,
        )


def chrf_of(translations: Sequence[str], references: Sequence[str]) -> float:
    return CHRF().corpus_score(translations, [references]).score


def row_of(profile: Profile, job: Job, label: str, size: int) -> Measurement:
    return Measurement(
        bundle=label,
        bytes=size,
        direction=job.direction,
        sentences=len(job.sentences),
        **structs.asdict(profile),
    )


def warn_if_busy(rows: Sequence[Measurement]) -> Iterator[str]:
    for row in rows:
        by_clock, by_cpu = row.tokens_per_second, row.tokens_per_cpu_second
        if by_clock and by_cpu and by_clock < _LEAST_SHARE_OF_A_CORE * by_cpu:
            yield "The machine was busy with other work, so these timings are too slow."
            return
