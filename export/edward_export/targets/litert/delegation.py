"""Asking LiteRT's interpreter which operators it hands to XNNPACK."""

import copy
import math

from ai_edge_litert.interpreter import Interpreter
from ai_edge_litert.schema_py_generated import IfOptionsT, SubGraphT

from edward_export.targets.litert import flatbuffer
from edward_export.targets.litert.flatbuffer import Model, Subgraph
from edward_runtime.bundle.manifest import Delegation

_EMPTY = SubGraphT(tensors=[], inputs=[], outputs=[], operators=[])


def measure_delegation(model: Model) -> Delegation:
    kinds = flatbuffer.operator_names(model)
    sizes: dict[int, int] = {}  # Of the weights that are multiplied by, for each buffer.
    missed: set[int] = set()
    fallbacks: set[str] = set()
    for subgraph in (each for each in model.subgraphs if each.operators):
        left = _left_behind(model, subgraph)
        fallbacks.update(kinds[subgraph.operators[index].opcodeIndex] for index in left)
        for index, operator in enumerate(subgraph.operators):
            if kinds[operator.opcodeIndex] in ("FULLY_CONNECTED", "BATCH_MATMUL"):
                weight = subgraph.tensors[operator.inputs[1]]
                if model.buffers[weight.buffer].data is not None:
                    sizes[weight.buffer] = math.prod(weight.shape)
                    missed.update([weight.buffer] if index in left else [])
    share = 1 - sum(sizes[buffer] for buffer in missed) / sum(sizes.values())
    return Delegation("XNNPACK", share, tuple(sorted(fallbacks)))


def _left_behind(model: Model, subgraph: Subgraph) -> set[int]:
    """The operators that still run once the delegate's nodes have replaced the others."""
    alone = copy.copy(model)  # The interpreter describes only a model's first subgraph.
    options = (operator.builtinOptions for operator in subgraph.operators)
    branches = [each for each in options if isinstance(each, IfOptionsT)]
    called = {at for each in branches for at in (each.thenSubgraphIndex, each.elseSubgraphIndex)}
    others = (
        model.subgraphs[at] if at in called else _EMPTY for at in range(1, max([0, *called]) + 1)
    )
    alone.subgraphs, alone.signatureDefs = [subgraph, *others], None
    interpreter = Interpreter(model_content=bytes(flatbuffer.serialise(alone)))
    interpreter.allocate_tensors()
    # The only view of the nodes. The replaced ones stay in it, and the delegate's come last.
    nodes = interpreter._get_ops_details()
    producers = {tensor: node for node in nodes for tensor in node["outputs"]}
    running, wanted = set(), list(subgraph.outputs)
    while wanted:
        node = producers.get(wanted.pop())
        if node and node["index"] not in running:
            running.add(node["index"])
            wanted.extend(node["inputs"])
    return {index for index in running if index < len(subgraph.operators)}
