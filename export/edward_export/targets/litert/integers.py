"""Storing a converted model's matrices in int8 or int4. The kernels round the activations.

ai-edge-quantizer picks weights by tensor names, which the converter merges. It also leaves the
operators' versions as they were, which is why tflite-runtime misreads its files in silence.
"""

import hashlib
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from numpy.typing import NDArray

from edward_export.quantise.rounding import INT4_GROUP, Quantised
from edward_export.targets.litert import flatbuffer
from edward_export.targets.litert.flatbuffer import Model, Operator, Subgraph
from edward_export.variant.cut import Variant

_MATMUL, _LOOKUP = "FULLY_CONNECTED", "EMBEDDING_LOOKUP"
# The operator versions that read int8 with one scale, and with one for each row. A runtime
# refuses a version that it does not know.
_PER_TENSOR = {_MATMUL: 9, _LOOKUP: 3}
_PER_ROW = {_MATMUL: 12, _LOOKUP: 4}
_PER_ROW_SINCE = (2, 18, 0)
_LEAST_HALF = 2.0**-24


@dataclass(frozen=True)
class _Rounded:
    quantization: Any
    scale_buffer: int | None
    """Where the rows' scales are, if the operator does not apply them itself."""


def store_integers(model: Model, variant: Variant, tflite_runtime: bool) -> None:
    rounded, group_scales = {}, {}
    for buffer, matrix in _matrices(model, variant).items():
        if matrix.bits == 4:
            group_scales[buffer] = _store_int4(model, buffer, matrix)
        else:
            rounded[buffer] = _store_int8(model, buffer, matrix, tflite_runtime)
    versions = _PER_TENSOR if tflite_runtime else _PER_ROW
    kinds = flatbuffer.operator_names(model)
    codes = {kind: _add_code(model, kind, version) for kind, version in versions.items()}
    plain = {kind: _add_code(model, kind, 1) for kind in ("MUL", _LOOKUP) if tflite_runtime}
    for subgraph in model.subgraphs:
        operators, subgraph.operators = subgraph.operators, []
        for operator in operators:
            subgraph.operators.append(operator)
            kind = kinds[operator.opcodeIndex]
            weight = subgraph.tensors[operator.inputs[1]] if kind in versions else None
            if weight is None or not (weight.buffer in rounded or weight.buffer in group_scales):
                continue
            operator.opcodeIndex = codes[kind]
            if kind == _MATMUL:
                operator.builtinOptions.asymmetricQuantizeInputs = True
            if weight.buffer in group_scales:
                _declare_groups(subgraph, weight, group_scales[weight.buffer])
                continue
            stored = rounded[weight.buffer]
            weight.type, weight.quantization = schema.TensorType.INT8, stored.quantization
            if stored.scale_buffer is not None:
                subgraph.operators += _scaling(subgraph, operator, kind, stored.scale_buffer, plain)
    if not tflite_runtime:
        flatbuffer.require_version(model, _PER_ROW_SINCE)


def _matrices(model: Model, variant: Variant) -> dict[int, Quantised]:
    """What is to replace each buffer. Only its content tells which parameter it holds."""
    names = {_digest(weight.detach().numpy()): name for name, weight in variant.named_parameters()}
    kinds = flatbuffer.operator_names(model)
    uses = {
        (subgraph.tensors[operator.inputs[1]].buffer, kinds[operator.opcodeIndex])
        for subgraph in model.subgraphs
        for operator in subgraph.operators
        if kinds[operator.opcodeIndex] in (_MATMUL, _LOOKUP)
    }
    chosen = {}
    for buffer, kind in sorted(uses):
        if (content := model.buffers[buffer].data) is None:
            continue
        name = names.get(_digest(content))
        if name is None and kind == _MATMUL:
            raise RuntimeError("it changed a weight, so the routers cannot be told from the rest")
        if name in variant.quantised:
            chosen[buffer] = variant.quantised[name]
    return chosen


def _digest(content: NDArray[Any]) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(content).data).digest()


def _store_int8(model: Model, buffer: int, quantised: Quantised, scale_apart: bool) -> _Rounded:
    scale_o = quantised.scale_og[:, 0].numpy()
    model.buffers[buffer].data = flatbuffer.as_bytes(quantised.level_oi.numpy())
    parameters = schema.QuantizationParametersT()
    parameters.scale = np.ones(1, np.float32) if scale_apart else scale_o
    parameters.zeroPoint = np.zeros(len(parameters.scale), np.int64)
    if not scale_apart:
        return _Rounded(parameters, None)
    model.buffers.append(schema.BufferT(data=flatbuffer.as_bytes(scale_o)))
    return _Rounded(parameters, len(model.buffers) - 1)


def _store_int4(model: Model, buffer: int, grouped: Quantised) -> int:
    """Returns the buffer of the scales."""
    nibble_n = flatbuffer.as_bytes(grouped.level_oi.numpy()) & 0xF
    model.buffers[buffer].data = nibble_n[0::2] | nibble_n[1::2] << 4
    # XNNPACK refuses a scale of zero, which is what fp16 makes of a group of zeros' own.
    scale_og = grouped.scale_og.half().clamp_min(_LEAST_HALF).numpy()
    model.buffers.append(schema.BufferT(data=flatbuffer.as_bytes(scale_og)))
    return len(model.buffers) - 1


def _declare_groups(subgraph: Subgraph, weight: Any, scales: int) -> None:
    shape = [weight.shape[0], weight.shape[1] // INT4_GROUP]
    tensor = _add_tensor(subgraph, shape, scales, schema.TensorType.FLOAT16)
    weight.type = schema.TensorType.INT4
    weight.quantization = schema.QuantizationParametersT(
        detailsType=schema.QuantizationDetails.BlockwiseQuantization,
        details=schema.BlockwiseQuantizationT(scales=tensor, zeroPoints=-1, blockSize=INT4_GROUP),
    )


def _add_tensor(
    subgraph: Subgraph, shape: list[int], buffer: int = 0, kind: int = schema.TensorType.FLOAT32
) -> int:
    index = len(subgraph.tensors)
    subgraph.tensors.append(schema.TensorT(shape=shape, type=kind, buffer=buffer, name=str(index)))
    return index


def _scaling(
    subgraph: Subgraph, operator: Operator, kind: str, scales: int, codes: dict[str, int]
) -> list[Operator]:
    """Operators that apply each row's scale to the result, since 2.14 knows one for a matrix."""
    tensor = partial(_add_tensor, subgraph)
    [result], rows = operator.outputs, subgraph.tensors[operator.inputs[1]].shape[0]
    shape = subgraph.tensors[result].shape
    operator.outputs = [tensor(shape)]
    added = []
    if kind == _MATMUL:
        has_bias = max(operator.inputs[2:], default=-1) >= 0
        if has_bias or operator.builtinOptions.fusedActivationFunction:
            raise RuntimeError("it fused a bias or an activation that must follow the scales")
        factor = tensor([rows], scales)
    else:
        factor = tensor([*shape[:-1], 1])
        inputs = [operator.inputs[0], tensor([rows, 1], scales)]
        added.append(schema.OperatorT(codes[_LOOKUP], inputs, [factor]))
    options = (schema.BuiltinOptions.MulOptions, schema.MulOptionsT())
    return [*added, schema.OperatorT(codes["MUL"], [*operator.outputs, factor], [result], *options)]


def _add_code(model: Model, kind: str, version: int) -> int:
    number = getattr(schema.BuiltinOperator, kind)
    code = schema.OperatorCodeT(deprecatedBuiltinCode=number, builtinCode=number, version=version)
    model.operatorCodes.append(code)
    return len(model.operatorCodes) - 1
