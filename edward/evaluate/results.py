"""What `evaluate` finds for one corpus, direction and width."""

from dataclasses import dataclass, field

from edward.evaluate.sentences import Sentence
from edward.evaluate.significance import PValues
from edward.inference.dials import AS_TRAINED, Dials


@dataclass(frozen=True, kw_only=True)
class Scores:
    bleu: float
    chrf: float
    ter: float
    comet: float | None = None


@dataclass(frozen=True, kw_only=True)
class Baseline(Scores):
    """Another system's scores on the same sentences."""

    model: str
    width: int | None
    p_values: PValues


@dataclass(frozen=True)
class Evaluation:
    corpus: str
    part: str
    """What was scored: its "test" split, the "whole" of it, or what was "held-out" of it."""
    direction: str
    width: int | None
    """None for a file of translations."""
    sentences: int
    bleu: float
    chrf: float
    ter: float
    signature: str
    """sacreBLEU's, for BLEU. chrF has its defaults; TER too, but into scripts without spaces."""
    active_experts: float | None
    """None for a bundle, whose routing stays inside its graphs."""
    least_expert_share: float | None
    executed_with: str = ""
    dials: Dials = AS_TRAINED
    """As they were in effect: tuned, and with what a bundle has built in."""
    comet: float | None = None
    training_pairs: int | None = None
    """Of this direction, if known."""
    trained_on: int = 0
    """The pairs that are left out, since the model or the baseline was trained on them."""
    overlap_known: bool = False
    """Whether all their training is on record, so that no scored pair can have been in it."""
    baseline: Baseline | None = None
    uncapped: Scores | None = None
    """Of a checkpoint that runs under a cap or an α, without them."""
    bleu_kept: float | None = None
    """The score as a fraction of the uncapped one."""
    chrf_kept: float | None = None
    overshoot: dict[str, float] = field(default_factory=dict, hash=False)
    """By layer: the norm of the routed experts' sum, over the uncapped one."""
    model: str = ""
    terms: int | None = None
    """With a glossary, how often the sources have one of its terms."""
    terms_kept: float | None = None
    """The share of them whose translation is in the output."""
    worst: tuple[Sentence, ...] = ()
    most_different: tuple[Sentence, ...] = ()
    """From the baseline."""
    failures: tuple[str, ...] = ()
    """The thresholds that it misses."""


def kept(score: float, uncapped: float | None) -> float | None:
    return score / uncapped if uncapped else None
