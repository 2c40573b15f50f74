"""A subgraph as an XNNGraph of the XNNPACK backend's schema."""

import torch
from torch import Tensor

from edward_export.quantise.rounding import INT4_GROUP
from edward_export.targets.executorch.method import Packed, Subgraph, Value
from edward_export.targets.executorch.program import Program, Table, union

_NO_ID = 2**32 - 1
_INPUT, _OUTPUT = 1, 2


def xnnpack_graph(subgraph: Subgraph, ports: list[Value], program: Program) -> Table:
    """`ports` are the values that it shares with the method: its inputs, and then its outputs."""
    results = subgraph.results
    ids: dict[Value | Packed, int] = {}
    constants: list[Table] = [{}]  # Index 0 means none.

    def id_of(operand: Value | Packed | None) -> int:
        return _NO_ID if operand is None else ids.setdefault(operand, len(ids))

    def stored(content: Tensor, scale_og: Tensor | None = None) -> int:
        constants.append(
            {"size": content.nbytes, "named_key": program.add_weight(content, scale_og)}
        )
        return len(constants) - 1

    def described(operand: Value | Packed) -> tuple[str, Table]:
        is_port = operand in ports
        tensor = {
            "datatype": "xnn_datatype_fp32",
            "num_dims": len(operand.shape),
            "dims": list(operand.shape),
            "id_out": ids[operand],
            "external_id": ids[operand] if is_port else _NO_ID,
            "flags": (_OUTPUT if operand in results else _INPUT) if is_port else 0,
        }
        if isinstance(operand, Value):
            if operand.dtype == torch.int8:
                return _rounded(tensor, "qdint8", "PerTokenDynamicQuant", num_nonbatch_dims=1)
            return "XNNTensorValue", tensor
        tensor["constant_buffer_idx"] = stored(operand.content, scale_og := operand.scale_og)
        if scale_og is None:
            return "XNNTensorValue", tensor
        scales = {"scale": [], "scale_buffer_idx": stored(scale_og), "num_scales": scale_og.numel()}
        if operand.content.dtype == torch.int8:
            return _rounded(tensor, "qcint8", "PerChannelQuant", **scales)
        return _rounded(tensor, "qbint4", "PerChannelGroupQuant", group_size=INT4_GROUP, **scales)

    inputs = [id_of(port) for port in ports if port not in results]
    outputs = [id_of(port) for port in ports if port in results]
    nodes = []
    for node in subgraph.nodes:
        operands = {**node.operands, "output": node.output}
        fields = {f"{name}_id": id_of(operand) for name, operand in operands.items()}
        nodes.append(union("xnode_union", f"XNN{node.kind}", fields | node.options))
    return {
        "version": "0",
        "xnodes": nodes,
        "xvalues": [union("xvalue_union", *described(operand)) for operand in ids],
        "num_externs": len(ports),
        "input_ids": inputs,
        "output_ids": outputs,
        "constant_data": constants,
    }


def _rounded(tensor: Table, datatype: str, scheme: str, **fields: object) -> tuple[str, Table]:
    typed = {**tensor, "datatype": f"xnn_datatype_{datatype}"}
    return "XNNQuantizedTensorValue", {"tensor_value": typed} | union(
        "quant_params", scheme, fields
    )
