"""Storing weights as integers, which Core ML expands to fp16 as it needs them."""

from collections.abc import Mapping
from dataclasses import dataclass

import coremltools as ct
import numpy as np
import torch
import torch.nn.functional as F
from coremltools.converters.mil.mil import Builder, Operation, Program, Var, types
from coremltools.converters.mil.mil.passes.graph_pass import AbstractGraphPass
from coremltools.converters.mil.mil.passes.pass_registry import register_pass
from coremltools.converters.mil.mil.scope import ScopeInfo
from numpy.typing import NDArray
from torch import Tensor

from edward_export.quantisation import INT4_GROUP, to_int4, to_int8
from edward_export.variant import Variant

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
    # Attention and the vocabulary stay int8: at four bits they cause most of the divergence.
    return {
        name: _round(weight.detach(), precision == "int4" and ".experts." in name)
        for name, weight in variant.named_parameters()
        if weight.ndim == 2 and not variant.is_sensitive(name)
    }


def _round(weight_oi: Tensor, to_four_bits: bool) -> Rounded:
    # Core ML's groups must divide a row. Where none of a useful size does, the weight is int8.
    sizes = range(INT4_GROUP, INT4_GROUP // 2 - 1, -1)
    size = next((size for size in sizes if weight_oi.shape[1] % size == 0), None)
    if not to_four_bits or size is None:
        whole = to_int8(weight_oi)
        return Rounded(whole.level_oi.numpy(), whole.scale_o[:, None].numpy())
    filled_ogi = F.pad(weight_oi.unflatten(1, (-1, size)), (0, INT4_GROUP - size))
    grouped = to_int4(filled_ogi.flatten(1))
    level_oi = grouped.level_oi.unflatten(1, (-1, INT4_GROUP))[..., :size].flatten(1)
    int4 = types.nptype_from_builtin(types.string_to_builtin("int4"))
    return Rounded(level_oi.numpy().astype(int4), grouped.scale_og.numpy())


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
        if name in weights and (is_multiplied or name == Variant.TIED):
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
