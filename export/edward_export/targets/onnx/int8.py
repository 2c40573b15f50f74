"""A matrix in eight bits, multiplied so that no token's result depends on another token."""

import numpy as np
import onnx

from edward_export.quantise.rounding import Quantised
from edward_export.targets.onnx.graph import GraphBuilder, Value


class Int8Matrix:
    """Signed weights take the fast kernels, in a third of the time of unsigned ones."""

    def __init__(self, graph: GraphBuilder, name: str, rounded: Quantised, is_table: bool) -> None:
        """A table is stored as [word, size], so that a word is looked up in one piece."""
        self._graph, self._op, self._is_table = graph, graph.op, is_table
        level_oi = rounded.level_oi.numpy()
        self._levels = graph.weight(name, level_oi if is_table else level_oi.T)
        self._scales = graph.weight(f"{name}.scale", rounded.scale_og[:, 0].numpy())

    def multiply(self, x: Value, unsigned: bool = False) -> Value:
        """Each token is rounded on a scale of its own. An `unsigned` one gains a bit.

        DynamicQuantizeMatMul has one scale for a whole batch. With it, a sentence changes with its
        neighbours, and T5's first token, which is nearly all one channel, drowns the others.
        """
        op = self._op
        step = 1 / 255 if unsigned else 1 / 127
        zero = self._graph.constant(np.array(0 if unsigned else 128, np.uint8))
        # A row of zeros gets whatever levels 0 / 0 gives, and its peak then cancels them.
        peak = op("ReduceMax", x if unsigned else op("Abs", x), [-1])
        levels = op("QuantizeLinear", op("Div", x, peak), step, zero)
        # ONNX Runtime transposes a table while loading, and keeps only the packed result.
        level_io = op("Transpose", self._levels) if self._is_table else self._levels
        kind = "com.microsoft.MatMulIntegerToFloat"
        return op("Mul", op(kind, levels, level_io, step, self._scales, zero), peak)

    def look_up(self, ids_bt: Value) -> Value:
        op = self._op
        level_btd = op("Cast", op("Gather", self._levels, ids_bt), to=onnx.TensorProto.FLOAT)
        return op("Mul", level_btd, op("Unsqueeze", op("Gather", self._scales, ids_bt), [-1]))
