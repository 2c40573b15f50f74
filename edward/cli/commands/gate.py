"""The gate's report, which `export` and `validate` share."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from edward.cli.console import Console

if TYPE_CHECKING:
    from edward_export import Verdict

_FIGURES = ("identical", "top-1", "median KL", "chrF", "vs reference", "vs uncut", "collapsed")
HEADER = ("direction", *_FIGURES, "gate")


def rows(
    lead: Sequence[object], verdict: "Verdict | None", absent: str = "not run"
) -> Iterator[list[object]]:
    """One for each direction. Only the first has the cells of `lead`."""
    if verdict is None:
        yield [*lead, *["-"] * (len(HEADER) - 1), absent]
        return
    for direction, own in verdict.directions.items():
        yield [
            *lead,
            direction,
            f"{own.identical_fraction:.1%}",
            f"{own.top1_agreement:.1%}",
            "-" if own.median_kl is None else f"{own.median_kl:.1e}",
            f"{own.chrf:.1f}",
            f"{own.chrf_delta:+.2f}",
            f"{own.total_chrf_delta:+.2f}",
            f"{own.collapsed}/{own.long_sentences}",
            "passed" if own.passed else "FAILED",
        ]
        lead = [""] * len(lead)


def footnote(verdict: "Verdict") -> str:
    return f"{verdict.sentences:,} sentences of {verdict.corpus}, run with {verdict.executed_with}."


def show_failure(what: str, verdict: "Verdict", console: Console) -> None:
    lines = [f"{what} failed its gate.", *(f"- {failure}" for failure in verdict.failures)]
    cure = "Try --precision fp32, a wider --width, or a longer --shortlist if it has one."
    if any("floor" in failure for failure in verdict.failures):
        cure = "Train it for longer, try a wider --width, or check the corpus's languages."
    lines.append(f"{cure} If the loss is acceptable, loosen the limit (see --help).")
    console.error("\n".join(lines))
    for sentence in verdict.worst:
        console.quote(f"{sentence.pair.direction}: {sentence.pair.source}")
        console.quote(f"  reference: {sentence.reference}\n  bundle:    {sentence.bundle}")
