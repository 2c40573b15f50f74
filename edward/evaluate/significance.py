"""Whether a difference in quality is more than noise."""

from dataclasses import dataclass

from sacrebleu.metrics import CHRF
from sacrebleu.metrics.base import Metric
from sacrebleu.significance import PairedTest, Result

from edward.evaluate.metrics import Lines, bleu_for, ter_for

LEVEL = 0.05
FEW_SENTENCES = 50
"""Resamples of fewer vary too little: those of one sentence make any difference significant."""


@dataclass(frozen=True)
class PValues:
    """How often chance alone would make two systems' scores differ as much, in either direction."""

    bleu: float
    chrf: float
    ter: float


def paired_bootstrap(outputs: Lines, baseline: Lines, references: Lines, direction: str) -> PValues:
    texts = (outputs, baseline, references)
    return PValues(
        bleu=_p_value(bleu_for(direction), *texts),
        chrf=_p_value(CHRF(), *texts),
        ter=_p_value(ter_for(direction), *texts),
    )


def _p_value(metric: Metric, outputs: Lines, baseline: Lines, references: Lines) -> float:
    """By sacreBLEU's paired bootstrap, with 1,000 seeded resamples."""
    systems = [("baseline", baseline), ("system", outputs)]
    _, results = PairedTest(systems, {"metric": metric}, [references], "bs", n_samples=1000)()
    _, (theirs, ours) = results.values()
    assert isinstance(theirs, Result) and isinstance(ours, Result) and ours.p_value is not None
    # It counts only resamples that differ by more, so equal systems would get its least p.
    return 1.0 if ours.score == theirs.score else float(ours.p_value)
