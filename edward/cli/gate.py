"""The gate's report, which `export` and `validate` share."""

from typing import TYPE_CHECKING

from edward.cli.console import Console

if TYPE_CHECKING:
    from edward_export import Verdict

HEADER = ("identical", "top-1", "median KL", "chrF", "vs reference", "vs uncut", "gate")


def cells(verdict: "Verdict | None") -> list[str]:
    if verdict is None:
        return ["-"] * (len(HEADER) - 1) + ["not run"]
    return [
        f"{verdict.identical_fraction:.1%}",
        f"{verdict.top1_agreement:.1%}",
        "-" if verdict.median_kl is None else f"{verdict.median_kl:.1e}",
        f"{verdict.chrf:.1f}",
        f"{verdict.chrf_delta:+.2f}",
        f"{verdict.total_chrf_delta:+.2f}",
        "passed" if verdict.passed else "FAILED",
    ]


def footnote(verdict: "Verdict") -> str:
    return f"{verdict.sentences:,} sentences of {verdict.corpus}, run with {verdict.executed_with}."


def show_failure(what: str, verdict: "Verdict", console: Console) -> None:
    lines = [f"{what} failed its gate.", *(f"- {failure}" for failure in verdict.failures)]
    lines.append(
        "Try --precision fp32, a wider --width, or a longer --shortlist if it has one. If the loss "
        "is acceptable, loosen the limit (see --help)."
    )
    console.error("\n".join(lines))
    for sentence in verdict.worst:
        console.quote(f"{sentence.pair.direction}: {sentence.pair.source}")
        console.quote(f"  reference: {sentence.reference}\n  bundle:    {sentence.bundle}")
