"""Running only the chosen experts. LiteRT has an IF operator, which its converter cannot write.

So each expert is marked as a composite, which the converter keeps in a subgraph of its own, and
the operator that calls that subgraph is then exchanged for an IF.
"""

import copy

from ai_edge_litert import schema_py_generated as schema
from litert_torch.hlfb import StableHLOCompositeBuilder
from torch import Tensor

from edward_export.targets.litert.flatbuffer import Model, Subgraph
from edward_export.variant.cut import Variant
from edward_export.variant.folding import Branches, SparseBlock

_NAME = "edward.expert"
_WANTED, _TOTAL = 0, 1  # Among a composite's inputs.


class _Marked(Branches):
    def forward(self, total_1td: Tensor, x_1td: Tensor, gate_1te: Tensor) -> Tensor:
        for expert, gate_1t1 in zip(self, gate_1te.split(1, -1), strict=True):
            if x_1td.size(1) > 1:  # A sentence uses nearly all experts, and shapes are static.
                total_1td = total_1td + expert(x_1td) * gate_1t1
                continue
            composite = StableHLOCompositeBuilder(_NAME)
            wanted, total_1td, own_1td, gate_1t1 = composite.mark_inputs(
                gate_1t1 > 0, total_1td, x_1td, gate_1t1
            )
            # The converter would drop an input that is not used.
            total_1td = composite.mark_outputs(total_1td + expert(own_1td) * (gate_1t1 * wanted))
        return total_1td


def mark_experts(variant: Variant) -> None:
    for block in variant.modules():
        if isinstance(block, SparseBlock):
            block.routed = _Marked(block.routed)


def branch_on_marks(model: Model) -> None:
    for operator in [operator for each in model.subgraphs for operator in each.operators]:
        composite = operator.builtinOptions2
        if getattr(composite, "name", None) != _NAME.encode():
            continue
        code = model.operatorCodes[operator.opcodeIndex]
        code.builtinCode = code.deprecatedBuiltinCode = schema.BuiltinOperator.IF
        chosen, skipped = composite.decompositionSubgraphIndex, len(model.subgraphs)
        model.subgraphs.append(_returning_total(model.subgraphs[chosen]))
        operator.inputs = [operator.inputs[_WANTED], *operator.inputs]
        operator.builtinOptions2Type, operator.builtinOptions2 = schema.BuiltinOptions2.NONE, None
        operator.builtinOptionsType = schema.BuiltinOptions.IfOptions
        operator.builtinOptions = schema.IfOptionsT(chosen, skipped)


def _returning_total(expert: Subgraph) -> Subgraph:
    tensors = [copy.copy(expert.tensors[index]) for index in expert.inputs]
    return schema.SubGraphT(
        tensors, inputs=list(range(len(tensors))), outputs=[_TOTAL], operators=[]
    )
