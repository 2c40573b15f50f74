"""EDWARD against its peers, as the tables of docs/benchmarks.md: `make benchmark`.

We translate through `Translator`, with text handling on. t5-small's sentences are newstest2014,
the test split of $EDWARD_DATA/wmt. Run it on a quiet machine with at least two cores.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, cached_property, partial
from itertools import islice
from pathlib import Path
from timeit import repeat
from typing import Any

from msgspec import structs

from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.main import main
from edward.cli.options import argument, number, option
from edward.cli.tables import table
from edward.data.read.corpus import open_corpus
from edward.evaluate.metrics import chrf
from edward.importers import import_model
from edward.store.checkpoint import load_checkpoint
from edward.store.locations import RUNS, is_checkpoint
from edward_bench import Preset
from edward_bench.devices import host
from edward_bench.measure import paper
from edward_bench.measure.bandwidth import share_of_limit
from edward_bench.measure.model_cache import ModelCache
from edward_bench.measure.race import Race, Subject
from edward_bench.measure.sentences import default_text
from edward_bench.peers import fxtranslate, webassembly
from edward_bench.peers.races import against
from edward_export import export
from edward_runtime import Translator
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_vocabulary
from edward_runtime.errors import EdwardError, did_you_mean
from edward_runtime.profile import Job
from edward_runtime.turns import Contestant, Record, Timed, Turn, alternate

_ROOT = Path(__file__).parents[2]
_RUNNER, _PHONE_LIBRARY = _ROOT / "build/alone/edward-run", _ROOT / "build/small/libedward.so"
_PACKAGE = _ROOT / "build/web"
_BERGAMOT = _ROOT / "runtimes/web/node_modules/@browsermt/bergamot-translator"
_T5, _DIRECTION = "google-t5/t5-small", "en-de"
_FILE_LINES, _SHORT, _LONG = 200, 25, 250
# With random weights fxtranslate writes until its limit, which for so many pieces is this.
_FIREFOX_PIECES, _FIREFOX_LIMIT = 17, 40
_table = partial(table, markdown=True)


@dataclass(frozen=True)
class Result:
    """One of our bundles and its peer, who made the same calls in turns."""

    title: str
    race: Race
    subject: Subject
    ours: Record
    theirs: Record

    def both(self, figure: Callable[[Record], float], spelling: str) -> str:
        return " / ".join(format(figure(each), spelling) for each in (self.ours, self.theirs))


@dataclass(frozen=True)
class Benchmarks:
    cache: ModelCache
    target: str
    t5_checkpoint: Path
    data: Path
    seconds: float

    # The races. Each gives a title for each of our bundles in it.

    def t5(self) -> tuple[Race, list[str]]:
        titles = [f"t5-small {precision}, one sentence at a time" for precision in ("int8", "int4")]
        return self._t5_race(self._t5_job(100), ["int8", "int4"]), titles

    def t5_beam(self) -> tuple[Race, list[str]]:
        return self._t5_race(self._t5_job(30, beam=4), ["int8"]), ["t5-small int8, beam 4"]

    def t5_file(self) -> tuple[Race, list[str]]:
        job = self._t5_job(_FILE_LINES, batched=True)
        return self._t5_race(job, ["int8"]), ["t5-small int8, a file in batches"]

    def student(self) -> tuple[Race, list[str]]:
        return self._student_race(1), ["a student, one sentence at a time"]

    def student_file(self) -> tuple[Race, list[str]]:
        return self._student_race(_FILE_LINES), ["a student, a file in batches"]

    def narrow(self) -> tuple[Race, list[str]]:
        return self._paper_race(256), ["the paper's width 256, against Base"]

    def wide(self) -> tuple[Race, list[str]]:
        return self._paper_race(1024), ["the paper's width 1024, against Big"]

    def firefox(self) -> tuple[Race, list[str]]:
        bundle, files, lines = self._firefox(self.target)
        job = structs.replace(self._job(lines, "en-es"), length=_FIREFOX_LIMIT)
        config = fxtranslate.Config(*files)
        peer = Subject("fxtranslate", 0, host.Worker("fxtranslate", [fxtranslate.__file__], config))
        return Race(job, [_subject(bundle, job)], peer), ["Firefox's base-memory, one at a time"]

    def starter(self) -> tuple[Race, list[str]]:
        ours, onnx = (self._bundle("starter", "starter", t) for t in (self.target, "onnx"))
        job = self._job(default_text(Bundle.open(ours), "de-en").sentences, "de-en")
        race = Race(job, [_subject(ours, job)], _subject(onnx, job))
        return race, ["the starter, one sentence at a time"]

    # The other tables.

    def quality(self) -> str:
        sources, references = self._news
        rows = []
        for precision in ("int8", "int4"):
            bundle = self._t5(precision)
            outputs = Translator.load(bundle, threads=2, cache=False).translate_batch(sources)
            size, score = Bundle.open(bundle).bytes / 1e6, chrf(outputs, references)
            rows.append([precision, f"{size:.1f}", f"{score:.2f}"])
        return _table(["t5-small", "MB", f"chrF on {len(sources):,} sentences"], rows)

    def threads(self) -> str:
        rows = []
        for title, job in (
            ("a file in batches", self._t5_job(_FILE_LINES, batched=True)),
            ("one sentence at a time", self._t5_job(20)),
        ):
            workers = [host.worker(structs.replace(job, threads=threads)) for threads in (1, 2)]
            one, two = map(_milliseconds, host.race(workers, job))
            rows.append([title, f"{one:.1f}", f"{two:.1f}", f"{one / two:.2f}×"])
        return _table(["t5-small int8, ms a sentence", "One thread", "Two threads", "Speed"], rows)

    def length(self) -> str:
        races = [self._paper_race(256, length, with_peer=False) for length in (_SHORT, _LONG)]
        with ExitStack() as stack:
            contestants = [
                partial(_with_own, race.job, stack.enter_context(host.started(race.ours[0].worker)))
                for race in races
            ]
            records = alternate(contestants, ["0", "1", "2"], 1, 0)
        short, long = (1000 * record.seconds / record.tokens for record in records)
        header = ["ms a token", *(f"{n} tokens in and out" for n in (_SHORT, _LONG)), "Growth"]
        row = ["the paper's width 256", f"{short:.2f}", f"{long:.2f}", f"{long / short - 1:+.0%}"]
        return _table(header, [row])

    def runner(self) -> str:
        subprocess.run(["make", "--silent", "native-alone"], cwd=_ROOT, check=True, stdout=2)
        text, rows = "\n".join(self._news[0][:_FILE_LINES]).encode(), []
        for bundle in (self._bundle("starter", "starter", "native"), self._t5("int8", "native")):
            flags = ["--profile", f"--direction={_DIRECTION}", f"--batch-size={_FILE_LINES}"]
            output = subprocess.check_output([str(_RUNNER), str(bundle), *flags], input=text)
            [found] = json.loads(output)["results"]
            hashing = 1000 * min(repeat(partial(Bundle.open, bundle), number=1, repeat=3))
            figures = (
                found["bytes"] / 1e6,
                found["peak_rss_bytes"] / 1e6,
                hashing,
                found["load_ms"],
            )
            rows.append([bundle.name, *(f"{figure:.1f}" for figure in figures)])
        header = ["edward-run on a file", "Bundle, MB", "Peak, MB", "Hashing, ms", "Opening, ms"]
        return _table(header, rows)

    def size(self) -> str:
        if not _PHONE_LIBRARY.exists():
            return "The arm64 library was not measured: `make native-small` builds it."
        megabytes = _PHONE_LIBRARY.stat().st_size / 1e6
        return f"The arm64 library, stripped and with all but libc inside, is {megabytes:.2f} MB."

    def web(self) -> str:
        subprocess.run(["make", "--silent", "web", "node-tools"], cwd=_ROOT, check=True, stdout=2)
        bundle, files, lines = self._firefox("native")
        # Our search stops at 3 × pieces + 10 tokens. Marian counts the source's end token too.
        factor = (3 * _FIREFOX_PIECES + 10) / (_FIREFOX_PIECES + 1)
        workers = [
            webassembly.worker("edward", _PACKAGE, [str(bundle)], "en-es", factor),
            webassembly.worker("bergamot", _BERGAMOT, files, "en-es", factor),
        ]
        encode, rows = load_vocabulary(Bundle.open(bundle)).encode, []
        for title, size in (
            ("one sentence at a time", 1),
            (f"batches of {len(lines)}", len(lines)),
        ):
            records = host.race(workers, self._job(lines, "en-es", size))
            ours, theirs = map(_milliseconds, records)
            written = [[t for call in each.calls for t in call.translations] for each in records]
            pieces = (f"{len(encode(' '.join(texts))) / len(texts):.0f}" for texts in written)
            peaks = (f"{each.latest.peak_rss_bytes / 1e6:.0f}" for each in records)
            speeds = [f"{ours:.1f} / {theirs:.1f}", f"**{theirs / ours:.2f}×**"]
            rows.append([title, *speeds, " / ".join(pieces), " / ".join(peaks)])
        header = ["base-memory in Node", "ms a sentence, ours / Bergamot's", "Speed"]
        return _table([*header, "Pieces in a translation", "Peak memory, MB"], rows)

    def web_start(self) -> str:
        subprocess.run(["make", "--silent", "web"], cwd=_ROOT, check=True, stdout=2)
        bundle = str(self._bundle("starter", "starter", "native"))
        calls = [[sentence] for sentence in self._news[0]]
        with host.started(webassembly.worker("edward", _PACKAGE, [bundle], _DIRECTION)) as ours:
            turns = [ours(Turn(part)) for part in (calls[:100], calls[100:], calls)]
        module = len(gzip.compress((_PACKAGE / "edward.wasm").read_bytes()))
        peaks = ", ".join(f"{turn.peak_rss_bytes / 1e6:.0f}" for turn in turns)
        first = turns[0].load_seconds + turns[0].calls[0].seconds
        return (
            f"The WebAssembly module is {module / 1e3:.0f} kB gzipped. In a new Node, the starter "
            f"loads and translates within {first:.2f} s. After 100, {len(calls):,} and "
            f"{2 * len(calls):,} translations, the peak memory is {peaks} MB."
        )

    # What they are made of.

    def _job(self, sentences: list[str], direction: str, batch_size: int = 1) -> Job:
        return Job("", sentences, direction, 1, batch_size, seconds=self.seconds)

    def _t5_job(self, count: int, batched: bool = False, beam: int = 1) -> Job:
        job = self._job(self._news[0][:count], _DIRECTION, count if batched else 1)
        seconds = job.seconds * (2 if batched else 1)  # More than one turn each.
        return structs.replace(job, bundle=str(self._t5("int8")), beam=beam, seconds=seconds)

    def _t5_race(self, job: Job, precisions: Sequence[str]) -> Race:
        race = Race(job, [_subject(self._t5(precision), job) for precision in precisions])
        return against("ctranslate2", race, Bundle.open(job.bundle), self.cache)

    def _student_race(self, batch_size: int) -> Race:
        return paper.student_race(self.target, self._job([], "", batch_size), self.cache)

    def _paper_race(self, width: int, length: int = _SHORT, with_peer: bool = True) -> Race:
        preset = Preset(widths=[width], targets=[self.target], length=length)
        return next(paper.races(preset, self._job([], ""), with_peer, self.cache))

    def _t5(self, precision: str, target: str = "") -> Path:
        checkpoint = self.t5_checkpoint
        if not is_checkpoint(checkpoint):
            import_model(_T5, directions=[_DIRECTION], out=checkpoint, progress=self.cache.progress)
        return self._bundle("t5-small", checkpoint, target or self.target, precision)

    def _bundle(
        self,
        name: str,
        checkpoint: str | Path,
        target: str,
        precision: str = "int8",
        shortlist: int | None = None,
    ) -> Path:
        make = partial(export, checkpoint, targets=[target], precisions=[precision], validate=False)
        return self.cache.get(
            f"{name}-{target}-{precision}",
            lambda out: make(shortlist=shortlist, out=out),
            paper.EXPORTER,
            _hash_of(checkpoint),
        )

    def _firefox(self, target: str) -> tuple[Path, list[str], list[str]]:
        """Our bundle, Marian's model, vocabulary and shortlist, and sentences of one length."""
        folder = self.cache.get("firefox-files", self._write_firefox, ["edward.importers"])
        bundle = self._bundle("firefox", folder / "checkpoint", target, shortlist=1024)
        encode, news = load_vocabulary(Bundle.open(bundle)).encode, self._news[0]
        is_plain = (line for line in news if line[:-1].replace(" ", "").isalpha())
        lines = [line for line in is_plain if len(encode(line)) == _FIREFOX_PIECES][:10]
        return bundle, [str(*folder.glob(p)) for p in ("model.*", "*.spm", "lex.*")], lines

    def _write_firefox(self, folder: Path) -> None:
        """Random weights in Marian's own file, with Mozilla's vocabulary and shortlist."""
        real = self.data.resolve() / "firefox"
        arguments = ["base-memory", str(real / "vocab.esen.spm"), str(folder.resolve())]
        command = [sys.executable, "-m", "tests.importers.real_shapes", *arguments]
        subprocess.run(command, cwd=_ROOT, check=True)
        shutil.copyfile(real / "lex.50.50.enes.s2t.bin", folder / "lex.50.50.enes.s2t.bin")
        import_model(folder, directions=["en-es"], validate=False, out=folder / "checkpoint")

    @cached_property
    def _news(self) -> tuple[list[str], list[str]]:
        pairs = list(islice(open_corpus(self.data / "wmt").pairs("test", _DIRECTION), 1000))
        return [source for source, _ in pairs], [target for _, target in pairs]


RACES = ["t5", "t5-beam", "t5-file", "student", "student-file", "narrow", "wide"]
RACES += ["firefox", "starter"]
ROWS = [*RACES, "quality", "threads", "length", "runner", "size", "web", "web-start"]


@cache
def _hash_of(checkpoint: str | Path) -> str:
    return load_checkpoint(checkpoint).sha256


def _subject(bundle: Path, job: Job) -> Subject:
    return Subject(bundle.name, 0, host.worker(structs.replace(job, bundle=str(bundle))))


def _with_own(job: Job, contestant: Contestant, turn: Turn) -> Timed:
    """Takes the turn with the job's own sentences, by their numbers."""
    calls = [[job.sentences[int(number)] for number in call] for call in turn.calls]
    return contestant(structs.replace(turn, calls=calls))


def _sentences(record: Record) -> int:
    return sum(len(call.translations) for call in record.calls)


def _milliseconds(record: Record) -> float:
    return 1000 * record.seconds / _sentences(record)


def run_race(race: Race, titles: Sequence[str]) -> Iterator[Result]:
    assert race.peer
    *ours, theirs = host.race([subject.worker for subject in (*race.ours, race.peer)], race.job)
    for title, subject, record in zip(titles, race.ours, ours, strict=True):
        yield Result(title, race, subject, record, theirs)


def race_tables(results: Sequence[Result]) -> Iterator[str]:
    """A speed compares the times for the same sentences, whatever each engine writes for them."""
    speeds, others = [], []
    for each in results:
        peer = each.race.peer
        assert peer
        traffic, speed = each.subject.traffic, each.theirs.seconds / each.ours.seconds
        share = f"{share_of_limit(traffic, each.ours, 1):.0%}" if traffic else ""
        speeds.append(
            [each.title, peer.label, each.both(_milliseconds, ".2f"), f"**{speed:.2f}×**"]
        )
        tokens = each.both(lambda record: record.tokens / _sentences(record), ".1f")
        memory = each.both(lambda record: record.latest.peak_rss_bytes / 1e6, ".0f")
        others.append([each.title, tokens, memory, share, peer.settings or ""])
    yield _table(["One thread", "Peer", "ms a sentence, ours / peer's", "Speed"], speeds)
    header = ["Tokens a sentence", "Peak memory, MB", "Our share of the bandwidth limit"]
    yield _table(["One thread", *header, "The peer's best settings"], others)


def report(benchmarks: Benchmarks, rows: Sequence[str]) -> Iterator[str]:
    def make(row: str) -> Any:
        benchmarks.cache.progress.note(f"Measuring {row}.")
        return getattr(benchmarks, row.replace("-", "_"))()

    device = host.describe()
    yield f"Measured on {device.cpu}, {device.cores} cores, {device.system}."
    if host.is_busy():
        yield "The machine was busy with other work, so these timings are too slow."
    if results := [each for row in RACES if row in rows for each in run_race(*make(row))]:
        records = (record for each in results for record in (each.ours, each.theirs))
        yield f"Engines: {', '.join(dict.fromkeys(record.latest.engine for record in records))}."
        yield from race_tables(results)
    yield from (make(row) for row in ROWS if row in rows and row not in RACES)


class Races(Command):
    """Race EDWARD against its peers, and print the tables as Markdown."""

    rows: list[str] = argument("ROW", f"any of {', '.join(ROWS)} (default: all)", required=False)
    target: str = option("--target T", "ours (default: native)", default="native")
    work: str = option("--work DIR", "keeps the models", default="build/benchmark")
    t5: str = option("--t5 DIR", "its checkpoint; imported if missing", default=RUNS / "t5-small")
    data: str = option("--data DIR", "with wmt and firefox (default: $EDWARD_DATA)")
    seconds: float = option("--seconds S", "least time for each engine", number, default=2)

    def run(self, console: Console) -> Outcome:
        if unknown := [row for row in self.rows or () if row not in ROWS]:
            raise EdwardError(f"there is no row {unknown[0]!r}.\n{did_you_mean(unknown[0], ROWS)}")
        data = Path(self.data or os.environ.get("EDWARD_DATA", "$EDWARD_DATA"))
        models = ModelCache(Path(self.work), console)
        benchmarks = Benchmarks(models, self.target, Path(self.t5), data, self.seconds)
        parts = list(report(benchmarks, self.rows or ROWS))
        return Outcome(parts, "\n\n".join(parts))


if __name__ == "__main__":
    sys.exit(main(None, "benchmark.py", [Races]))
