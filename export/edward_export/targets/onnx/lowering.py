"""Lowers a variant to ONNX Runtime's fastest operators.

The stock exporter would spell attention out in many small nodes, need a second tool to quantise,
and store the tied embedding once in each graph.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import onnx

from edward.model import attention
from edward_export.targets.onnx.graph import GraphBuilder, Value
from edward_export.targets.onnx.weights import Weights
from edward_export.targets.tracing import Rules, Weight
from edward_export.variant.cut import Variant

_ELEMENTWISE = {
    "sub": "Sub",
    "mul": "Mul",
    "ge": "GreaterOrEqual",
    "eq": "Equal",
    "minimum": "Min",
    "where": "Where",
    "relu": "Relu",
    "sigmoid": "Sigmoid",
    "log": "Log",
    "sqrt": "Sqrt",
    "sin": "Sin",
    "cos": "Cos",
}


@dataclass(frozen=True)
class Buffer(Value):
    """A past that may be longer than what it holds, so that a step can add to it in place."""

    filled: Value
    """As a scalar."""
    filled_b: Value
    after: Value
    """The length once this step's token is in."""


@dataclass(frozen=True)
class _Bias:
    """What hides or favours keys, as the two inputs that MultiHeadAttention has for it."""

    mask: Value | None = None
    added: Value | None = None


class Lowering(Rules):
    FUSED = (
        attention.attend,
        attention.attend_to_self,
        attention.split_heads,
        attention.padding_bias,
    )

    def __init__(self, variant: Variant, graph: GraphBuilder) -> None:
        super().__init__(variant)
        self.variant, self.graph = variant, graph
        self.weights = Weights(variant, graph)
        self._op, self._plain = graph.op, self.weights.plain

    def _apply(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        if name in _ELEMENTWISE:
            return self._op(_ELEMENTWISE[name], *map(self._plain, args))
        return super()._apply(name, *args, **kwargs)

    # Weights

    def _linear(self, x: Value, weight: Weight, bias: Weight | None = None) -> Value:
        return self.weights.multiply(x, weight, bias)

    def _embedding(self, ids: Value, table: Weight, **_: object) -> Value:
        return self.weights.look_up(ids, table)

    def _layer_norm(self, x: Value, _: object, weight: Weight, bias: Weight, eps: float) -> Value:
        scale, shift = self._plain(weight), self._plain(bias)
        return self._op("LayerNormalization", x, scale, shift, epsilon=eps)

    def _rms_norm(self, x: Value, _: object, weight: Weight, eps: float) -> Value:
        # Opset 18 has no operator for it, but ONNX Runtime fuses this very spelling.
        mean = self._op("ReduceMean", self._op("Pow", x, 2.0), [-1])
        root = self._op("Sqrt", self._op("Add", mean, eps))
        return self._op("Mul", self._op("Div", x, root), self._plain(weight))

    # Attention

    def _padding_bias(self, mask: Value) -> _Bias:
        return _Bias(mask)

    def _split_heads(self, x: Value, heads: int) -> Value:
        return self._op("Transpose", self._unflatten(x, 2, (heads, -1)), perm=[0, 2, 1, 3])

    def _attend(self, query: Value, memory: list[Value], bias: _Bias, heads: int) -> Value:
        # Spelled out, because MultiHeadAttention would copy the memory at every step.
        op, (key, value), scale = self._op, memory, self.variant.model.config.head_size**-0.5
        # Scaled apart: a product that also scales misses the kernel for one row, and takes thrice.
        query = self._split_heads(op("Mul", query, scale), heads)
        scores = op("com.microsoft.FusedMatMul", query, key, transB=1)
        hiding = op("Where", op("Cast", bias.mask, to=onnx.TensorProto.BOOL), 0.0, attention.MASKED)
        weights = op("Softmax", op("Add", scores, op("Unsqueeze", hiding, [1, 2])))
        return self._flatten(self._permute(op("MatMul", weights, value), 0, 2, 1, 3), 2)

    def _attend_to_self(
        self, projected: Value, past: list[Value] | None, bias: _Bias | Value | None, heads: int
    ) -> tuple[Value, list[Value]]:
        bias = bias if isinstance(bias, _Bias) else _Bias(added=bias)
        if past and isinstance(buffer := past[0], Buffer):
            inputs = [projected, None, None, *past, buffer.filled_b, buffer.after]
            inputs += [None, None, None, bias.added] if bias.added else []
            kind = "com.microsoft.GroupQueryAttention"
            mixed, *present = self.graph.multi_op(
                kind, 3, *inputs, num_heads=heads, kv_num_heads=heads
            )
            return mixed, present
        inputs = [*self._chunk(projected, 3, dim=-1), None, bias.mask, bias.added, *(past or ())]
        kind, masked = "com.microsoft.MultiHeadAttention", attention.MASKED
        mixed, *present = self.graph.multi_op(
            kind, 3 if past else 1, *inputs, num_heads=heads, mask_filter_value=masked
        )
        return mixed, present

    # Sparse routing

    def _branches(self, experts: list[str], total: Value, x: Value, gates: Value) -> Value:
        def add_expert(expert: int, total: Value) -> Value:
            gate = self._op("Gather", gates, self._scalar(expert), axis=2)
            chosen = self._op("Transpose", self._op("NonZero", gate))
            output = self.call("forward", self._op("GatherND", x, chosen), module=experts[expert])
            weight = self._op("Unsqueeze", self._op("GatherND", gate, chosen), [1])
            return self._op(
                "ScatterND", total, chosen, self._op("Mul", output, weight), reduction="add"
            )

        wanted = self._op("Greater", self._op("ReduceMax", gates, [0, 1], keepdims=0), 0.0)
        for expert, condition in enumerate(self._chunk(wanted, len(experts), dim=0)):
            total = self.graph.branch(condition, partial(add_expert, expert, total), total)
        return total

    # Everything else

    def _add(self, x: Value | _Bias, y: Any) -> Value | _Bias:
        if isinstance(x, _Bias):
            return _Bias(x.mask, y)
        return self._op("Add", x, self._scalar(y) if isinstance(y, int) else self._plain(y))

    def _silu(self, x: Value) -> Value:
        return self._op("com.microsoft.QuickGelu", x, alpha=1.0)

    def _gelu(self, x: Value, approximate: str) -> Value:
        return self._op(f"com.microsoft.{'FastGelu' if approximate == 'tanh' else 'Gelu'}", x)

    def _clamp(self, x: Value, least: int, most: int) -> Value:
        return self._op("Clip", x, self._scalar(least), self._scalar(most))

    def _permute(self, x: Value, *order: int) -> Value:
        return self._op("Transpose", x, perm=order)

    def _normalize(self, x: Value, p: int, dim: int, **_: object) -> Value:
        return self._op("LpNormalization", x, p=p, axis=dim)

    def _amax(self, x: Value, dim: int, keepdim: bool) -> Value:
        return self._op("ReduceMax", x, [dim], keepdims=keepdim)

    def _sum(self, x: Value, dim: int, keepdim: bool) -> Value:
        return self._op("ReduceSum", x, [dim], keepdims=keepdim)

    def _mean(self, x: Value, dim: int) -> Value:
        return self._op("ReduceMean", x, [dim], keepdims=0)

    def _expand(self, x: Value, *sizes: Value | int) -> Value:
        parts = [[1] if isinstance(size, int) else self._op("Reshape", size, [1]) for size in sizes]
        return self._op("Expand", x, self._op("Concat", *parts, axis=0))

    def _narrow(self, x: Value, dim: int, start: int, length: Value | int) -> Value:
        end = [start + length] if isinstance(length, int) else self._op("Add", length, [start])
        return self._op("Slice", x, [start], end, [dim])

    def _softmax(self, x: Value, dim: int) -> Value:
        return self._op("Softmax", x, axis=dim)

    def _pad(self, x: Value, pad: list[int], mode: str = "constant", value: float = 0.0) -> Value:
        return self._op("Pad", x, list(pad), value, [-1], mode=mode)

    def _cat(self, parts: list[Value], dim: int) -> Value:
        return self._op("Concat", *parts, axis=dim)

    def _chunk(self, x: Value, chunks: int, dim: int) -> list[Value]:
        return self.graph.multi_op("Split", chunks, x, axis=dim, num_outputs=chunks)

    def _unflatten(self, x: Value, dim: int, sizes: tuple[int, ...]) -> Value:
        return self._op("Reshape", x, [0] * dim + list(sizes))

    def _squeeze(self, x: Value, dim: int) -> Value:
        return self._op("Squeeze", x, [dim])

    def _flatten(self, x: Value, start_dim: int) -> Value:
        return self._unflatten(x, start_dim, (-1,))

    def _getitem(self, x: Any, index: Any) -> Any:
        if not isinstance(x, Value):
            return x[index]
        assert all(part in (None, slice(None)) for part in index), "only new axes are lowered"
        return self._op("Unsqueeze", x, [axis for axis, part in enumerate(index) if part is None])

    def _float(self, x: Value) -> Value:
        return self._op("Cast", x, to=onnx.TensorProto.FLOAT)

    def _size(self, x: Value, dim: int) -> Value:
        if isinstance(x, Buffer) and dim == 2:
            return x.filled
        return self._op("Gather", self._op("Shape", x), self._scalar(dim))

    def _arange(self, end: Value) -> Value:
        return self._op("Range", self._scalar(0), end, self._scalar(1))

    def _scalar(self, number: int) -> Value:
        return self.graph.constant(np.array(number, np.int64))
