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
