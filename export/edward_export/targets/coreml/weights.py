"""Storing weights as integers, which Core ML expands to fp16 as it needs them."""

from collections.abc import Mapping

import coremltools as ct
import torch
from coremltools.converters.mil.mil import Builder, Operation, Program, Var, types
from coremltools.converters.mil.mil.passes.graph_pass import AbstractGraphPass
from coremltools.converters.mil.mil.passes.pass_registry import register_pass
from coremltools.converters.mil.mil.scope import ScopeInfo

from edward_export.quantise.rounding import Quantised

_PASS = "edward::store_rounded"


def pipeline(
    program: torch.export.ExportedProgram, weights: Mapping[str, Quantised]
) -> ct.PassPipeline:
    """The stock passes, after one that puts `weights` in while constants still have their names."""
    constants = {}
    for node in program.graph.find_nodes(op="placeholder"):
        name = program.graph_signature.inputs_to_parameters.get(node.name, "")
        name = name.partition("variant.")[2]
        if name in weights:
            constants[node.name] = weights[name]
    passes = ct.PassPipeline()
    passes.insert_pass(0, _PASS)
    passes.set_options(_PASS, {"constants": constants})
    return passes


@register_pass(namespace="edward", name="store_rounded")
class _StoreRounded(AbstractGraphPass):  # type: ignore[misc]
    constants: Mapping[str, Quantised] = {}

    def apply(self, program: Program) -> None:
        with program.functions["main"] as function:
            for op in list(function.operations):
                if op.op_type == "const" and op.name in self.constants:
                    expanded = _expanded(op, self.constants[op.name])
                    function.replace_uses_of_var_after_op(op, op.outputs[0], expanded)


def _expanded(op: Operation, weight: Quantised) -> Var:
    dtype = types.nptype_from_builtin(types.string_to_builtin(f"int{weight.bits}"))
    with Builder.scope(*(ScopeInfo(source, data) for source, data in op.scopes.items())):
        return Builder.constexpr_blockwise_shift_scale(
            data=weight.level_oi.numpy().astype(dtype),
            scale=weight.scale_og.numpy(),
            name=f"{op.name}_rounded",
            before_op=op,
        )
