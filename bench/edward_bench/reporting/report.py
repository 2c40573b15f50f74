"""`edward report`, as a function."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from edward.progress import SILENT, Progress
from edward.store.atomic import open_output
from edward_bench.measure.benchmark import bench
from edward_bench.measure.results import Benchmark
from edward_bench.reporting import quality
from edward_bench.reporting.measurements import columns_of, speed_section
from edward_bench.reporting.page import render
from edward_bench.reporting.sentences import sentence_sections
from edward_bench.reporting.sources import Sources, find_sources
from edward_bench.reporting.training import run_section
from edward_export import validate
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.errors import EdwardError


@dataclass(frozen=True)
class Report:
    path: Path
    sources: Sequence[Path]


def report(
    *paths: str | Path,
    out: str | Path = "report.html",
    measure: bool = True,
    progress: Progress = SILENT,
) -> Report:
    """Write one page that needs no other file; or, to a .svg, its main plot alone.

    With `measure`, bundles are run: to find the sentences that changed most, and to time on this
    machine those that no saved benchmark covers.
    """
    out = Path(out)
    if out.suffix.lower() not in (".html", ".htm", ".svg") or out.is_dir():
        raise EdwardError(f"a report cannot be written to {out}.\nName a .html or .svg file.")
    sources = find_sources(paths, progress)
    bundles = list(_judge(sources.bundles, measure, progress))
    fresh = list(_time_the_rest(sources, progress)) if measure else []
    columns = columns_of([*sources.benchmarks, *fresh])
    trade_offs = list(quality.bundle_trade_offs(bundles, columns))
    trade_offs += map(quality.fit_trade_offs, sources.fits)

    progress.status("Drawing")
    if out.suffix.lower() != ".svg":
        sections = [each.section() for each in trade_offs]
        sections += [speed_section(columns)] if columns else []
        sections += [quality.validation_section(bundles)] if bundles else []
        sections += [quality.changes_section(bundles)] if bundles and measure else []
        sections += [quality.scores_section(sources.evaluations)] if sources.evaluations else []
        sections += sentence_sections(sources.evaluations, sources.outputs)
        content = render([*sections, *map(run_section, sources.runs)])
    elif main := next((each for each in trade_offs if each.choices), None):
        content = main.overview().svg
    else:
        raise EdwardError(
            "there are no trade-offs to plot.\nGive validated bundles, or fit's JSON."
        )
    with open_output(out) as file:
        file.write(content.encode(errors="replace"))
    return Report(out, sources.paths)


def _judge(
    bundles: Sequence[Bundle], measure: bool, progress: Progress
) -> Iterator[quality.Judged]:
    names = [bundle.path.resolve().name for bundle in bundles]
    for bundle, name in zip(bundles, names, strict=True):
        name = name if names.count(name) == 1 else str(bundle.path)
        stored = bundle.manifest.validation
        if not measure:
            yield quality.Judged(bundle, name, stored, ())
            continue
        try:
            verdict = validate(bundle.path, progress=progress)
        except EdwardError as error:  # A bundle outlives its checkpoint, and may lack its engine.
            cause = str(error).partition("\n")[0]
            progress.note(f"No sentences to show: {cause}")
            yield quality.Judged(bundle, name, stored, cause)
        else:
            doubts = verdict.failures if stored and stored.passed else ()
            yield quality.Judged(bundle, name, stored or verdict, verdict.worst, doubts)


def _time_the_rest(sources: Sources, progress: Progress) -> Iterator[Benchmark]:
    saved = columns_of(sources.benchmarks)
    for bundle in sources.bundles:
        if not any(column.of(bundle) for column in saved):
            try:
                yield bench(bundle.path.resolve(), progress=progress)
            except EdwardError as error:
                progress.note(f"{bundle.path} is not timed: " + str(error).partition("\n")[0])
