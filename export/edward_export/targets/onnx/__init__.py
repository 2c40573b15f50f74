"""The ONNX target: encode.onnx and step.onnx, which share the weights in one file."""

from pathlib import Path

from edward_export.targets import Lowered, Request
from edward_export.targets.onnx.graph import GraphBuilder, Value, WeightsFile
from edward_export.targets.onnx.lowering import Lowering
from edward_export.variant import Variant
from edward_runtime.manifest import Engine, Graph, Graphs, Port

_ENGINE = Engine("onnxruntime", "1.23")

_SOURCE = Port("source", "int64", ("batch", "source"))
_MASK = Port("source_mask", "int32", ("batch", "source"))
_DIRECTION = Port("direction", "int64", (1,))
_TOKEN = Port("token", "int64", ("batch",))
_POSITION = Port("position", "int64", (1,))


def lower(variant: Variant, request: Request) -> Lowered:
    folder, precision = request.folder, request.precision
    with (folder / "weights.bin").open("wb") as file:
        weights = WeightsFile(file)
        encode = _write_encode(Lowering(variant, precision, GraphBuilder(weights)), folder)
        step = _write_step(Lowering(variant, precision, GraphBuilder(weights)), folder)
    return Lowered(_ENGINE, Graphs(encode, step))


def _write_encode(lowering: Lowering, folder: Path) -> Graph:
    graph, variant = lowering.graph, lowering.variant
    memories = lowering.call("encode", *map(graph.input, (_SOURCE, _MASK, _DIRECTION)))
    _cache_outputs(graph, memories, variant.cache_ports("cross", "batch", "source"))
    return graph.save(folder / "encode.onnx")


def _write_step(lowering: Lowering, folder: Path) -> Graph:
    graph, variant = lowering.graph, lowering.variant
    inputs = [graph.input(port) for port in (_TOKEN, _POSITION, _MASK, _DIRECTION)]
    caches = [
        [tuple(map(graph.input, layer)) for layer in variant.cache_ports(name, "batch", length)]
        for name, length in (("cross", "source"), ("past", "past"))
    ]
    logits, presents = lowering.call("step", *inputs, *caches)
    graph.output(logits, Port("logits", "float32", ("batch", variant.model.config.vocabulary_size)))
    _cache_outputs(graph, presents, variant.cache_ports("present", "batch", "present"))
    return graph.save(folder / "step.onnx")


def _cache_outputs(graph: GraphBuilder, cache: list[list[Value]], ports: list[list[Port]]) -> None:
    for values, layer in zip(cache, ports, strict=True):
        for value, port in zip(values, layer, strict=True):
            graph.output(value, port)
