from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, Literal, cast

from edward.cli.command import BAD_INPUT, MISSED_GATE, Command, Flags, Outcome, refuse_overwriting
from edward.cli.commands.devices import conditions
from edward.cli.console import Console
from edward.cli.options import argument, choice, listing, number, option, positive
from edward.cli.shared_flags import BEAM, ENCODING
from edward.cli.tables import megabytes, table
from edward_runtime.errors import EdwardError

if TYPE_CHECKING:
    from edward_bench import Benchmark, Measurement

_Column = tuple[Callable[["Measurement"], Any], Callable[[Any], str]]

_COLUMNS: dict[str, _Column] = {
    "size": (lambda row: row.bytes, megabytes),
    "load ms": (lambda row: row.load_ms, "{:.0f}".format),
    "first token ms": (lambda row: row.first_token_ms, "{:.2f}".format),
    "p50 ms": (lambda row: row.latency_ms, "{0.p50:.2f}".format),
    "p90 ms": (lambda row: row.latency_ms, "{0.p90:.2f}".format),
    "tokens/s": (lambda row: row.tokens_per_second, "{:,.0f}".format),
    "peak memory": (lambda row: row.peak_rss_bytes, megabytes),
}
_COLUMNS_IF_KNOWN: dict[str, _Column] = {
    "chrF": (lambda row: row.chrf, "{:.1f}".format),
    "of limit": (lambda row: row.bandwidth_share, "{:.0%}".format),
    "vs peer": (lambda row: row.speedup, "{:.2f}x".format),
}
_RUNTIMES = {
    "c++": "Timed{} with edward-run, the C++ runtime that apps ship.",
    "python": "Timed{} with the Python runtime, so load and memory count Python and its imports.",
}


class DeviceFlags(Flags):
    """Measuring"""

    device: str = option("--device NAME", "host (default), browser, or a phone's name or serial")
    runner: str = option("--runner PATH", "a prebuilt edward-run, a browser, or python")
    threads: int = option("--threads N", "default: 1", positive)
    save: str = option("--save FILE.json", "also write the results there, for edward report")


class PresetFlags(Flags):
    """A model with random weights, in place of bundles"""

    preset: str = option("--preset NAME", "paper, or another of train's presets")
    widths: list[int] = listing("--width N,…", "default: all", positive)
    targets: list[str] = listing("--target T,…", "onnx (default), native, or another of export's")
    precisions: list[str] = listing("--precision P,…", "int8 (default), int4, fp16, fp32")
    decoder_layers: int = option("--decoder-layers N", "default: the preset's", positive)
    shortlist: int = option("--shortlist N", "words that both engines score", positive)
    routing: Literal["auto", "sparse", "dense"] = choice("--routing", "default: auto")
    length: int = option("--length N", "tokens in and tokens out (default: 25)", positive)


class Bench(DeviceFlags, PresetFlags, Command):
    """Measure the size, latency and memory of bundles."""

    bundles: list[str] = argument("BUNDLE", "default: those under ./bundles", required=False)
    direction: str = option("--direction D", "default: each bundle's first")
    batch_size: int = option("--batch-size N", "sentences a call (default: 1)", positive)
    beam: int = BEAM
    input: str = option("--input FILE", "one sentence a line (default: packaged sentences)")
    references: str = option("--references FILE", "the translations of --input, for chrF")
    encoding: str = ENCODING
    against: str = option("--against PEER", "also measure ctranslate2 or pytorch, in alternation")
    seconds: float = option("--seconds S", "least time for each (default: 1)", number)
    work: str = option("--work DIR", "keep the models that are built here, for the next run")

    def run(self, console: Console) -> Outcome:
        from edward_bench import Preset, Unfinished, bench

        refuse_overwriting(self.save, self.input, self.references)
        variants = self.keywords(PresetFlags, "preset")
        if variants and self.preset is None:
            raise EdwardError(
                f"a bundle is measured as it was exported, so its {', '.join(variants)} cannot be "
                "set.\nAdd --preset paper, or export another."
            )
        preset = None if self.preset is None else Preset(name=self.preset, **variants)
        options = self.keywords(Bench) | self.keywords(DeviceFlags)
        try:
            benchmark = bench(*self.bundles or (), preset=preset, **options, progress=console)
        except Unfinished as error:
            console.error(str(error))
            benchmark = cast("Benchmark", error.so_far)
        results = benchmark.results
        disagrees = any(row.on_device and not row.on_device.agreement.passed for row in results)
        status = BAD_INPUT if benchmark.error else MISSED_GATE if disagrees else 0
        notes = map(console.reword, _notes(benchmark))
        return Outcome(benchmark, "\n".join([_table(results), "", *notes]), status)


def _table(results: Sequence["Measurement"]) -> str:
    columns = _COLUMNS | {
        name: column
        for name, column in _COLUMNS_IF_KNOWN.items()
        if any(column[0](row) is not None for row in results)
    }
    rows = (
        [
            row.bundle,
            *("-" if get(row) is None else show(get(row)) for get, show in columns.values()),
        ]
        for row in results
    )
    return table(["bundle", *columns], rows)


def _runtimes(results: Sequence["Measurement"]) -> Iterator[str]:
    ours = [row for row in results if row.runtime in _RUNTIMES]
    for runtime, sentence in _RUNTIMES.items():
        if own := [row.bundle for row in ours if row.runtime == runtime]:
            yield sentence.format(" " + ", ".join(own) if len(own) < len(ours) else "")


def _notes(benchmark: "Benchmark") -> Iterator[str]:
    results = benchmark.results
    yield conditions(benchmark.device, [(row.bundle, row.on_device) for row in results])
    yield (
        f"Threads: {benchmark.threads}. Sentences a call: {benchmark.batch_size}. "
        f"Beam: {benchmark.beam}.{' No text handling.' if benchmark.raw else ''}"
    )
    yield from _runtimes(results)
    yield from benchmark.notes
    yield from (
        f"{row.bundle} was fastest with: {row.settings}." for row in results if row.settings
    )
    if any(row.bandwidth_share for row in results):
        yield "The limit is the speed at which this machine can just read the weights."
