"""Measuring an error in the experts' output that is smaller than the noise of rounding.

Rounding moves the logits in no particular direction. Experts that are too loud or too quiet move
them along one, which the reference shows when its own experts are made a little louder.
"""

import copy
from collections.abc import Sequence

import numpy as np

from edward.model.transformer import Transformer
from edward_runtime.search.backend import Floats
from edward_runtime.search.shortlist import UNLISTED

STACKS = ("encoder", "decoder")
_LOUDER = 0.02  # Small enough for the logits to follow in a line.
_STANDARD_ERRORS = 3


def with_louder_experts(model: Transformer, stack: str) -> Transformer:
    """It shares the weights of `model`."""
    louder = copy.deepcopy(model, {id(weight): weight for weight in model.parameters()})
    for layer in louder.get_submodule(stack).children():
        experts = layer.get_submodule("experts")
        experts.register_forward_hook(lambda _, __, output: output * (1 + _LOUDER))
    return louder


def expert_errors(expected_tv: Floats, actual_tv: Floats, louder_tv: Floats) -> list[float]:
    """For each token, the error in the experts that best explains the error in its logits."""
    is_scored_tv = actual_tv != UNLISTED
    shift_tv = louder_tv - expected_tv
    # What all logits share changes no probability.
    shift_tv = (shift_tv - shift_tv.mean(-1, keepdims=True, where=is_scored_tv)) * is_scored_tv
    with np.errstate(invalid="ignore", divide="ignore"):
        error_t = ((actual_tv - expected_tv) * shift_tv).sum(-1) / np.square(shift_tv).sum(-1)
    return list(_LOUDER * error_t[np.isfinite(error_t)])


def beyond_noise(errors: Sequence[float], limit: float) -> float | None:
    """Their median, if it is surely larger than `limit` either way."""
    if len(errors) < _STANDARD_ERRORS**2:
        return None
    # A median lies between these two quantiles, give or take so many standard errors.
    margin = _STANDARD_ERRORS * 0.5 / len(errors) ** 0.5
    low, median, high = np.quantile(errors, [0.5 - margin, 0.5, 0.5 + margin])
    return float(median) if low > limit or high < -limit else None
