"""The ONNX target: encode.onnx, step.onnx and roster.onnx, which share one file of weights."""

from pathlib import Path

import onnx

from edward.progress import Progress
from edward_export.spec import BundleSpec
from edward_export.targets import Lowered
from edward_export.targets.onnx.graph import GraphBuilder, Value, WeightsFile
from edward_export.targets.onnx.lowering import Buffer, Lowering
from edward_export.variant.cut import Variant
from edward_export.variant.roster import RosterVariant
from edward_runtime.bundle.manifest import Graph, Graphs, LeastEngine, Port

_ENGINE = LeastEngine("onnxruntime", "1.23")

_SOURCE = Port("source", "int64", ("batch", "source"))
_MASK = Port("source_mask", "int32", ("batch", "source"))
_DIRECTION = Port("direction", "int64", (1,))
_TOKEN = Port("token", "int64", ("batch",))
_POSITION = Port("position", "int64", (1,))
_WORDS = Port("words", "int64", ("words",))

_OUTPUT_BIAS = "model.embedding.bias"
# Attention's kernels sum any keys that are left over in another order. The last bit would then
# depend on a batch's padding, and rounding the activations can make a last bit another word.
_KEYS_AT_A_TIME = 4

Cache = list[list[Value]]


def lower(variant: Variant, spec: BundleSpec, folder: Path, progress: Progress) -> Lowered:
    with (folder / "weights.bin").open("wb") as file:
        weights = WeightsFile(file)
        encode = _write_encode(Lowering(variant, GraphBuilder(weights)), folder)
        step = _write_step(Lowering(variant, GraphBuilder(weights)), folder)
        roster = None
        if variant.model.config.experts:
            roster = _write_roster(RosterVariant.of(variant), GraphBuilder(weights), folder)
    return Lowered(_ENGINE, Graphs(encode, step, roster))


def _write_encode(lowering: Lowering, folder: Path) -> Graph:
    graph, variant = lowering.graph, lowering.variant
    memories = lowering.call("encode", *map(graph.input, (_SOURCE, _MASK, _DIRECTION)))
    _cache_outputs(graph, memories, variant.cache_ports("cross", "batch", "source"))
    if variant.words:
        _look_up_words(lowering, graph.input(_WORDS))
    return graph.save(folder / "encode.onnx", source_multiple=_KEYS_AT_A_TIME)


def _write_step(lowering: Lowering, folder: Path) -> Graph:
    graph, variant = lowering.graph, lowering.variant
    (token, position, *inputs), memories, pasts = _step_inputs(graph, variant)
    config = variant.model.config
    # The operator that can write into its cache takes no other head size.
    in_place = config.is_recurrent or config.head_size % 8 == 0
    if in_place and not config.is_recurrent:
        pasts = _as_buffers(graph, pasts, token, position)
    state, presents = lowering.call("state", token, position, *inputs, memories, pasts)
    _step_outputs(graph, variant, _score(lowering, state), presents)
    return graph.save(folder / "step.onnx", in_place=in_place)


def _write_roster(variant: RosterVariant, graph: GraphBuilder, folder: Path) -> Graph:
    lowering = Lowering(variant, graph)
    inputs, memories, pasts = _step_inputs(graph, variant)
    noise = graph.input(variant.noise_port)
    states, presents = lowering.call("states", *inputs, memories, pasts, noise)
    _step_outputs(graph, variant, lowering.call("mean", _score(lowering, states)), presents)
    return graph.save(folder / "roster.onnx", in_place=variant.model.config.is_recurrent)


def _step_inputs(graph: GraphBuilder, variant: Variant) -> tuple[list[Value], Cache, Cache]:
    inputs = list(map(graph.input, (_TOKEN, _POSITION, _MASK, _DIRECTION)))
    memories, pasts = (
        [list(map(graph.input, layer)) for layer in variant.cache_ports(name, "batch", length)]
        for name, length in (("cross", "source"), ("past", "past"))
    )
    return inputs, memories, pasts


def _step_outputs(graph: GraphBuilder, variant: Variant, logits: Value, presents: Cache) -> None:
    scored = "words" if variant.words else variant.model.config.vocabulary_size
    graph.output(logits, Port("logits", "float32", ("batch", scored)))
    _cache_outputs(graph, presents, variant.cache_ports("present", "batch", "present"))


def _as_buffers(graph: GraphBuilder, pasts: Cache, token_b: Value, position_1: Value) -> Cache:
    op, int32 = graph.op, onnx.TensorProto.INT32
    filled_b = op("Expand", op("Cast", position_1, to=int32), op("Shape", token_b))
    after = op("Cast", op("Add", position_1, [1]), to=int32)
    lengths = op("Squeeze", position_1), filled_b, after
    return [[Buffer(past.name, *lengths) for past in layer] for layer in pasts]


def _word_ports(variant: Variant) -> list[Port]:
    config = variant.model.config
    vectors = Port("word_vectors", "float32", ("words", config.size))
    return [vectors, Port("word_biases", "float32", ("words",))] if config.biases else [vectors]


def _look_up_words(lowering: Lowering, word_n: Value) -> None:
    """Once for a sentence, so that no step reads more of the table than its shortlist."""
    graph, weights, variant = lowering.graph, lowering.weights, lowering.variant
    vectors, *biases = _word_ports(variant)
    table = lowering.weight(variant.output_table)
    vector_1nd = weights.look_up(graph.op("Unsqueeze", word_n, [0]), table)
    graph.output(graph.op("Squeeze", vector_1nd, [0]), vectors)
    for port in biases:
        graph.output(weights.look_up(word_n, lowering.weight(_OUTPUT_BIAS)), port)


def _score(lowering: Lowering, state: Value) -> Value:
    graph, variant = lowering.graph, lowering.variant
    if not variant.words:
        return lowering.call("logits", state)
    vectors, *biases = map(graph.input, _word_ports(variant))
    logits = graph.op("com.microsoft.FusedMatMul", state, vectors, transB=1)
    return graph.op("Add", logits, *biases) if biases else logits


def _cache_outputs(graph: GraphBuilder, cache: Cache, ports: list[list[Port]]) -> None:
    for values, layer in zip(cache, ports, strict=True):
        for value, port in zip(values, layer, strict=True):
            graph.output(value, port)
