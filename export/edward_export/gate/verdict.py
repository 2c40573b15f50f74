"""The validation gate: whether a bundle translates like its reference."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from msgspec import structs

from edward.evaluate.metrics import bleu, chrf
from edward.evaluate.significance import chrf_differs
from edward_export.gate.comparison import Comparison, Sentence
from edward_runtime.bundle.manifest import Manifest, Validation
from edward_runtime.errors import EdwardError

_CLOSE_LOGITS = 0.99
_WORST_SHOWN = 3


@dataclass(frozen=True, kw_only=True)
class Gate:
    """Limits for a bundle. One left at None takes its default for the bundle's precision."""

    min_identical: float | None = None
    """The share of translations that equal the reference's."""
    min_agreement: float | None = None
    """The share of tokens where both models would choose the same one."""
    logit_tolerance: float | None = None
    """99% of tokens must have all their logits within this of the reference's."""
    max_kl: float | None = None
    """The median KL divergence for a token. A broken graph can still pick the same words."""
    max_chrf_loss: float | None = None
    """Against the reference, and only where a paired bootstrap says that it is not noise."""
    max_drop: float | None = None
    """The chrF lost against the uncut model, by the cut and the export together."""

    def __post_init__(self) -> None:
        for name, limit in vars(self).items():
            most = 1 if name.startswith("min_") else math.inf
            if limit is not None and not 0 <= limit <= most:
                allowed = "a fraction from 0 to 1" if most == 1 else "zero or more"
                raise EdwardError(f"`{name}` cannot be {limit}.\nGive {allowed}.")


DEFAULT_GATES = {
    "fp32": Gate(min_identical=0.99, logit_tolerance=1e-3, max_kl=1e-5),
    "fp16": Gate(min_agreement=0.99, max_kl=3e-4),
    "int8": Gate(min_agreement=0.95, max_chrf_loss=0.5, max_kl=3e-3),
    "int4": Gate(min_agreement=0.90, max_chrf_loss=1.0, max_kl=2e-2),
}


class Verdict(Validation, frozen=True, kw_only=True):
    """Unlike the figures, the sentences are the user's text, and stay out of the bundle."""

    worst: tuple[Sentence, ...]

    def figures(self) -> Validation:
        return Validation(**{name: getattr(self, name) for name in Validation.__struct_fields__})


def default_gate(manifest: Manifest) -> Gate:
    gate, loose = DEFAULT_GATES[manifest.precision], DEFAULT_GATES["int4"]
    if not manifest.shortlist:
        return gate
    # A list changes translations as int4 does, but not the logits of the words that are on it,
    # unless they are a roster's, whose routings each share out their probability among them.
    return Gate(
        min_agreement=loose.min_agreement,
        max_chrf_loss=loose.max_chrf_loss,
        logit_tolerance=None if manifest.roster else gate.logit_tolerance,
        max_kl=gate.max_kl,
    )


def judge(comparison: Comparison, defaults: Gate, overrides: Gate, corpus: str) -> Verdict:
    given = {name: limit for name, limit in vars(overrides).items() if limit is not None}
    gate = replace(defaults, **given)
    measured = _measure(comparison, gate.logit_tolerance, corpus)
    failures = tuple(_failures(measured, gate, comparison.sentences))
    return structs.replace(measured, passed=not failures, failures=failures)


def _measure(comparison: Comparison, tolerance: float | None, corpus: str) -> Verdict:
    sentences = comparison.sentences
    own, reference, uncut, targets = _columns(sentences)
    own_chrf, reference_chrf, uncut_chrf = (chrf(o, targets) for o in (own, reference, uncut))
    own_bleu, reference_bleu = _mean_bleu(sentences)
    changed = [sentence for sentence in sentences if sentence.bundle != sentence.reference]
    finite = np.isfinite(comparison.logit_error).all()
    close = np.less_equal(comparison.logit_error, 1e-3 if tolerance is None else tolerance)
    return Verdict(
        passed=False,
        failures=(),
        executed_with=comparison.executed_with,
        corpus=corpus,
        sentences=len(sentences),
        identical_fraction=1 - len(changed) / len(sentences),
        top1_agreement=float(np.mean(comparison.same_top1)),
        close_logits_fraction=float(close.mean()),
        median_kl=max(0.0, float(np.median(comparison.kl))) if finite else None,
        chrf=own_chrf,
        bleu=own_bleu,
        chrf_delta=own_chrf - reference_chrf,
        bleu_delta=own_bleu - reference_bleu,
        cut_chrf_delta=reference_chrf - uncut_chrf,
        total_chrf_delta=own_chrf - uncut_chrf,
        worst=tuple(sorted(changed, key=lambda s: chrf([s.bundle], [s.reference]))[:_WORST_SHOWN]),
    )


def _failures(measured: Verdict, gate: Gate, sentences: list[Sentence]) -> Iterator[str]:
    close_limit = None if gate.logit_tolerance is None else _CLOSE_LOGITS
    for what, share, least in (
        ("translations identical", measured.identical_fraction, gate.min_identical),
        ("top-1 agreement", measured.top1_agreement, gate.min_agreement),
        (f"logits within {gate.logit_tolerance}", measured.close_logits_fraction, close_limit),
    ):
        if least is not None and share < least:
            yield f"{what}: {share:.1%}, below {least:.1%}"

    if measured.median_kl is None:
        yield "the logits hold NaN or infinity"
    elif gate.max_kl is not None and measured.median_kl > gate.max_kl:
        yield f"median KL divergence: {measured.median_kl:.2g}, above {gate.max_kl:g}"

    own, reference, _, targets = _columns(sentences)
    lost, dropped = -measured.chrf_delta, -measured.total_chrf_delta
    too_low = gate.max_chrf_loss is not None and lost > gate.max_chrf_loss
    if too_low and chrf_differs(own, reference, targets):
        yield f"chrF lost against the reference: {lost:.2f}, above {gate.max_chrf_loss:g}"
    if gate.max_drop is not None and dropped > gate.max_drop:
        yield f"chrF lost against the uncut model: {dropped:.2f}, above {gate.max_drop:g}"


def _columns(sentences: list[Sentence]) -> list[tuple[str, ...]]:
    return list(
        zip(*((s.bundle, s.reference, s.uncut, s.pair.target) for s in sentences), strict=True)
    )


def _mean_bleu(sentences: list[Sentence]) -> list[float]:
    """Of the bundle and of the reference, averaged over directions."""
    scores = []
    for direction in dict.fromkeys(sentence.pair.direction for sentence in sentences):
        own, reference, _, targets = _columns(
            [s for s in sentences if s.pair.direction == direction]
        )
        scores.append([bleu(own, targets, direction), bleu(reference, targets, direction)])
    return np.mean(scores, axis=0).tolist()
