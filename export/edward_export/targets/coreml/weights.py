"""Storing weights as integers, which Core ML expands to fp16 as it needs them."""

from collections.abc import Mapping
from dataclasses import dataclass

import coremltools as ct
import numpy as np
import torch
from coremltools.converters.mil.mil import Builder, Operation, Program, Var, types
from coremltools.converters.mil.mil.passes.graph_pass import AbstractGraphPass
from coremltools.converters.mil.mil.passes.pass_registry import register_pass
from coremltools.converters.mil.mil.scope import ScopeInfo
from numpy.typing import NDArray
from torch import Tensor

from edward_export.quantise.rounding import to_grouped
from edward_export.variant.cut import Variant

_PASS = "edward::store_rounded"


@dataclass(frozen=True)
class Rounded:
    """weight ≈ level × scale, where each scale serves an equal run of a row."""

    level_oi: NDArray[np.int8]
    scale_og: NDArray[np.float32]


def rounded(variant: Variant, precision: str) -> dict[str, Rounded]:
    """By name. Rounding them once gives every function the same bytes, and so one copy."""
    if precision not in ("int8", "int4"):
        return {}
    return {
        name: _round(weight.detach(), precision == "int4" and variant.takes_int4(name))
        for name, weight in variant.named_parameters()
        if weight.ndim == 2 and not variant.is_sensitive(name)
    }


def _round(weight_oi: Tensor, to_four_bits: bool) -> Rounded:
    grouped = to_grouped(weight_oi, to_four_bits)
    dtype = types.nptype_from_builtin(types.string_to_builtin("int4" if to_four_bits else "int8"))
    return Rounded(grouped.level_oi.numpy().astype(dtype), grouped.scale_og.numpy())


def pipeline(
    program: torch.export.ExportedProgram, weights: Mapping[str, Rounded]
) -> ct.PassPipeline:
    """The stock passes, after one that puts `weights` in while constants still have their names."""
    constants = {}
    for node in program.graph.find_nodes(op="placeholder"):
        name = program.graph_signature.inputs_to_parameters.get(node.name, "")
        name = name.partition("variant.")[2]
        # The other tables have a row for each direction: tiny, and every token feels their error.
        is_multiplied = any(user.target is torch.ops.aten.linear.default for user in node.users)
        if name in weights and (is_multiplied or Variant.is_vocabulary(name)):
            constants[node.name] = weights[name]
    passes = ct.PassPipeline()
    passes.insert_pass(0, _PASS)
    passes.set_options(_PASS, {"constants": constants})
    return passes


@register_pass(namespace="edward", name="store_rounded")
class _StoreRounded(AbstractGraphPass):  # type: ignore[misc]
    constants: Mapping[str, Rounded] = {}

    def apply(self, program: Program) -> None:
        with program.functions["main"] as function:
            for op in list(function.operations):
                if op.op_type == "const" and op.name in self.constants:
                    expanded = _expanded(op, self.constants[op.name])
                    function.replace_uses_of_var_after_op(op, op.outputs[0], expanded)


def _expanded(op: Operation, weight: Rounded) -> Var:
    with Builder.scope(*(ScopeInfo(source, data) for source, data in op.scopes.items())):
        return Builder.constexpr_blockwise_shift_scale(
            data=weight.level_oi, scale=weight.scale_og, name=f"{op.name}_rounded", before_op=op
        )
