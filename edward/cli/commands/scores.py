"""The tables that `evaluate` prints. A column or a table with nothing to say is left out."""

from collections import Counter
from collections.abc import Sequence
from statistics import fmean

from edward.cli.tables import table
from edward.evaluate import Average, Evaluation
from edward.evaluate.significance import LEVEL

_Row = dict[str, object]

_METRICS = {"BLEU": "bleu", "chrF": "chrf", "TER": "ter", "COMET": "comet"}


def describe(results: Sequence[Evaluation], averages: Sequence[Average]) -> str:
    parts = [
        _table([_result_row(result) for result in results], text_columns=2),
        _table([_average_row(one) for one in _telling(averages)], text_columns=2),
        _baseline_table(results),
        _overshoot_table([one for one in averages if one.by == "all" and one.overshoot]),
        "\n".join(dict.fromkeys(f"BLEU: {result.signature}" for result in results)),
    ]
    return "\n\n".join(filter(None, parts))


def _result_row(result: Evaluation) -> _Row:
    active = "-" if result.active_experts is None else f"{result.active_experts:.2f}"
    row: _Row = {"corpus": result.corpus, "direction": result.direction}
    row["sentences"] = f"{result.sentences:,}"
    row |= _figures(result)
    if result.terms is not None:
        share = result.terms_kept
        row["terms kept"] = "-" if share is None else f"{share:.0%} of {result.terms:,}"
    return row | ({"active experts": active} if result.width else {})


def _average_row(average: Average) -> _Row:
    row: _Row = {"average by": average.by, "of": average.name, **_figures(average)}
    if average.baseline:
        row["baseline BLEU"] = f"{average.baseline.bleu:.1f}"
    return row


def _figures(scored: Evaluation | Average) -> _Row:
    scores = {name: getattr(scored, metric) for name, metric in _METRICS.items()}
    row: _Row = {"width": scored.width} if scored.width else {}
    row |= {name: f"{score:.1f}" for name, score in scores.items() if score is not None}
    for name, share in {"BLEU kept": scored.bleu_kept, "chrF kept": scored.chrf_kept}.items():
        if scored.uncapped:
            row[name] = "-" if share is None else f"{share:.1%}"
    if scored.overshoot:
        row["overshoot"] = f"{fmean(scored.overshoot.values()):.3f}"
    return row


def _telling(averages: Sequence[Average]) -> list[Average]:
    """Without the kinds that only repeat the single results, or the average of all."""
    total = max(one.results for one in averages)
    sizes = Counter(one.by for one in averages if 1 < one.results < total)
    groups = {one.name for one in averages if one.by == "resource"}
    kinds = {*sizes, *(["resource"] if len(groups) > 1 else []), *(["all"] if total > 1 else [])}
    return [one for one in averages if one.by in kinds]


def _baseline_table(results: Sequence[Evaluation]) -> str:
    rows: list[_Row] = []
    legend = ""
    for result in results:
        if not (theirs := result.baseline):
            continue
        row: _Row = {"corpus": result.corpus, "direction": result.direction}
        row |= {"width": result.width} if result.width else {}
        for name, metric in _METRICS.items():
            if (score := getattr(result, metric)) is not None:
                p = getattr(theirs.p_values, metric, None)
                significance = "" if p is None else f" (p={p:.3f}){'*' if p < LEVEL else ' '}"
                row[f"Δ {name}"] = f"{score - getattr(theirs, metric):+.1f}{significance}"
        rows.append(row)
        width = f" at width {theirs.width}" if theirs.width else ""
        legend = f"\nAgainst {theirs.model}{width}. *: p < {LEVEL} in a paired bootstrap."
    return _table(rows, text_columns=2) + legend


def _overshoot_table(by_width: Sequence[Average]) -> str:
    rows: list[_Row] = [
        {"overshoot in": layer}
        | {f"width {one.width}": f"{one.overshoot[layer]:.3f}" for one in by_width}
        for layer in (by_width[0].overshoot if by_width else ())
    ]
    return _table(rows, text_columns=1)


def _table(rows: Sequence[_Row], text_columns: int) -> str:
    return table(list(rows[0]), (list(row.values()) for row in rows), text_columns) if rows else ""
