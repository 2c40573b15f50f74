"""Lowers a graph to a method: its arithmetic to XNNPACK, and the rest to ExecuTorch's kernels."""

import math
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import Any

import torch
from torch import Tensor, nn

from edward_export.quantise.rounding import Quantised
from edward_export.targets.executorch.method import Method, Number, Packed, UpTo, Value
from edward_export.targets.tracing import Rules, Weight
from edward_export.targets.unbatched import Encode, Step

Operand = Value | Weight | float

_ARITHMETIC = {"add": "Add", "sub": "Subtract", "mul": "Multiply"}
_COMPARISONS = ("eq", "ge", "gt", "lt")
_UNARY = ("cos", "sigmoid", "sin", "sqrt")
_TRANSPOSE_SECOND = 1  # A flag of XNNPACK's matrix product.
_FLOAT = 6  # As a ScalarType.


def method_of(graph: Encode | Step) -> Method:
    """For any source and past length up to the model's limit."""
    limit = UpTo(graph.variant.model.config.max_length)
    inputs = [
        Value([limit if isinstance(n, str) else n for n in port.shape], getattr(torch, port.dtype))
        for port in graph.inputs
    ]
    method = Method(inputs)
    return method.finish(_Lowering(graph, method).call("forward", inputs))


class _Listed(nn.Module):
    """A graph with its inputs as one list, since a trace cannot unpack `*others`."""

    def __init__(self, graph: Encode | Step) -> None:
        super().__init__()
        self.variant, self.count = graph.variant, len(graph.inputs)
        self.run: Callable[..., list[Tensor]] = graph.forward

    def forward(self, inputs: Sequence[Tensor]) -> list[Tensor]:
        return self.run(*(inputs[at] for at in range(self.count)))


class _Lowering(Rules):
    def __init__(self, graph: Encode | Step, method: Method) -> None:
        super().__init__(_Listed(graph))
        self._variant, self._method = graph.variant, method
        self._node, self._kernel = method.node, method.kernel

    def _apply(self, name: str, /, *args: Any, **kwargs: Any) -> Any:
        if name in _UNARY:
            return self._kernel(f"{name}.out", Value(args[0].shape), *args)
        if name in _COMPARISONS:
            x, y = _values(*args)
            return self._kernel(f"{name}.Tensor_out", Value(_broadcast(x, y), torch.bool), x, y)
        if name in _ARITHMETIC:
            x, y = _values(*args)
            if x.dtype == torch.float32:
                return self._binary(_ARITHMETIC[name], x, y)
            return self._kernel(f"{name}.out", Value(_broadcast(x, y), x.dtype), x, y, 1)
        return super()._apply(name, *args, **kwargs)

    # Weights

    def _linear(self, x: Value, weight: Weight, bias: Weight | None = None) -> Value:
        matrix = Packed(weight.tensor.shape, weight.tensor)
        if rounded := self._rounded(weight):
            is_table = self._variant.is_vocabulary(_name(weight))
            matrix = Packed(matrix.shape, *_stored(rounded, is_table))
            if is_table and rounded.bits == 4:
                # XNNPACK reads each byte's halves in the other order, so the inputs trade places.
                x = self._index_select(x, -1, Value.of(torch.arange(x.shape[-1]) ^ 1))
            x = self._node("Convert", Value(x.shape, torch.int8), {"input": x})
        added = bias and Packed(bias.tensor.shape, bias.tensor)
        product = Value([*x.shape[:-1], matrix.shape[0]])
        return self._node("FullyConnected", product, {"input1": x, "filter": matrix, "bias": added})

    def _embedding(self, ids: Value, table: Weight, **_: object) -> Value:
        rows = Value([*ids.shape, table.tensor.shape[1]])
        if not (rounded := self._rounded(table)):
            return self._kernel("embedding.out", rows, *_values(table), ids, -1, False, False)
        levels, scales = map(Value.of, _stored(rounded, is_table=True))
        ids = self._to(ids, torch.int64)
        kind, top = ("byte", 127) if rounded.bits == 8 else ("4bit", 7)
        operator = f"quantized_decomposed::embedding_{kind}.dtype_out"
        return self._kernel(operator, rows, levels, scales, None, -top - 1, top, ids, _FLOAT)

    def _rounded(self, weight: Weight) -> Quantised | None:
        return self._variant.quantised.get(_name(weight))

    def _layer_norm(self, x: Value, _: object, weight: Weight, bias: Weight, eps: float) -> Value:
        outputs = [Value(x.shape), *(Value([*x.shape[:-1], 1]) for _ in ("mean", "deviation"))]
        arguments = x, [x.shape[-1]], *_values(weight, bias), eps
        self._method.call("native_layer_norm.out", *arguments, *outputs, outputs)
        return outputs[0]

    def _rms_norm(self, x: Value, _: object, weight: Weight, eps: float) -> Value:
        total = self._sum(self._binary("Multiply", x, x), -1, keepdim=True)
        mean = self._binary("Add", self._binary("Div", total, x.shape[-1]), eps)
        factor = self._node("ReciprocalSquareRoot", Value(mean.shape), {"input": mean})
        return self._binary("Multiply", self._binary("Multiply", x, factor), weight)

    # Attention

    def _scaled_dot_product_attention(
        self, query: Value, key: Value, value: Value, bias: Value
    ) -> Value:
        query = self._binary("Multiply", query, key.shape[-1] ** -0.5)
        scores = self._binary("Add", self._bmm(query, key, transposed=True), bias)
        return self._bmm(self._softmax(scores, -1), value)

    def _bmm(self, x: Value, y: Value, transposed: bool = False) -> Value:
        product = Value([*x.shape[:-1], y.shape[-2 if transposed else -1]])
        flags = _TRANSPOSE_SECOND if transposed else 0
        return self._node("BatchMatrixMultiply", product, {"input1": x, "input2": y}, flags=flags)

    # Sparse routing

    def _branches(self, experts: list[str], total_1td: Value, x_1td: Value, gates: Value) -> Value:
        gate_te = self._select(gates, 0, 0)
        for at, expert in enumerate(experts):
            gate_t = self._select(gate_te, 1, at)
            with self._method.only_if(self._kernel("any.all_out", Value([], torch.bool), gate_t)):
                if isinstance(gate_t.shape[0], UpTo):
                    added_1td = self._for_its_tokens(expert, x_1td, gate_t)
                else:
                    output_1td = self.call("forward", x_1td, module=expert)
                    added_1td = self._binary("Multiply", output_1td, gate_t)
                self._kernel("add.out", total_1td, total_1td, added_1td, 1)
        return total_1td

    def _for_its_tokens(self, expert: str, x_1td: Value, gate_t: Value) -> Value:
        chosen_n1 = self._kernel("nonzero.out", Value([*gate_t.shape, 1], torch.int64), gate_t)
        chosen_n = self._select(chosen_n1, 1, 0)
        # A product puts the outputs back in their places, since the kernels that scatter are slow.
        token_t1 = self._unsqueeze(self._arange((gate_t, 0)), 1)
        is_chosen_tn = self._apply("eq", token_t1, chosen_n)
        spread_tn = self._where(is_chosen_tn, self._unsqueeze(gate_t, 1), 0.0)
        output_1nd = self.call("forward", self._index_select(x_1td, 1, chosen_n), module=expert)
        return self._bmm(self._unsqueeze(spread_tn, 0), output_1nd)

    # Arithmetic

    def _binary(self, kind: str, *operands: Operand) -> Value:
        x, y = _values(*operands)
        return self._node(kind, Value(_broadcast(x, y)), {"input1": x, "input2": y})

    def _silu(self, x: Value) -> Value:
        return self._binary("Multiply", x, self._node("Sigmoid", Value(x.shape), {"input": x}))

    def _relu(self, x: Value) -> Value:
        return self._binary("Maximum", x, 0.0)

    def _gelu(self, x: Value, approximate: str) -> Value:
        if approximate == "none":
            return self._node("Gelu", Value(x.shape), {"input": x})
        return self._kernel("gelu.out", Value(x.shape), x, approximate)

    def _softmax(self, x: Value, dim: int) -> Value:
        assert dim == -1, "XNNPACK has no other"
        return self._node("Softmax", Value(x.shape), {"input": x})

    def _normalize(self, x: Value, p: int, dim: int, eps: float, **_: object) -> Value:
        assert p == 1, "only the router's gates, which are never negative"
        total = self._binary("Add", self._sum(x, dim, keepdim=True), eps)
        return self._binary("Div", x, total)

    def _sum(self, x: Value, dim: int, keepdim: bool) -> Value:
        return self._kernel("sum.IntList_out", _resized(x, dim, 1), x, [dim], keepdim, None)

    def _amax(self, x: Value, dim: int, keepdim: bool) -> Value:
        return self._kernel("amax.out", _resized(x, dim, 1), x, [dim], keepdim)

    def _minimum(self, x: Value, y: Value) -> Value:
        return self._kernel("minimum.out", Value(_broadcast(x, y)), x, y)

    def _clamp(self, x: Value, least: int, most: int) -> Value:
        return self._kernel("clamp.out", Value(x.shape, x.dtype), x, least, most)

    def _where(self, condition: Value, *choices: Operand) -> Value:
        x, y = _values(*choices)
        chosen = Value(_broadcast(condition, x, y), x.dtype)
        return self._kernel("where.self_out", chosen, condition, x, y)

    def _float(self, x: Value) -> Value:
        return self._to(x, torch.float32)

    def _to(self, x: Value, dtype: torch.dtype | None) -> Value:
        """A traced tensor's `dtype` is None, and is only asked for where nothing changes."""
        return self._kernel("_to_copy.out", Value(x.shape, dtype), x, False, None) if dtype else x

    def _size(self, x: Value, dim: int) -> tuple[Value, int]:
        return x, dim

    def _arange(self, size: tuple[Value, int], dtype: None = None) -> Value:
        (x, dim), end = size, Number()
        self._method.call("sym_size.int", x, dim, end)
        return self._kernel("arange.start_out", Value([x.shape[dim]], torch.int32), 0, end, 1)

    # Shapes

    def _reshaped(self, x: Value, shape: Sequence[int]) -> Value:
        options = {"num_dims": len(shape), "new_shape": _open_ended(shape)}
        return self._node("StaticReshape", Value(shape), {"input": x}, **options)

    def _unflatten(self, x: Value, dim: int, sizes: tuple[int, ...]) -> Value:
        rest = x.shape[dim] // abs(math.prod(sizes))
        return self._reshaped(x, _resized(x, dim, *(rest if n == -1 else n for n in sizes)).shape)

    def _flatten(self, x: Value, start_dim: int) -> Value:
        return self._reshaped(x, [*x.shape[:start_dim], math.prod(x.shape[start_dim:])])

    def _permute(self, x: Value, *order: int) -> Value:
        moved = Value([x.shape[axis] for axis in order])
        return self._node("StaticTranspose", moved, {"input": x}, num_dims=len(order), perm=order)

    def _transpose(self, x: Value, first: int, second: int) -> Value:
        swapped = {first: second, second: first}
        return self._permute(x, *(swapped.get(axis, axis) for axis in range(len(x.shape))))

    def _chunk(self, x: Value, chunks: int, dim: int) -> list[Value]:
        assert dim == -1, "only the outputs of a matmul are split"
        size, whole = x.shape[-1] // chunks, [0] * (len(x.shape) - 1)
        options = {"num_dims": len(x.shape), "sizes": [*_open_ended(x.shape[:-1]), size]}
        return [
            self._node(
                "StaticSlice", _resized(x, -1, size), {"input": x}, offsets=[*whole, at], **options
            )
            for at in range(0, x.shape[-1], size)
        ]

    def _cat(self, parts: list[Value], dim: int = 0) -> Value:
        x, y = parts
        joined = _resized(x, dim, type(x.shape[dim])(x.shape[dim] + y.shape[dim]))
        if x.dtype != torch.float32:
            return self._kernel("cat.out", joined, [x, y], dim)
        return self._node(
            "Concatenate2", joined, {"input1": x, "input2": y}, axis=dim % len(x.shape)
        )

    def _pad(self, x: Value, pad: tuple[int, int], value: float, mode: str = "constant") -> Value:
        longer = _resized(x, -1, x.shape[-1] + sum(pad))
        return self._kernel("constant_pad_nd.out", longer, x, list(pad), value)

    def _index_select(self, source: Value | Weight, dim: int, index_n: Value) -> Value:
        [x] = _values(source)
        return self._kernel("index_select.out", _resized(x, dim, *index_n.shape), x, dim, index_n)

    def _select(self, x: Value, dim: int, index: int) -> Value:
        return self._kernel("select_copy.int_out", _resized(x, dim), x, dim, index)

    def _squeeze(self, x: Value, dim: int) -> Value:
        return self._select(x, dim, 0)

    def _unsqueeze(self, x: Value, dim: int) -> Value:
        shape = [*x.shape[:dim], 1, *x.shape[dim:]]
        return self._kernel("unsqueeze_copy.out", Value(shape, x.dtype), x, dim)

    def _getitem(self, x: Any, index: Any) -> Any:
        if not isinstance(x, Value):
            return x[index]
        for dim, part in enumerate(index if isinstance(index, tuple) else [index]):
            if part is None:
                x = self._unsqueeze(x, dim)
            elif isinstance(part, int):
                return self._select(x, dim, part)
            elif part != slice(None):
                assert part == slice(-1, None), "only a cache's last position is cut out"
                x = self._kernel("slice_copy.Tensor_out", _resized(x, dim, 1), x, dim, -1, None, 1)
        return x


def _name(weight: Weight) -> str:
    return weight.name.removeprefix("variant.")


def _stored(rounded: Quantised, is_table: bool) -> tuple[Tensor, Tensor]:
    """Levels and scales. In int4, a lookup reads a byte's high half first, and XNNPACK its low."""
    if rounded.bits == 8:
        return rounded.level_oi, rounded.scale_og
    even_op, odd_op = (rounded.level_oi + 8).to(torch.uint8).unflatten(1, (-1, 2)).unbind(-1)
    pair_op = even_op << 4 | odd_op if is_table else odd_op << 4 | even_op
    return pair_op, rounded.scale_og.bfloat16()


def _values(*operands: Operand) -> list[Value]:
    """A number takes the type of the tensors beside it."""
    dtype = next((each.dtype for each in operands if isinstance(each, Value)), torch.float32)

    def value(operand: Operand) -> Value:
        if isinstance(operand, Weight):
            return Value.of(operand.tensor)
        return (
            operand if isinstance(operand, Value) else Value.of(torch.tensor([operand]).to(dtype))
        )

    return list(map(value, operands))


def _broadcast(*values: Value) -> list[int]:
    axes = zip_longest(*(reversed(value.shape) for value in values), fillvalue=1)
    return [max(sizes) for sizes in axes][::-1]


def _resized(x: Value, dim: int, *sizes: int) -> Value:
    """Like `x`, with these sizes in the place of one."""
    shape = list(x.shape)
    dim %= len(shape)
    return Value([*shape[:dim], *sizes, *shape[dim + 1 :]], x.dtype)


def _open_ended(shape: Sequence[int]) -> list[int]:
    """XNNPACK fills in a 0 at run time."""
    return [0 if isinstance(size, UpTo) else size for size in shape]
