"""What XNNPACK took of a lowered program, and what it left to ExecuTorch's own kernels."""

from collections.abc import Sequence

from executorch.exir import ExecutorchProgramManager
from executorch.exir.dialects._ops import ops
from executorch.exir.lowered_backend_module import get_lowered_submodules
from torch.export import ExportedProgram

_ATEN = ops.edge.aten
_WEIGHT_ARGUMENT = {_ATEN.linear.default: 1, _ATEN.mm.default: 1, _ATEN.addmm.default: 2}


def matmul_share(programs: Sequence[ExportedProgram]) -> float:
    taken = sum(
        _matmul_weights(delegate.original_module)
        for program in programs
        for _, delegate, _ in get_lowered_submodules(program.graph_module)
    )
    return taken / (taken + sum(map(_matmul_weights, programs)))


def fallbacks(program: ExecutorchProgramManager) -> tuple[str, ...]:
    """Also the kernels that an app's build of ExecuTorch must include."""
    methods = program.executorch_program.execution_plan
    names = {operator.name for method in methods for operator in method.operators}
    return tuple(sorted(name for name in names if not name.startswith("executorch_prim::")))


def _matmul_weights(program: ExportedProgram) -> int:
    return sum(
        node.args[_WEIGHT_ARGUMENT[node.target]].meta["val"].numel()
        for node in program.graph.nodes
        if node.target in _WEIGHT_ARGUMENT
    )
