"""Whether a bundle translates like its reference, and well enough to ship."""

import math
from collections.abc import Iterator, Mapping, Sequence
from statistics import NormalDist, fmean

import numpy as np
from msgspec import structs

from edward.evaluate.metrics import bleu, chrf
from edward_export.gate.comparison import Comparison, Sentence
from edward_export.gate.expert_error import beyond_noise
from edward_export.gate.limits import Gate
from edward_runtime.bundle.manifest import Validation

_CLOSE_LOGITS = 0.99
_LEAST_KL = 1e-9
_WORST_SHOWN = 3
_LEAST_CHRF, _ABOVE_CHANCE = 10, 2
_LONG_WORDS, _COLLAPSED_CHRF = 15, 35
_FALSE_ALARMS = 0.01  # The most of the bundles that lose nothing that chrF's noise may refuse.


class Verdict(Validation, frozen=True, kw_only=True):
    """Unlike the figures, the sentences are the user's text, and stay out of the bundle."""

    worst: tuple[Sentence, ...]

    def figures(self) -> Validation:
        return Validation(**{name: getattr(self, name) for name in Validation.__struct_fields__})


def judge_each(comparisons: Mapping[str, Comparison], gate: Gate, corpus: str) -> Verdict:
    """Each direction must pass on its own. The figures at the top are of all together."""
    level = _FALSE_ALARMS / len(comparisons)
    verdicts = {name: judge(own, gate, corpus, level) for name, own in comparisons.items()}
    failures = tuple(
        f"{failure}, in {direction}" if len(verdicts) > 1 else failure
        for direction, verdict in verdicts.items()
        for failure in verdict.failures
    )
    return structs.replace(
        _measure(list(comparisons.values()), gate, corpus),
        passed=not failures,
        failures=failures,
        directions={direction: verdict.figures() for direction, verdict in verdicts.items()},
    )


def judge(comparison: Comparison, gate: Gate, corpus: str, level: float = _FALSE_ALARMS) -> Verdict:
    measured = _measure([comparison], gate, corpus)
    failures = (
        *_token_failures(measured, gate, comparison),
        *_text_failures(measured, gate, comparison),
        *_loss_failures(gate, comparison, level),
    )
    return structs.replace(measured, passed=not failures, failures=failures)


def _measure(comparisons: Sequence[Comparison], gate: Gate, corpus: str) -> Verdict:
    sentences = [sentence for each in comparisons for sentence in each.sentences]
    own, reference, uncut, targets = _columns(sentences)
    scores = {outputs: chrf(outputs, targets) for outputs in {own, reference, uncut}}
    own_bleu, reference_bleu = map(fmean, zip(*map(_bleu, comparisons), strict=True))
    likeness = {s: chrf([s.bundle], [s.reference]) for s in sentences if s.bundle != s.reference}
    long = [sentence for sentence in sentences if _is_long(sentence)]
    tokens = [np.array([each.same_top1, each.logit_error, each.kl]) for each in comparisons]
    same_top1, logit_error, kl = np.hstack(tokens)
    tolerance = 1e-3 if gate.logit_tolerance is None else gate.logit_tolerance
    return Verdict(
        passed=False,
        failures=(),
        executed_with=comparisons[0].executed_with,
        corpus=corpus,
        sentences=len(sentences),
        identical_fraction=fmean(sentence not in likeness for sentence in sentences),
        top1_agreement=float(same_top1.mean()),
        close_logits_fraction=float(np.mean(logit_error <= tolerance)),
        median_kl=_steady(float(np.median(kl))) if np.isfinite(logit_error).all() else None,
        chrf=scores[own],
        bleu=own_bleu,
        chrf_delta=scores[own] - scores[reference],
        bleu_delta=own_bleu - reference_bleu,
        cut_chrf_delta=scores[reference] - scores[uncut],
        total_chrf_delta=scores[own] - scores[uncut],
        long_sentences=len(long),
        collapsed=sum(_differs(s.bundle, s.reference) for s in long),
        worst=tuple(sorted(likeness, key=likeness.__getitem__)[:_WORST_SHOWN]),
    )


def _steady(kl: float) -> float:
    """Without the digits that vary with PyTorch's threads, since the manifest keeps it."""
    return float(f"{kl:.2g}") if kl > _LEAST_KL else 0.0


def _token_failures(measured: Verdict, gate: Gate, comparison: Comparison) -> Iterator[str]:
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

    if (most := gate.max_expert_error) is not None:
        for stack, errors in comparison.expert_error.items():
            if error := beyond_noise(errors, most):
                yield f"error in the {stack}'s experts: {error:+.1%}, beyond {most:.1%}"


def _text_failures(measured: Verdict, gate: Gate, comparison: Comparison) -> Iterator[str]:
    floor = _default_floor(comparison.sentences) if gate.min_chrf is None else gate.min_chrf
    if measured.chrf < floor:
        yield f"chrF: {measured.chrf:.1f}, below the floor of {floor:.3g} (`min_chrf`)"

    # Where the reference is itself lost, any rounding sends it another way, and nothing is lost.
    long = [sentence for sentence in comparison.sentences if _is_long(sentence)]
    spoilt = sum(
        _differs(s.bundle, s.reference) and not _differs(s.reference, s.pair.target) for s in long
    )
    if gate.max_collapsed is not None and spoilt > (
        most := math.ceil(gate.max_collapsed * len(long))
    ):
        yield f"collapsed where the reference is right: {spoilt:,} of {len(long):,}, above {most:,}"

    if gate.max_drop is not None and (dropped := -measured.total_chrf_delta) > gate.max_drop:
        yield f"chrF lost against the uncut model: {dropped:.2f}, above {gate.max_drop:g}"


def _loss_failures(gate: Gate, comparison: Comparison, level: float) -> Iterator[str]:
    baselines = {"the reference": comparison.sentences, "the whole vocabulary": comparison.unseen}
    for baseline, sentences in baselines.items():
        if sentences and gate.max_chrf_loss is not None:
            own, reference, _, targets = _columns(sentences)
            lost = chrf(reference, targets) - chrf(own, targets)
            if lost > gate.max_chrf_loss and _is_worse(sentences, level):
                yield f"chrF lost against {baseline}: {lost:.2f}, above {gate.max_chrf_loss:g}"


def _default_floor(sentences: Sequence[Sentence]) -> float:
    """Any text shares letters with any other, so it must beat its score on the wrong sentences."""
    own, _, _, targets = _columns(sentences)
    half = len(targets) // 2  # Neighbours are often alike.
    distant = targets[half:] + targets[:half]
    wrong = [(a, b) for a, right, b in zip(own, targets, distant, strict=True) if b != right]
    return max(_LEAST_CHRF, (chrf(*zip(*wrong, strict=True)) if wrong else 0) + _ABOVE_CHANCE)


def _is_worse(sentences: Sequence[Sentence], level: float) -> bool:
    """By a sign-flip test, which unlike a bootstrap is not fooled by two or three changes."""
    loss_n = np.array(
        [
            (chrf([s.reference], [s.pair.target]) - chrf([s.bundle], [s.pair.target]))
            * len(s.pair.target)
            for s in sentences
            if s.bundle != s.reference
        ]
    )
    # If each change were as likely a gain as a loss, their sum would vary by their norm.
    return bool(loss_n.sum() > NormalDist().inv_cdf(1 - level) * np.linalg.norm(loss_n))


def _differs(text: str, other: str) -> bool:
    return text != other and chrf([text], [other]) < _COLLAPSED_CHRF


def _is_long(sentence: Sentence) -> bool:
    """By either side, since some scripts have no spaces."""
    pair = sentence.pair
    return max(len(pair.source.split()), len(pair.target.split())) >= _LONG_WORDS


def _columns(sentences: Sequence[Sentence]) -> list[tuple[str, ...]]:
    return list(
        zip(*((s.bundle, s.reference, s.uncut, s.pair.target) for s in sentences), strict=True)
    )


def _bleu(comparison: Comparison) -> tuple[float, float]:
    own, reference, _, targets = _columns(comparison.sentences)
    direction = comparison.sentences[0].pair.direction
    return bleu(own, targets, direction), bleu(reference, targets, direction)
