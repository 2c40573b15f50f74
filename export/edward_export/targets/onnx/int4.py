"""A matrix in four bits, stored once for the operator that multiplies and the one that looks up."""

import numpy as np
import onnx
from ml_dtypes import bfloat16

from edward_export.quantise.rounding import INT4_GROUP, Quantised
from edward_export.targets.onnx.graph import GraphBuilder, Value

_ZERO = 8  # Both operators' default.
_INT8_ACTIVATIONS = 4  # The accuracy level that rounds activations, a group at a time.


class Int4Matrix:
    def __init__(self, graph: GraphBuilder, name: str, rounded: Quantised) -> None:
        self._op = graph.op
        self._outputs, self._inputs = rounded.level_oi.shape
        nibble_ogi = (rounded.level_oi.numpy() + _ZERO).astype(np.uint8)
        nibble_ogi = nibble_ogi.reshape(self._outputs, -1, INT4_GROUP)
        self._packed = graph.weight(name, nibble_ogi[..., 0::2] | nibble_ogi[..., 1::2] << 4)
        stored = graph.weight(f"{name}.scale", rounded.scale_og.numpy().astype(bfloat16))
        self._scales = self._op("Cast", stored, to=onnx.TensorProto.FLOAT)

    def multiply(self, x: Value) -> Value:
        return self._op(
            "com.microsoft.MatMulNBits",
            x,
            self._packed,
            self._scales,
            K=self._inputs,
            N=self._outputs,
            bits=4,
            block_size=INT4_GROUP,
            accuracy_level=_INT8_ACTIVATIONS,
        )

    def look_up(self, ids_bt: Value) -> Value:
        scales = self._op("Unsqueeze", self._scales, [2])
        kind = "com.microsoft.GatherBlockQuantized"
        row_btgi = self._op(
            kind, self._packed, ids_bt, scales, quantize_axis=2, block_size=INT4_GROUP
        )
        return self._op("Reshape", row_btgi, [0, 0, -1])
