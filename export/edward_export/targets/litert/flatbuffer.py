"""Reading and writing a .tflite file, as the objects of LiteRT's schema."""

import copy
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert.tools import flatbuffer_utils
from numpy.typing import NDArray

from edward_runtime.errors import EdwardError

# The schema's classes have no types.
Model = Any
Subgraph = Any
Operator = Any

_ALIGNMENT = 16  # The schema asks for it, but its Python writer does not see to it.
_MOST_BYTES = 2**31 - 1
_ROOM_FOR_GRAPHS = 2**24


def parse(content: bytes) -> Model:
    return flatbuffer_utils.read_model_from_bytearray(content)


def shorten_names(model: Model) -> None:
    """The converter names each tensor by a path of Python classes, in every signature again."""
    for subgraph in model.subgraphs:
        ports = {*subgraph.inputs, *subgraph.outputs}
        for index, tensor in enumerate(subgraph.tensors):
            if index not in ports:
                tensor.name = str(index)


def serialise(model: Model) -> bytes:
    """Writes only the buffers in use, and each object that tensors share only once."""
    model = copy.copy(model)
    model.subgraphs = [copy.copy(subgraph) for subgraph in model.subgraphs]
    used = {entry.buffer for entry in model.metadata}
    shared: dict[int, _Once] = {}
    for subgraph in model.subgraphs:
        subgraph.tensors = [copy.copy(tensor) for tensor in subgraph.tensors]
        for tensor in subgraph.tensors:
            used.add(tensor.buffer)
            if tensor.quantization:
                once = _Once(tensor.quantization)
                tensor.quantization = shared.setdefault(id(tensor.quantization), once)
    model.buffers = [
        _Aligned(buffer if index in used else flatbuffer_utils.BufferT())
        for index, buffer in enumerate(model.buffers)
    ]
    size = sum(buffer.size for buffer in model.buffers) + _ROOM_FOR_GRAPHS
    if size > _MOST_BYTES:
        raise EdwardError(
            f"this variant needs {size / 1e9:.1f} GB, but a .tflite file holds 2.1 GB.\n"
            "Choose a narrower `width`, or `precision='int8'`."
        )
    builder = flatbuffers.Builder(size)  # To grow, it would double.
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return builder.Output()


class _Once:
    def __init__(self, table: Any) -> None:
        self._table = table
        self._offset: int | None = None

    def Pack(self, builder: Any) -> int:
        self._offset = self._offset or self._table.Pack(builder)
        return self._offset


class _Aligned:
    def __init__(self, buffer: Any) -> None:
        self._buffer = flatbuffer_utils.BufferT()
        self._buffer.data = None if buffer.data is None else np.frombuffer(buffer.data, np.uint8)
        self.size = 0 if buffer.data is None else len(buffer.data)

    def Pack(self, builder: Any) -> int:
        builder.Prep(_ALIGNMENT, self.size)
        return self._buffer.Pack(builder)


def as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    return array.reshape(-1).view(np.uint8)


def operator_names(model: Model) -> list[str]:
    """By an operator's `opcodeIndex`."""
    return [flatbuffer_utils.opcode_to_name(model, i) for i in range(len(model.operatorCodes))]


def least_version(model: Model) -> tuple[int, ...]:
    """The oldest TensorFlow Lite that has every operator's version, as the file states it."""
    return tuple(map(int, bytes(_version_buffer(model).data).rstrip(b"\0").split(b".")))


def require_version(model: Model, version: tuple[int, ...]) -> None:
    text = ".".join(map(str, max(version, least_version(model))))
    _version_buffer(model).data = text.encode().ljust(_ALIGNMENT, b"\0")


def _version_buffer(model: Model) -> Any:
    [entry] = (entry for entry in model.metadata if entry.name == b"min_runtime_version")
    return model.buffers[entry.buffer]
