"""The ExecuTorch target: one program with the methods `encode` and `step`, run by XNNPACK.

It is written by the schemas in ExecuTorch's wheel, which are no public API, and not by the stock
converter. That one retraces the graph in each of dozens of passes, stores a tied embedding twice,
and gives XNNPACK nothing that is inside a branch.
"""

from pathlib import Path

from edward.progress import Progress
from edward_export.spec import BundleSpec
from edward_export.targets import Lowered
from edward_export.targets.executorch.lowering import method_of
from edward_export.targets.executorch.planning import execution_plan
from edward_export.targets.executorch.program import Program
from edward_export.targets.unbatched import Encode, Step
from edward_export.variant.cut import Variant
from edward_runtime.bundle.manifest import Delegation, Graph, Graphs, LeastEngine

_ENGINE = LeastEngine("executorch", "1.5")
_FILE = "model.pte"


def lower(variant: Variant, spec: BundleSpec, folder: Path, progress: Progress) -> Lowered:
    graphs: dict[str, Encode | Step] = {"encode": Encode(variant), "step": Step(variant)}
    progress.status("writing the program")
    program = Program()
    plans = [execution_plan(name, method_of(graph), program) for name, graph in graphs.items()]
    program.save(folder / _FILE, plans)
    described = (Graph.of(_FILE, g.inputs, g.outputs, function=name) for name, g in graphs.items())
    kernels = {operator["name"] for plan in plans for operator in plan["operators"]}
    # All of the matmuls, since no rule gives one to a kernel.
    delegation = Delegation("XNNPACK", 1.0, tuple(sorted(kernels)))
    return Lowered(_ENGINE, Graphs(*described), delegation=delegation)
