"""Assembling an ONNX graph node by node."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import IO, Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx import helper, numpy_helper

from edward_runtime.bundle.manifest import Graph, Port

# Pinned, because a phone's runtime refuses versions that are newer than itself.
IR_VERSION = 9
OPSETS = {"": 18, "com.microsoft": 1}

_ALIGNMENT = 64


@dataclass(frozen=True)
class Value:
    """A tensor of the graph."""

    name: str


Operand = Value | float | list[int] | None
"""A number becomes a float32 constant, a list an int64 one, and None an input left out."""


class WeightsFile:
    """Stores each named weight once, for all the graphs that use it."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._stored: dict[str, onnx.TensorProto] = {}

    def store(self, name: str, array: NDArray[Any]) -> onnx.TensorProto:
        if name not in self._stored:
            self._file.write(bytes(-self._file.tell() % _ALIGNMENT))
            place = {
                "location": Path(self._file.name).name,
                "offset": self._file.tell(),
                "length": array.nbytes,
            }
            self._file.write(array.tobytes())
            self._stored[name] = onnx.TensorProto(
                name=name,
                dims=array.shape,
                data_type=helper.np_dtype_to_tensor_dtype(array.dtype),
                data_location=onnx.TensorProto.EXTERNAL,
                external_data=[{"key": key, "value": str(value)} for key, value in place.items()],
            )
        stored = self._stored[name]
        assert tuple(stored.dims) == array.shape, f"two graphs want {name} in different forms"
        return stored


class GraphBuilder:
    def __init__(self, weights: WeightsFile) -> None:
        self._weights = weights
        self._inputs: list[Port] = []
        self._outputs: list[Port] = []
        self._nodes: list[onnx.NodeProto] = []
        self._initializers: dict[str, onnx.TensorProto] = {}
        self._numbers = count()

    def input(self, port: Port) -> Value:
        self._inputs.append(port)
        return Value(port.name)

    def output(self, value: Value, port: Port) -> None:
        self._outputs.append(port)
        # Renamed, not copied: the node that computes it must write into a host's buffer itself.
        for node in self._nodes:
            for names in (node.input, node.output):
                names[:] = [port.name if name == value.name else name for name in names]

    def weight(self, name: str, array: NDArray[Any]) -> Value:
        self._initializers[name] = self._weights.store(name, array)
        return Value(name)

    def constant(self, array: NDArray[Any]) -> Value:
        """A small tensor, kept in the graph's own file."""
        name = f"{array.dtype}:{array.tolist()}"
        self._initializers[name] = numpy_helper.from_array(array, name)
        return Value(name)

    def op(self, kind: str, *operands: Operand, **attributes: Any) -> Value:
        return self.multi_op(kind, 1, *operands, **attributes)[0]

    def multi_op(self, kind: str, outputs: int, *operands: Operand, **attrs: Any) -> list[Value]:
        """Add a node. `kind` may have a domain, as in com.microsoft.MultiHeadAttention."""
        domain, _, kind = kind.rpartition(".")
        names = [f"{kind}_{next(self._numbers)}" for _ in range(outputs)]
        inputs = [self._name(operand) for operand in operands]
        self._nodes.append(helper.make_node(kind, inputs, names, names[0], domain=domain, **attrs))
        return [Value(name) for name in names]

    def branch(self, condition: Value, then: Callable[[], Value], otherwise: Value) -> Value:
        """The nodes that `then` adds run only where `condition` holds."""
        return self.op(
            "If",
            condition,
            then_branch=self._subgraph(then),
            else_branch=self._subgraph(lambda: self.op("Identity", otherwise)),
        )

    def save(self, path: Path, **traits: Any) -> Graph:
        inputs, outputs = ([_declare(port) for port in p] for p in (self._inputs, self._outputs))
        initializers = list(self._initializers.values())
        model = helper.make_model(
            helper.make_graph(self._nodes, path.stem, inputs, outputs, initializers),
            ir_version=IR_VERSION,
            opset_imports=[helper.make_opsetid(*opset) for opset in OPSETS.items()],
            producer_name="edward",
        )
        path.write_bytes(model.SerializeToString())
        return Graph.of(path.name, self._inputs, self._outputs, **traits)

    def _subgraph(self, build: Callable[[], Value]) -> onnx.GraphProto:
        outer, self._nodes = self._nodes, []
        result = helper.make_tensor_value_info(build().name, onnx.TensorProto.FLOAT, None)
        nodes, self._nodes = self._nodes, outer
        return helper.make_graph(nodes, f"branch_{next(self._numbers)}", [], [result])

    def _name(self, operand: Operand) -> str:
        if operand is None:
            return ""
        if isinstance(operand, Value):
            return operand.name
        dtype = np.int64 if isinstance(operand, list) else np.float32
        return self.constant(np.array(operand, dtype)).name


def _declare(port: Port) -> onnx.ValueInfoProto:
    dtype = helper.np_dtype_to_tensor_dtype(np.dtype(port.dtype))
    return helper.make_tensor_value_info(port.name, dtype, port.shape)
