"""Rounding weights to integers."""

from dataclasses import dataclass

import torch
from torch import Tensor

INT4_GROUP = 32
# The levels that a group's peak may land on; past 8 it is clipped. The whole numbers among them
# make a weight that is already rounded come out unchanged.
_PEAK_LEVELS = torch.arange(5, 10, 0.25)


@dataclass(frozen=True)
class Quantised:
    """weight ≈ level × scale, with one scale for each output channel."""

    level_oi: Tensor
    scale_o: Tensor


def to_int8(weight_oi: Tensor) -> Quantised:
    scale_o = weight_oi.abs().amax(dim=1).clamp_min(1e-12) / 127
    return Quantised((weight_oi / scale_o[:, None]).round().to(torch.int8), scale_o)


@dataclass(frozen=True)
class Grouped:
    """weight ≈ level × scale, with one scale for each group of inputs of each output channel."""

    level_oi: Tensor
    scale_og: Tensor


def to_int4(weight_oi: Tensor) -> Grouped:
    weight_ogi = weight_oi.unflatten(1, (-1, INT4_GROUP))
    scale_og1 = int4_scales(weight_ogi)
    return Grouped(int4_levels(weight_ogi, scale_og1).flatten(1).to(torch.int8), scale_og1[..., 0])


def to_grouped(weight_oi: Tensor, in_four_bits: bool) -> Grouped:
    """Either precision in one form: int8 has a single group for each output channel."""
    if in_four_bits:
        return to_int4(weight_oi)
    whole = to_int8(weight_oi)
    return Grouped(whole.level_oi, whole.scale_o[:, None])


def int4_levels(weight: Tensor, scale: Tensor) -> Tensor:
    return (weight / scale).round_().clamp_(-8, 7)


def int4_scales(weight_ogi: Tensor) -> Tensor:
    """For each group, the scale with the least squared error, in bfloat16 as XNNPACK keeps it."""
    peak_og1 = weight_ogi.abs().amax(-1, keepdim=True).clamp_min(1e-12)
    best_og1, least_og1 = peak_og1, torch.full_like(peak_og1, torch.inf)
    for level in _PEAK_LEVELS:
        scale_og1 = (peak_og1 / level).bfloat16().float()
        error_ogi = int4_levels(weight_ogi, scale_og1).mul_(scale_og1).sub_(weight_ogi)
        error_og1 = error_ogi.norm(dim=-1, keepdim=True)
        best_og1 = torch.where(error_og1 < least_og1, scale_og1, best_og1)
        least_og1 = torch.minimum(error_og1, least_og1)
    return best_og1
