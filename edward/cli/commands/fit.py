from collections.abc import Iterator
from typing import TYPE_CHECKING, cast

from edward.cli.command import BAD_INPUT, MISSED_GATE, Command, Outcome, refuse_overwriting
from edward.cli.commands.bench import DeviceFlags
from edward.cli.commands.devices import conditions
from edward.cli.console import Console
from edward.cli.options import listing, number, option, paths
from edward.cli.shared_flags import LayoutFlags, default_model
from edward.cli.tables import megabytes, table

if TYPE_CHECKING:
    import edward_bench
    from edward_bench import Candidate

_HEADER = ("candidate", "size", "p90 ms", "peak memory", "chrF", "BLEU", "")


class Fit(DeviceFlags, LayoutFlags, Command):
    """Find the best bundle for a size, memory or latency budget."""

    checkpoint: str = default_model("CHECKPOINT", "a checkpoint or 'starter'")
    max_size: str = option("--max-size SIZE", "a budget for the whole bundle, such as 4MB")
    max_memory: str = option("--max-memory SIZE", "or for the process's peak, such as 80MB")
    max_latency: str = option("--max-latency TIME", "or for the p90 of a sentence, such as 40ms")
    target: str = option("--target T", "onnx (default), native, executorch, coreml, litert")
    directions: list[str] = listing("--direction D,…", "keep only these (default: all)")
    corpus: list[str] = paths("--corpus CORPUS,…", "score on valid splits, trim by train splits")
    min_chrf: float = option("--min-chrf CHRF", "the gate's floor, as for export", number)
    minutes: float = option("--minutes M", "the most to search for (default: 8)", number)
    out: str = option("--out DIR", "the bundle (default: under ./bundles)")

    def run(self, console: Console) -> Outcome:
        from edward_bench import Unfinished, fit

        refuse_overwriting(self.save, *self.corpus or ())
        options = self.keywords(Fit) | self.keywords(DeviceFlags)
        try:
            result = fit(self.checkpoint, **options, layout=self.layout, progress=console)
        except Unfinished as error:
            console.error(str(error))
            result = cast("edward_bench.Fit", error.so_far)
        if result.nearest:
            console.error(_explain_miss(result, result.nearest))
        status = BAD_INPUT if result.error else 0 if result.chosen else MISSED_GATE
        ranked = sorted(result.candidates, key=lambda candidate: -candidate.chrf)
        text = "\n".join([table(_HEADER, map(_row, ranked)), "", *_notes(result)])
        return Outcome(result, text, status)


def _explain_miss(result: "edward_bench.Fit", nearest: "Candidate") -> str:
    reasons = [*nearest.costs.excesses(result.budget), *nearest.failures]
    if result.out_of_time:
        cause, cure = "the time ran out before a bundle was found that fits", "Raise --minutes"
    else:
        cause = "no bundle fits"
        cure = "Raise the budget" if nearest.passed else "Try another --target or --corpus"
    ending = f", or take it: {nearest.command}" if nearest.passed else ": no candidate passed."
    return (
        f"{cause} {result.budget}, so none was written.\n"
        f"The nearest is {nearest.name}: {'; '.join(reasons)}.\n{cure}{ending}"
    )


def _row(candidate: "Candidate") -> list[str]:
    latency, memory = candidate.latency_ms, candidate.peak_rss_bytes
    verdict = "fits" if candidate.fits else "over budget" if candidate.passed else "FAILED"
    return [
        candidate.name,
        f"{candidate.bytes / 1e6:.2f} MB",
        f"{latency.p90:.2f}" if latency else "-",
        megabytes(memory) if memory else "-",
        f"{candidate.chrf:.2f}",
        f"{candidate.bleu:.1f}",
        "chosen" if candidate.path else verdict,
    ]


def _notes(result: "edward_bench.Fit") -> Iterator[str]:
    yield f"Scored on {result.sentences:,} sentences of {result.corpus}."
    if any(candidate.latency_ms for candidate in result.candidates):
        shown = filter(None, [result.chosen or result.nearest])
        yield conditions(result.device, [(each.name, each.on_device) for each in shown])
    if chosen := result.chosen:
        yield f"Wrote {chosen.path}. To repeat it:\n\n  {chosen.command}"
    elif best := result.best:
        yield f"Nothing was written. For the best so far:\n\n  {best.command}"
