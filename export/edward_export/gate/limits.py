"""What a bundle must reach to pass, in each of its directions."""

import math
from dataclasses import dataclass, replace

from edward_runtime.bundle.manifest import Manifest
from edward_runtime.errors import EdwardError

_SHARES = ("min_identical", "min_agreement", "max_collapsed", "max_expert_error")


@dataclass(frozen=True, kw_only=True)
class Gate:
    """Limits for a bundle. One left at None takes its default for the bundle's precision."""

    min_chrf: float | None = None
    """Against the corpus's own translations. By default 10, and clearly more than chance."""
    min_identical: float | None = None
    """The share of translations that equal the reference's."""
    min_agreement: float | None = None
    """The share of tokens where both models would choose the same one."""
    logit_tolerance: float | None = None
    """99% of tokens must have all their logits within this of the reference's."""
    max_kl: float | None = None
    """The median KL divergence for a token. A broken graph can still pick the same words."""
    max_expert_error: float | None = None
    """The share by which the experts' output is too large or too small."""
    max_collapsed: float | None = None
    """The share of long sentences that have little in common with the reference's."""
    max_chrf_loss: float | None = None
    """Against the reference, or the whole vocabulary, and only where it is more than noise."""
    max_drop: float | None = None
    """The chrF lost against the uncut model, by the cut and the export together."""

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            most = 1 if name in _SHARES else 100 if name == "min_chrf" else math.inf
            if limit is not None and not 0 <= limit <= most:
                allowed = "zero or more" if most == math.inf else f"a number from 0 to {most}"
                raise EdwardError(f"`{name}` cannot be {limit}.\nGive {allowed}.")

    def over(self, defaults: "Gate") -> "Gate":
        given = {name: limit for name, limit in vars(self).items() if limit is not None}
        return replace(defaults, **given)


_FINE = Gate(max_expert_error=0.03, max_collapsed=0.001)
DEFAULT_GATES = {
    "fp32": Gate(min_identical=0.99, logit_tolerance=1e-3, max_kl=1e-5),
    "fp16": replace(_FINE, min_agreement=0.99, max_kl=3e-4),
    "int8": replace(_FINE, min_agreement=0.95, max_chrf_loss=0.5, max_kl=3e-3),
    "int4": Gate(min_agreement=0.90, max_chrf_loss=1.0, max_kl=2e-2),
}
TRIMMING_LOSS = 0.5
"""The most chrF that a smaller vocabulary may cost, where the precision sets no limit."""


def default_gate(manifest: Manifest, is_trimmed: bool) -> Gate:
    gate, loose = DEFAULT_GATES[manifest.precision], DEFAULT_GATES["int4"]
    if not manifest.shortlist:
        return gate.over(Gate(max_chrf_loss=TRIMMING_LOSS)) if is_trimmed else gate
    # A list changes translations as int4 does, but not the logits of the words that are on it,
    # unless they are a roster's, whose routings each share out their probability among them.
    logits = Gate() if manifest.roster else gate
    return replace(
        loose,
        max_kl=gate.max_kl,
        logit_tolerance=logits.logit_tolerance,
        max_expert_error=logits.max_expert_error,
    )
