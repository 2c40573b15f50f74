"""The ExecuTorch target: one program with the methods `encode` and `step`, run by XNNPACK."""

from pathlib import Path

from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
from executorch.exir import ExecutorchBackendConfig, to_edge_transform_and_lower

from edward.progress import Progress
from edward_export.spec import BundleSpec
from edward_export.targets import Lowered
from edward_export.targets.executorch.delegation import fallbacks, matmul_share
from edward_export.targets.executorch.rewriting import Rewritten
from edward_export.targets.unbatched import Encode, Step, trace_dynamic
from edward_export.variant.cut import Variant
from edward_runtime.bundle.manifest import Delegation, Graph, Graphs, LeastEngine

_ENGINE = LeastEngine("executorch", "1.5")
_FILE = "model.pte"


def lower(variant: Variant, spec: BundleSpec, folder: Path, progress: Progress) -> Lowered:
    graphs: dict[str, Encode | Step] = {"encode": Encode(variant), "step": Step(variant)}
    progress.status("tracing")
    traced = {name: trace_dynamic(graph, Rewritten(graph)) for name, graph in graphs.items()}
    progress.status("delegating to XNNPACK")
    edge = to_edge_transform_and_lower(traced, partitioner=[XnnpackPartitioner()])
    share = matmul_share([edge.exported_program(name) for name in graphs])
    progress.status("planning memory and saving")
    program = edge.to_executorch(ExecutorchBackendConfig(do_quant_fusion_and_const_prop=True))
    with (folder / _FILE).open("wb") as file:
        program.write_to_file(file)
    described = (Graph.of(_FILE, g.inputs, g.outputs, function=name) for name, g in graphs.items())
    delegation = Delegation("XNNPACK", share, fallbacks(program))
    return Lowered(_ENGINE, Graphs(*described), delegation=delegation)
