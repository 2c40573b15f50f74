"""Rounding one matrix to integers."""

from dataclasses import dataclass
from typing import Literal

import torch
import torch.nn.functional as F
from torch import Tensor

INT4_GROUP = 32
_PEAK_LEVELS = torch.arange(5, 10, 0.25)  # Where a group's peak may land; past 8 it is clipped.
_GRID_SAMPLE = 128  # Weights of a row: on 128 levels, two of so many are surely neighbours.


@dataclass(frozen=True)
class Quantised:
    """weight ≈ level × scale. int8 has a scale for each row, and int4 for each group of a row."""

    level_oi: Tensor
    scale_og: Tensor
    bits: Literal[4, 8]

    def weight_oi(self) -> Tensor:
        level_ogi = self.level_oi.unflatten(1, (self.scale_og.shape[1], -1))
        return (level_ogi * self.scale_og[..., None]).flatten(1)


def to_int8(weight_oi: Tensor, pair_safe: bool = False) -> Quantised:
    """A row that was int8 before, as Marian's are, keeps its levels.

    Without VNNI, x86 adds the products of inputs 2n and 2n + 1 in 16 bits, and saturates in
    silence. An input is at most 255, so `pair_safe` lets no such pair of levels add up to more
    than 128. That costs a fraction of the bit that the usual cure, seven-bit weights, gives up.
    """
    scale_o1 = _peak(weight_oi) / _top_level(weight_oi)
    if pair_safe:
        pair_op = F.pad(weight_oi, (0, weight_oi.shape[1] % 2)).unflatten(1, (-1, 2)).sum(-1)
        # Rounding both of a pair may add one.
        overflows_o1 = _peak(pair_op) > 127.01 * scale_o1
        scale_o1 = torch.where(overflows_o1, _peak(pair_op) / 127, scale_o1)
    level_oi = (weight_oi / scale_o1).round_().to(torch.int8)
    return Quantised(level_oi, scale_o1, 8)


def to_int4(weight_oi: Tensor) -> Quantised:
    weight_ogi = weight_oi.unflatten(1, (-1, INT4_GROUP))
    scale_og1 = int4_scales(weight_ogi)
    level_oi = int4_levels(weight_ogi, scale_og1).flatten(1).to(torch.int8)
    return Quantised(level_oi, scale_og1[..., 0], 4)


def int4_levels(weight: Tensor, scale: Tensor) -> Tensor:
    return (weight / scale).round_().clamp_(-8, 7)


def int4_scales(weight_ogi: Tensor) -> Tensor:
    """For each group, the scale with the least squared error, in bfloat16 as XNNPACK keeps it."""
    peak_og1 = _peak(weight_ogi)
    best_og1, least_og1 = peak_og1, torch.full_like(peak_og1, torch.inf)
    for level in _PEAK_LEVELS:
        scale_og1 = (peak_og1 / level).bfloat16().float()
        error_ogi = int4_levels(weight_ogi, scale_og1).mul_(scale_og1).sub_(weight_ogi)
        error_og1 = error_ogi.norm(dim=-1, keepdim=True)
        best_og1 = torch.where(error_og1 < least_og1, scale_og1, best_og1)
        least_og1 = torch.minimum(error_og1, least_og1)
    return best_og1


def _top_level(weight_oi: Tensor) -> Tensor:
    """The level of each row's peak: that on the grid where the row already lies, or else 127."""
    peak_o1 = _peak(weight_oi)
    gap_oi = F.pad(weight_oi[:, :_GRID_SAMPLE].abs(), (1, 0)).sort().values.diff()
    step_o1 = torch.where(gap_oi > peak_o1 / 256, gap_oi, torch.inf).amin(-1, keepdim=True)
    top_o1 = (peak_o1 / step_o1).round().clamp(1, 127)
    level_oi = weight_oi * (top_o1 / peak_o1)
    return torch.where(_peak(level_oi.sub_(level_oi.round())) < 1e-3, top_o1, 127)


def _peak(weight: Tensor) -> Tensor:
    return weight.abs().amax(-1, keepdim=True).clamp_min(1e-12)
