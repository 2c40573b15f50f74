"""A matrix in eight bits, rounded so that no processor's fast kernel can overflow on it."""

import onnx
import torch
import torch.nn.functional as F
from torch import Tensor

from edward_export.quantise.rounding import Quantised, to_int8
from edward_export.targets.onnx.graph import GraphBuilder, Value

_MULTIPLY = "com.microsoft.DynamicQuantizeMatMul"


def to_pair_safe_int8(weight_oi: Tensor) -> Quantised:
    """Signed weights take the fast kernels, in a third of the time of unsigned ones.

    Without VNNI, x86 adds the products of inputs 2n and 2n + 1 in 16 bits, and saturates in
    silence. An input is at most 255, so no such pair of levels may add up to more than 128.
    That costs a fraction of the bit that the usual cure, seven-bit weights, gives up.
    """
    pair_op2 = F.pad(weight_oi, (0, weight_oi.shape[1] % 2)).unflatten(1, (-1, 2))
    peak_o = torch.maximum(pair_op2.sum(-1).abs().amax(1), weight_oi.abs().amax(1))
    scale_o = peak_o.clamp_min(1e-12) / 127  # Rounding both of a pair may add one.
    return Quantised((weight_oi / scale_o[:, None]).round().to(torch.int8), scale_o)


class Int8Matrix:
    """Stored as [input, output], as the operator takes it."""

    def __init__(self, graph: GraphBuilder, name: str, weight_oi: Tensor) -> None:
        rounded, self._op = to_pair_safe_int8(weight_oi), graph.op
        self._levels = graph.weight(name, rounded.level_oi.T.numpy())
        self._scales = graph.weight(f"{name}.scale", rounded.scale_o.numpy())

    def multiply(self, x: Value, bias: Value | None = None) -> Value:
        return self._op(_MULTIPLY, x, self._levels, self._scales, None, bias)


class Int8Table:
    """Stored once, as [word, size], so that a word is looked up in one piece."""

    def __init__(self, graph: GraphBuilder, name: str, table_vd: Tensor, scores: bool) -> None:
        rounded, self._op = (to_pair_safe_int8 if scores else to_int8)(table_vd), graph.op
        self._levels = graph.weight(name, rounded.level_oi.numpy())
        self._scales = graph.weight(f"{name}.scale", rounded.scale_o.numpy())

    def multiply(self, x: Value, bias: Value | None = None) -> Value:
        # ONNX Runtime transposes it while loading, and keeps only the packed result.
        return self._op(_MULTIPLY, x, self._op("Transpose", self._levels), self._scales, None, bias)

    def look_up(self, ids_bt: Value) -> Value:
        op = self._op
        level_btd = op("Cast", op("Gather", self._levels, ids_bt), to=onnx.TensorProto.FLOAT)
        return op("Mul", level_btd, op("Unsqueeze", op("Gather", self._scales, ids_bt), [-1]))
