"""Where the converter's own arithmetic would fail, or lose too much in fp16."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import coremltools as ct
import torch
from coremltools.converters.mil.mil import Operation
from torch import Tensor

_Table = dict[Any, Callable[..., Tensor]]

_LEAST_NORMAL = torch.finfo(torch.float16).tiny


def decompositions(in_half: bool) -> _Table:
    aten = torch.ops.aten
    table: _Table = {
        aten.alias.default: torch.clone,
        aten.where.Scalar: _where,
        aten.where.ScalarSelf: _where,
        aten.where.ScalarOther: _where,
        aten.rms_norm.default: _rms_norm,
    }
    return table | {aten.clamp_min.default: _clamp_min} if in_half else table


def precision(in_half: bool) -> object:
    if not in_half:
        return ct.precision.FLOAT32
    return ct.transform.FP16ComputePrecision(op_selector=lambda op: not _handles_angles(op))


def _where(condition: Tensor, *choices: Any) -> Tensor:
    """The converter knows only the form that takes two tensors, and no plain number."""
    dtype = torch.result_type(*choices)
    yes, no = (c if isinstance(c, Tensor) else torch.full((), c, dtype=dtype) for c in choices)
    return torch.where(condition, yes, no)


def _rms_norm(x: Tensor, shape: Sequence[int], weight: Tensor, epsilon: float) -> Tensor:
    """Scaled by the peak, so that no square overflows. The converter's form leaves ε unscaled."""
    axes, root = list(range(-len(shape), 0)), math.sqrt(epsilon)
    peak = _clamp_min(x.abs().amax(axes, keepdim=True), root)
    scaled, floor = x / peak, torch.full((), root) / peak
    return scaled / ((scaled * scaled).mean(axes, keepdim=True) + floor * floor).sqrt() * weight


def _clamp_min(x: Tensor, least: float) -> Tensor:
    """A divisor's floor must stay above zero on hardware that flushes subnormal numbers."""
    floor = max(least, _LEAST_NORMAL) if least > 0 else least
    return torch.maximum(x, torch.full((), floor, dtype=x.dtype))


def _handles_angles(op: Operation) -> bool:
    """In fp16, the angle of position 200 would be rounded to an eighth of a radian."""
    readers = [reader for output in op.outputs for reader in output.child_ops]
    return any(each.op_type in ("sin", "cos") for each in (op, *readers))
