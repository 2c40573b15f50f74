"""EDWARD against CTranslate2, as the tables of docs/benchmarks.md: `make benchmark`.

t5-small translates the first sentences of newstest2014, which is the test split of
$EDWARD_DATA/wmt. Run it on a quiet machine with at least two cores.
"""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import structs

from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.main import main
from edward.cli.options import argument, number, option
from edward.cli.tables import table
from edward.data.read.corpus import Pair, open_corpus
from edward.importers import import_model
from edward.store.checkpoint import load_checkpoint
from edward.store.locations import RUNS, is_checkpoint
from edward_bench import Benchmark, Measurement, Preset, bench
from edward_bench.devices import host
from edward_bench.measure import paper
from edward_bench.measure.model_cache import ModelCache
from edward_bench.measure.race import Race, Subject
from edward_export import export
from edward_runtime.errors import EdwardError, did_you_mean
from edward_runtime.profile import Job
from edward_runtime.turns import Contestant, Timed, Turn, alternate

_T5, _DIRECTION = "google-t5/t5-small", "en-de"
_SHORT, _LONG = 25, 250
_table = partial(table, markdown=True)


@dataclass(frozen=True)
class T5:
    sentences: int
    batched: bool = False
    beam: int = 1


@dataclass(frozen=True)
class Case:
    models: T5 | Preset
    targets: dict[str, float]
    """Each row's title, and the speed that it aims at as a multiple of the peer's."""


RACES = {
    "t5": Case(T5(300), {"t5-small int8, one sentence at a time": 1.2}),
    "t5-file": Case(T5(200, batched=True), {"t5-small int8, a whole file": 1.0}),
    "t5-beam": Case(T5(40, beam=4), {"t5-small int8, beam 4": 1.0}),
    "narrow": Case(
        Preset(widths=[256], precisions=["int8", "int4"]),
        {"paper width 256, int8": 1.1, "paper width 256, int4": 1.3},
    ),
    "wide": Case(
        Preset(widths=[1024, 2048]), {"paper width 1024, int8": 1.8, "paper width 2048, int8": 1.3}
    ),
    "shallow": Case(
        Preset(widths=[256], decoder_layers=2, shortlist=2048),
        {"paper width 256, int8, 2 decoder layers, 2,048 words": 2.5},
    ),
}
ROWS = [*RACES, "threads", "length"]


@dataclass
class Benchmarks:
    cache: ModelCache
    t5_checkpoint: Path
    corpus: Path
    seconds: float

    def race(self, name: str) -> Benchmark:
        models, work = RACES[name].models, self.cache.folder
        run = partial(
            bench,
            against="ctranslate2",
            work=work,
            save=work / f"{name}.json",
            progress=self.cache.progress,
        )
        if isinstance(models, Preset):
            return run(preset=models, seconds=self.seconds)
        with TemporaryDirectory() as scratch:
            files = [Path(scratch, side) for side in _DIRECTION.split("-")]
            for file, lines in zip(
                files, zip(*self._news(models.sentences), strict=True), strict=True
            ):
                file.write_text("\n".join(lines) + "\n", encoding="utf-8")
            return run(
                self._t5,
                input=files[0],
                references=files[1],
                beam=models.beam,
                batch_size=models.sentences if models.batched else 1,
                seconds=self.seconds * (4 if models.batched else 1),  # More than one turn each.
            )

    def threads(self) -> Iterator[list[str]]:
        news = [source for source, _ in self._news(20)]
        t5 = Job(str(self._t5), news, _DIRECTION, 1, 1, raw=True, seconds=self.seconds)
        for name, job in (("t5-small int8", t5), ("paper width 256, int8", self._paper(_SHORT))):
            workers = [host.worker(structs.replace(job, threads=threads)) for threads in (1, 2)]
            one, two = Race(job, [Subject(name, 0, worker) for worker in workers]).run()
            yield [name, _pace(one), _pace(two), f"{_speed(two) / _speed(one):.2f}×"]

    def length(self) -> Iterator[list[str]]:
        jobs = [self._paper(length) for length in (_SHORT, _LONG)]
        with ExitStack() as stack:
            contestants = [
                partial(_with_own, job, stack.enter_context(host.started(host.worker(job))))
                for job in jobs
            ]
            records = alternate(contestants, ["0", "1", "2"], 1, 0)
        short, long = (1000 * record.seconds / record.tokens for record in records)
        yield ["paper width 256, int8", f"{short:.2f}", f"{long:.2f}", f"{long / short - 1:+.0%}"]

    @cached_property
    def _t5(self) -> Path:
        checkpoint, progress = self.t5_checkpoint, self.cache.progress
        if not is_checkpoint(checkpoint):
            import_model(_T5, directions=[_DIRECTION], out=checkpoint, progress=progress)
        source = load_checkpoint(checkpoint)
        widest = source.model.config.widths[-1:]
        return self.cache.get(
            "t5-small-int8",
            lambda out: export(
                checkpoint, widths=widest, directions=[_DIRECTION], validate=False, out=out
            ),
            paper.EXPORTER,
            f"{checkpoint.resolve()} {source.sha256}",
        )

    def _paper(self, length: int) -> Job:
        job = Job("", [], "", 1, 1, raw=True, seconds=self.seconds)
        [race] = paper.races(Preset(widths=[256], length=length), job, False, self.cache)
        return structs.replace(race.job, bundle=str(self.cache.folder / race.ours[0].label))

    def _news(self, count: int) -> list[Pair]:
        return list(islice(open_corpus(self.corpus).pairs("test", _DIRECTION), count))


def _with_own(job: Job, contestant: Contestant, turn: Turn) -> Timed:
    """Takes the turn with the job's own sentences, by their numbers."""
    calls = [[job.sentences[int(number)] for number in call] for call in turn.calls]
    return contestant(structs.replace(turn, calls=calls))


def race_tables(results: dict[str, Benchmark]) -> Iterator[str]:
    speeds, others = [], []
    for name, benchmark in results.items():
        *ours, peer = benchmark.results
        for (title, target), row in zip(RACES[name].targets.items(), ours, strict=True):
            speedup, both = _speed(row) / _speed(peer), (row, peer)
            speeds.append(
                [
                    title,
                    peer.bundle if peer.random_weights else "the same weights",
                    " / ".join(map(_pace, both)),
                    f"**{speedup:.2f}×**",
                    f"{target}×{'' if speedup >= target else ', missed'}",
                    " / ".join(f"{each.bandwidth_share:.0%}" for each in both),
                ]
            )
            memory = " / ".join(f"{(each.peak_rss_bytes or 0) / 1e6:.0f}" for each in both)
            scores = " / ".join(f"{each.chrf:.2f}" for each in both if each.chrf is not None)
            others.append([title, str(row.sentences), memory, scores, peer.settings or ""])
    ours_and_peers = "Tokens a second, ours / peer's"
    header = ["One thread", "CTranslate2 int8 runs", ours_and_peers, "Speed", "Target"]
    yield _table([*header, "Share of the bandwidth limit"], speeds)
    yield _table(
        ["One thread", "Sentences", "Peak memory, MB", "chrF", "The peer's best settings"], others
    )


def report(benchmarks: Benchmarks, rows: Sequence[str]) -> Iterator[str]:
    device = host.describe()
    yield f"Measured on {device.cpu}, {device.cores} cores, {device.system}."
    if results := {name: benchmarks.race(name) for name in RACES if name in rows}:
        engines = (row.engine for benchmark in results.values() for row in benchmark.results)
        yield f"Engines: {', '.join(dict.fromkeys(engines))}."
        yield from race_tables(results)
        yield from dict.fromkeys(note for benchmark in results.values() for note in benchmark.notes)
    if "threads" in rows:
        header = ["Tokens a second", "One thread", "Two threads", "Speed"]
        yield _table(header, list(benchmarks.threads()))
    if "length" in rows:
        header = ["ms a token", *(f"{n} tokens in and out" for n in (_SHORT, _LONG)), "Growth"]
        yield _table(header, list(benchmarks.length()))


def _speed(row: Measurement) -> float:
    assert row.tokens_per_second
    return row.tokens_per_second


def _pace(row: Measurement) -> str:
    return f"{_speed(row):,.0f}"


class Races(Command):
    """Race EDWARD against CTranslate2, and print the tables as Markdown."""

    rows: list[str] = argument("ROW", f"any of {', '.join(ROWS)} (default: all)", required=False)
    work: str = option("--work DIR", "keeps models and results", default="build/benchmark")
    t5: str = option("--t5 DIR", "its checkpoint; imported if missing", default=RUNS / "t5-small")
    corpus: str = option("--corpus CORPUS", "with an en-de test split (default: $EDWARD_DATA/wmt)")
    seconds: float = option("--seconds S", "least time for each engine", number, default=3)

    def run(self, console: Console) -> Outcome:
        if unknown := [row for row in self.rows or () if row not in ROWS]:
            raise EdwardError(f"there is no row {unknown[0]!r}.\n{did_you_mean(unknown[0], ROWS)}")
        corpus = Path(self.corpus or Path(os.environ.get("EDWARD_DATA", "$EDWARD_DATA"), "wmt"))
        cache = ModelCache(Path(self.work), console)
        benchmarks = Benchmarks(cache, Path(self.t5), corpus, self.seconds)
        parts = list(report(benchmarks, self.rows or ROWS))
        return Outcome(parts, "\n\n".join(parts))


if __name__ == "__main__":
    sys.exit(main(None, "benchmark.py", [Races]))
