"""The ONNX target: encode.onnx and step.onnx, which share the weights in one file."""

from pathlib import Path

from edward.model.config import ModelConfig
from edward_export.targets.onnx.graph import GraphBuilder, Value, WeightsFile
from edward_export.targets.onnx.lowering import Lowering
from edward_export.variant import Variant
from edward_runtime.manifest import Engine, Graph, Graphs, Port

ENGINE = Engine("onnxruntime", "1.23")
PRECISIONS = ("fp32", "int8")

# Below this size × width, a branch costs more than the experts that it skips.
_SPARSE_FROM = 512 * 256

_SOURCE = Port("source", "int64", ("batch", "source"))
_MASK = Port("source_mask", "int32", ("batch", "source"))
_DIRECTION = Port("direction", "int64", (1,))
_TOKEN = Port("token", "int64", ("batch",))
_POSITION = Port("position", "int64", (1,))


def default_routing(config: ModelConfig, width: int) -> str:
    return "sparse" if config.size * width >= _SPARSE_FROM else "dense"


def write_graphs(variant: Variant, precision: str, folder: Path) -> Graphs:
    with (folder / "weights.bin").open("wb") as file:
        weights = WeightsFile(file)
        encode = _write_encode(Lowering(variant, precision, GraphBuilder(weights)), folder)
        step = _write_step(Lowering(variant, precision, GraphBuilder(weights)), folder)
    return Graphs(encode, step)


def _write_encode(lowering: Lowering, folder: Path) -> Graph:
    graph, config = lowering.graph, lowering.variant.model.config
    memories = lowering.call("encode", *map(graph.input, (_SOURCE, _MASK, _DIRECTION)))
    _cache_outputs(graph, memories, _cache_ports(config, "cross", "source"))
    return graph.save(folder / "encode.onnx")


def _write_step(lowering: Lowering, folder: Path) -> Graph:
    graph, config = lowering.graph, lowering.variant.model.config
    inputs = [graph.input(port) for port in (_TOKEN, _POSITION, _MASK, _DIRECTION)]
    caches = [
        [tuple(map(graph.input, layer)) for layer in _cache_ports(config, name, length)]
        for name, length in (("cross", "source"), ("past", "past"))
    ]
    logits, presents = lowering.call("step", *inputs, *caches)
    graph.output(logits, Port("logits", "float32", ("batch", config.vocabulary_size)))
    _cache_outputs(graph, presents, _cache_ports(config, "present", "present"))
    return graph.save(folder / "step.onnx")


def _cache_ports(config: ModelConfig, name: str, length: str) -> list[list[Port]]:
    shape = ("batch", config.heads, length, config.size // config.heads)
    return [
        [Port(f"{name}_{side}_{layer}", "float32", shape) for side in ("key", "value")]
        for layer in range(config.decoder_layers)
    ]


def _cache_outputs(graph: GraphBuilder, cache: list[list[Value]], ports: list[list[Port]]) -> None:
    for values, layer in zip(cache, ports, strict=True):
        for value, port in zip(values, layer, strict=True):
            graph.output(value, port)
