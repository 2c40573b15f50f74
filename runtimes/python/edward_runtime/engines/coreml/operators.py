"""The operators of Core ML's intermediate language that a variant converts to, in NumPy.

The names of operators and parameters are the language's own. None changes its arguments.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

# Abramowitz and Stegun's formula 7.1.26, which is within 1.5e-7. NumPy has no erf.
_ERF_POLYNOMIAL = (1.061405429, -1.453152027, 1.421413741, -0.284496736, 0.254829592, 0.0)


def _unary(function: Callable[[Array], Array]) -> Callable[..., Array]:
    return lambda x: function(x)


def _binary(function: Callable[[Array, Array], Array]) -> Callable[..., Array]:
    return lambda x, y: function(x, y)


def _reduction(function: Callable[..., Array]) -> Callable[..., Array]:
    return lambda x, axes, keep_dims: function(x, tuple(axes), keepdims=bool(keep_dims))


def _sigmoid(x: Array) -> Array:
    return 1 / (1 + np.exp(-x))


def _gelu(x: Array, mode: Array) -> Array:
    if mode == "TANH_APPROXIMATION":
        return x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x * x * x)))
    if mode != "EXACT":
        raise ValueError(f"gelu has the unknown mode {mode}")
    z = np.abs(x) / math.sqrt(2)
    erf = 1 - np.polyval(_ERF_POLYNOMIAL, 1 / (1 + 0.3275911 * z)) * np.exp(-z * z)
    return (x + np.abs(x) * erf) / 2


def _linear(x: Array, weight: Array, bias: Array) -> Array:
    return x @ weight.T + bias


def _layer_norm(
    x: Array, axes: Array, epsilon: Array, gamma: Array | float = 1, beta: Array | float = 0
) -> Array:
    if (axes % x.ndim).tolist() != [x.ndim - 1]:
        raise ValueError(f"layer_norm is over the axes {axes}, not the last")
    centred = x - x.mean(-1, keepdims=True)
    return centred / np.sqrt((centred * centred).mean(-1, keepdims=True) + epsilon) * gamma + beta


def _attention(query: Array, key: Array, value: Array, attn_mask: Array | None = None) -> Array:
    score = query @ key.swapaxes(-1, -2) / math.sqrt(query.shape[-1])
    if attn_mask is not None:
        score = score + (np.where(attn_mask, 0, -np.inf) if attn_mask.dtype == bool else attn_mask)
    return _softmax(score, -1) @ value


def _softmax(x: Array, axis: Array | int) -> Array:
    weight = np.exp(x - x.max(int(axis), keepdims=True))
    return weight / weight.sum(int(axis), keepdims=True)


def _matmul(x: Array, y: Array, transpose_x: Array, transpose_y: Array) -> Array:
    return (x.swapaxes(-1, -2) if transpose_x else x) @ (y.swapaxes(-1, -2) if transpose_y else y)


def _gather(
    x: Array, indices: Array, axis: Array, batch_dims: Array, validate_indices: Array
) -> Array:
    if batch_dims:
        raise ValueError("gather has batch dimensions")
    return x.take(indices, int(axis))


def _concat(values: Sequence[Array], axis: Array, interleave: Array) -> Array:
    if interleave:
        raise ValueError("concat interleaves")
    return np.concatenate(values, int(axis))


def _split(
    x: Array, axis: Array, num_splits: Array | None = None, split_sizes: Array | None = None
) -> list[Array]:
    sections = np.asarray(num_splits) if split_sizes is None else split_sizes.cumsum()[:-1]
    return np.split(x, sections.tolist(), int(axis))


def _pad(x: Array, pad: Array, mode: Array, constant_val: Array) -> Array:
    if mode != "constant":
        raise ValueError(f"pad has the mode {mode}")
    edges = [[0, 0]] * (x.ndim - len(pad) // 2) + pad.reshape(-1, 2).tolist()
    # np.pad would take longer than a layer's matmul.
    shape = [before + size + after for size, (before, after) in zip(x.shape, edges, strict=True)]
    padded = np.full(shape, constant_val, x.dtype)
    padded[tuple(slice(before, -after or None) for before, after in edges)] = x
    return padded


def _slice_by_index(
    x: Array,
    begin: Array,
    end: Array,
    stride: Array | None = None,
    begin_mask: Array | None = None,
    end_mask: Array | None = None,
    squeeze_mask: Array | None = None,
) -> Array:
    def along(axis: int) -> int | slice:
        start = None if begin_mask is not None and begin_mask[axis] else int(begin[axis])
        if squeeze_mask is not None and squeeze_mask[axis]:
            return start or 0
        stop = None if end_mask is not None and end_mask[axis] else end[axis]
        return slice(start, stop, None if stride is None else stride[axis])

    return x[tuple(map(along, range(x.ndim)))]


EXACT: dict[str, Callable[..., Any]] = {
    "abs": _unary(np.abs),
    "concat": _concat,
    "equal": _binary(np.equal),
    "expand_dims": lambda x, axes: np.expand_dims(x, axes.tolist()),
    "gather": _gather,
    "greater": _binary(np.greater),
    "greater_equal": _binary(np.greater_equal),
    "identity": lambda x: x,
    "less": _binary(np.less),
    "less_equal": _binary(np.less_equal),
    "maximum": _binary(np.maximum),
    "minimum": _binary(np.minimum),
    "pad": _pad,
    "reduce_max": _reduction(np.max),
    "relu": lambda x: np.maximum(x, 0),
    "reshape": lambda x, shape: x.reshape(shape),
    "select": lambda cond, a, b: np.where(cond, a, b),
    "slice_by_index": _slice_by_index,
    "split": _split,
    "squeeze": lambda x, axes: x.squeeze(tuple(axes)),
    "tile": lambda x, reps: np.tile(x, reps),
    "transpose": lambda x, perm: x.transpose(perm),
}
"""Those that only move or choose values, and so need no rounding."""

OPERATORS: dict[str, Callable[..., Any]] = EXACT | {
    "add": _binary(np.add),
    "cast": lambda x, dtype: x,  # Rounding to the result's type is all that it does.
    "clip": lambda x, alpha, beta: np.clip(x, alpha, beta),
    "cos": _unary(np.cos),
    "gelu": _gelu,
    "layer_norm": _layer_norm,
    "linear": _linear,
    "matmul": _matmul,
    "mul": _binary(np.multiply),
    "real_div": _binary(np.divide),
    "reduce_mean": _reduction(np.mean),
    "reduce_sum": _reduction(np.sum),
    "scaled_dot_product_attention": _attention,
    "sigmoid": _sigmoid,
    "silu": lambda x: x * _sigmoid(x),
    "sin": _unary(np.sin),
    "softmax": _softmax,
    "sqrt": _unary(np.sqrt),
    "sub": _binary(np.subtract),
}
