"""The sections about how well bundles and models translate, and at what cost."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from edward.evaluate.results import Evaluation
from edward_bench.fitting.search import Fit
from edward_bench.fitting.trial import Candidate
from edward_bench.measure.results import Measurement
from edward_bench.reporting.measurements import Column, device_label
from edward_bench.reporting.page import MISSING, Cell, Marked, Section, Table, number
from edward_bench.reporting.trade_offs import Choice, Cost, TradeOffs
from edward_export.gate.comparison import Sentence
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.manifest import Validation

_FAILED = Marked("FAILED", "bad")


@dataclass(frozen=True)
class Judged:
    bundle: Bundle
    name: str
    validation: Validation | None
    changed: Sequence[Sentence] | str
    """The sentences that differ most from the reference's, or why they are not known."""
    doubts: Sequence[str] = ()
    """Why a bundle that passed at its export fails the default gate here."""


def bundle_trade_offs(bundles: Sequence[Judged], columns: Sequence[Column]) -> Iterator[TradeOffs]:
    """Scores are compared only where they come from the same sentences."""
    groups: dict[tuple[str, str], list[tuple[Judged, Validation]]] = defaultdict(list)
    for judged in bundles:
        if figures := judged.validation:
            manifest = judged.bundle.manifest
            corpus = figures.corpus.replace("the checkpoint's", f"{manifest.checkpoint.name}'s")
            basis = f"{figures.sentences:,} sentences of {corpus}, {', '.join(manifest.directions)}"
            # Two checkpoints may share a name, and not their samples.
            owner = "" if corpus == figures.corpus else manifest.checkpoint.sha256
            groups[basis, owner].append((judged, figures))
    for place, ((basis, _), group) in enumerate(groups.items(), 1):
        group.sort(key=lambda pair: pair[0].bundle.bytes)
        choices = [
            Choice(
                j.name,
                j.bundle.manifest.target,
                v.chrf,
                v.bleu,
                "" if v.passed else _FAILED,
                v.passed,
            )
            for j, v in group
        ]
        costs = [Cost("size, MB", "", [judged.bundle.bytes / 1e6 for judged, _ in group])]
        for column in columns:
            costs += _running_costs(column.label, [column.of(j.bundle) for j, _ in group])
        title = f"Trade-offs {place}" if len(groups) > 1 else "Trade-offs"
        yield TradeOffs(title, f"Quality is that on {basis}.", choices, costs)


def fit_trade_offs(fit: Fit) -> TradeOffs:
    def remark(candidate: Candidate) -> Cell:
        if fit.chosen and candidate.name == fit.chosen.name:
            return Marked("chosen", "good")
        return "fits" if candidate.fits else "over budget" if candidate.passed else _FAILED

    candidates = sorted(fit.candidates, key=lambda candidate: candidate.bytes)
    choices = [Choice(c.name, c.precision, c.chrf, c.bleu, remark(c), c.passed) for c in candidates]
    costs = [Cost("size, MB", "", [candidate.bytes / 1e6 for candidate in candidates])]
    costs += _running_costs(device_label(fit.device), candidates)
    notes = [f"The search stopped early: {fit.error}"] if fit.error else []
    if fit.chosen:
        notes.append(f"To repeat the choice: {fit.chosen.command}")
    elif not fit.error:
        notes.append("The time ran out before one fitted." if fit.out_of_time else "None fits.")
    basis = f"Quality is that on {fit.sentences:,} sentences of {fit.corpus}."
    return TradeOffs(f"Fitting {fit.checkpoint} to a budget", basis, choices, costs, notes)


def _running_costs(where: str, rows: Sequence[Measurement | Candidate | None]) -> list[Cost]:
    latencies = [row.latency_ms.p90 if row and row.latency_ms else None for row in rows]
    peaks = [row.peak_rss_bytes / 1e6 if row and row.peak_rss_bytes else None for row in rows]
    return [Cost("latency, p90 ms", where, latencies), Cost("peak memory, MB", where, peaks)]


def validation_section(bundles: Sequence[Judged]) -> Section:
    header = ["bundle", "gate", "executed with", "sentences", "identical", "top-1", "median KL"]
    header += ["chrF", "vs reference", "vs uncut"]
    rows: list[list[Cell]] = []
    for judged in bundles:
        if (figures := judged.validation) is None:
            rows.append([judged.name, Marked("not run", "bad"), *[MISSING] * (len(header) - 2)])
            continue
        rows.append(
            [
                judged.name,
                _gate(judged, figures),
                figures.executed_with,
                f"{figures.sentences:,}",
                f"{figures.identical_fraction:.1%}",
                f"{figures.top1_agreement:.1%}",
                number(figures.median_kl, ".1e"),
                number(figures.chrf),
                f"{figures.chrf_delta:+.2f}",
                f"{figures.total_chrf_delta:+.2f}",
            ]
        )
    notes = [f"{j.name}: {why}" for j in bundles if j.validation for why in j.validation.failures]
    notes += [f"{j.name} fails the default gate here: {why}" for j in bundles for why in j.doubts]
    introduction = "Each bundle's saved files, run beside the checkpoint that it was cut from."
    return Section("Validation", introduction, tables=[Table("", header, rows, 3, notes)])


def _gate(judged: Judged, figures: Validation) -> Marked:
    if judged.doubts:
        return Marked("passed at export only", "bad")
    return Marked("passed", "good") if figures.passed else _FAILED


def changes_section(bundles: Sequence[Judged]) -> Section:
    rows: list[list[Cell]] = []
    notes = []
    for judged in bundles:
        if isinstance(judged.changed, str) or not judged.changed:
            notes.append(f"{judged.name}: {judged.changed or 'no sentence changed.'}")
        else:
            rows += [[judged.name, s.pair.source, s.reference, s.bundle] for s in judged.changed]
    table = Table(
        "", ["bundle", "source", "from the checkpoint", "from the bundle"], rows, 4, notes
    )
    introduction = "From each checkpoint's validation sample: mind that if you pass this page on."
    return Section("The sentences that changed most", introduction, tables=[table])


def scores_section(evaluations: Sequence[tuple[Path, Sequence[Evaluation]]]) -> Section:
    def against(result: Evaluation) -> str:
        if not (baseline := result.baseline):
            return MISSING
        return f"{result.bleu - baseline.bleu:+.1f} (p = {baseline.p_values.bleu:.3f})"

    def row(result: Evaluation) -> list[str]:
        counts = [str(result.width or MISSING), f"{result.sentences:,}"]
        scores = map(number, (result.bleu, result.chrf, result.ter))
        return [result.corpus, result.direction, *counts, *scores, against(result)]

    header = ["corpus", "direction", "width", "sentences", "BLEU", "chrF", "TER"]
    header += ["BLEU against the baseline"]
    tables = [
        Table(
            path.name,
            header,
            list(map(row, results)),
            text_columns=2,
            notes=list(dict.fromkeys(note for result in results for note in _conditions(result))),
        )
        for path, results in evaluations
    ]
    return Section("Scores", "As edward evaluate measured them.", tables=tables)


def _conditions(result: Evaluation) -> Iterator[str]:
    turned = [
        f"{name.replace('_', ' ')} {value}"
        for name, value in vars(result.dials).items()
        if value is not None and name != "untrained_width"
    ]
    if turned:
        yield f"At width {result.width}, with {', '.join(turned)}."
    if not result.overlap_known:
        yield "Whether the model was trained on these sentences is unknown."
    if baseline := result.baseline:
        width = f" at width {baseline.width}" if baseline.width else ""
        yield f"The baseline is {baseline.model}{width}."
    if result.terms_kept is not None:
        yield f"{result.terms_kept:.0%} of the glossary's terms in {result.direction} are kept."
    yield from (f"Missed: {failure}." for failure in result.failures)
