"""Rounding weights to integers."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True)
class Quantised:
    """weight ≈ level × scale, with one scale for each output channel."""

    level_oi: Tensor
    scale_o: Tensor


def to_int8(weight_oi: Tensor) -> Quantised:
    scale_o = weight_oi.abs().amax(dim=1).clamp_min(1e-12) / 127
    return Quantised((weight_oi / scale_o[:, None]).round().to(torch.int8), scale_o)


INT4_GROUP = 32
_CLIPS = torch.linspace(0.7, 1.1, 17)


@dataclass(frozen=True)
class Grouped:
    """weight ≈ level × scale, with one scale for each group of inputs of each output channel."""

    level_oi: Tensor
    scale_og: Tensor


def to_int4(weight_oi: Tensor) -> Grouped:
    """Levels from -8 to 7. Each group takes the scale that rounds it best, clipping if need be."""
    weight_ogi = weight_oi.unflatten(1, (-1, INT4_GROUP))
    peak_og1 = weight_ogi.abs().amax(-1, keepdim=True).clamp_min(1e-12)
    best_og1, least_error_og1 = peak_og1, torch.full_like(peak_og1, torch.inf)
    for clip in _CLIPS:
        scale_og1 = (peak_og1 * clip / 7.5).bfloat16().float()  # As XNNPACK stores it.
        rounded_ogi = (weight_ogi / scale_og1).round().clamp(-8, 7) * scale_og1
        error_og1 = (rounded_ogi - weight_ogi).square().sum(-1, keepdim=True)
        best_og1 = torch.where(error_og1 < least_error_og1, scale_og1, best_og1)
        least_error_og1 = torch.minimum(error_og1, least_error_og1)
    level_ogi = (weight_ogi / best_og1).round().clamp(-8, 7)
    return Grouped(level_ogi.flatten(1).to(torch.int8), best_og1[..., 0])
