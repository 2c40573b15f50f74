"""A method as an ExecutionPlan of program.fbs: its values numbered, and placed in one arena."""

import math
from collections import defaultdict
from typing import Any

import torch

from edward_export.targets.executorch.method import Kernel, Method, Number, Subgraph, UpTo, Value
from edward_export.targets.executorch.program import Program, Table, padded, union
from edward_export.targets.executorch.xnnpack import xnnpack_graph

_SCALAR_TYPES = {
    torch.uint8: "BYTE",
    torch.int8: "CHAR",
    torch.int32: "INT",
    torch.int64: "LONG",
    torch.float32: "FLOAT",
    torch.bfloat16: "BFLOAT16",
    torch.bool: "BOOL",
}
_PLAIN_TYPES = {bool: "Bool", int: "Int", float: "Double", str: "String"}


def execution_plan(name: str, method: Method, program: Program) -> Table:
    last_use = {value: at for at, each in enumerate(method.instructions) for value in each.values}
    last_use |= dict.fromkeys(method.outputs, len(method.instructions))
    plan = _Plan(program)
    inputs = list(map(plan.index, method.inputs))
    instructions = []
    for at, each in enumerate(method.instructions):
        values = each.values
        if isinstance(each, Kernel):
            instruction = plan.kernel_call(each)
        elif isinstance(each, Subgraph):
            inner = {value for value in each.results if last_use[value] == at}
            values = [value for value in values if value not in inner]
            instruction = plan.delegate_call(each, values)
        else:
            jump = {
                "cond_value_index": plan.index(each.condition),
                "destination_instruction": each.destination,
            }
            instruction = "JumpFalseCall", jump
        instructions.append(union("instr_args", *instruction))
        # Jumps go only forwards, so what is dead in this order is dead on every path.
        for value in dict.fromkeys(values):
            if last_use[value] == at:
                plan.release(value)
    ports = {"inputs": inputs, "outputs": list(map(plan.index, method.outputs))}
    return {
        "name": name,
        "values": plan.values,
        **ports,
        "chains": [{**ports, "instructions": instructions}],
        "operators": plan.operators,
        "delegates": plan.delegates,
        "non_const_buffer_sizes": [0, plan.arena_bytes],  # The first is reserved.
    }


class _Plan:
    def __init__(self, program: Program) -> None:
        self.values: list[Table] = []
        self.operators: list[Table] = []
        self.delegates: list[Table] = []
        self.arena_bytes = 0
        self._program = program
        self._indices: dict[object, int] = {}
        self._offsets: dict[Value, int] = {}
        # By size. The layers are alike, so each finds all that it needs among what the last left.
        self._vacant = defaultdict[int, list[int]](list)

    def kernel_call(self, kernel: Kernel) -> tuple[str, Table]:
        name, _, overload = kernel.operator.partition(".")
        if (operator := {"name": name, "overload": overload}) not in self.operators:
            self.operators.append(operator)
        arguments = list(map(self.index, kernel.arguments))
        return "KernelCall", {"op_index": self.operators.index(operator), "args": arguments}

    def delegate_call(self, subgraph: Subgraph, ports: list[Value]) -> tuple[str, Table]:
        segment = self._program.add_delegate(xnnpack_graph(subgraph, ports, self._program))
        processed = {"location": "SEGMENT", "index": segment}
        self.delegates.append({"id": "XnnpackBackend", "processed": processed, "compile_specs": []})
        arguments = list(map(self.index, ports))
        return "DelegateCall", {"delegate_index": len(self.delegates) - 1, "args": arguments}

    def index(self, argument: Any) -> int:
        """An argument's place among the values, which it joins when it is first asked for."""
        key = repr(argument) if type(argument) in _PLAIN_TYPES else argument
        key = tuple(argument) if isinstance(argument, list) else key
        if key not in self._indices:
            self.values.append(union("val", *self._described(argument)))
            self._indices[key] = len(self.values) - 1
        return self._indices[key]

    def release(self, value: Value) -> None:
        if value.constant is None:
            self._vacant[_room(value)].append(self._offsets[value])

    def _described(self, argument: Any) -> tuple[str, Table]:
        if isinstance(argument, Value):
            return "Tensor", self._tensor(argument)
        if isinstance(argument, list):
            kind = "TensorList" if isinstance(argument[0], Value) else "IntList"
            return kind, {"items": list(map(self.index, argument))}
        if isinstance(argument, Number):
            return "Int", {}
        if argument is None:
            return "Null", {}
        kind = _PLAIN_TYPES[type(argument)]
        return kind, {f"{kind.lower()}_val": argument}

    def _tensor(self, value: Value) -> Table:
        is_dynamic = any(isinstance(size, UpTo) for size in value.shape)
        tensor = {
            "scalar_type": _SCALAR_TYPES[value.dtype],
            "sizes": list(value.shape),
            "dim_order": list(range(len(value.shape))),
            "shape_dynamism": "DYNAMIC_BOUND" if is_dynamic else "STATIC",
        }
        if value.constant is not None:
            return {**tensor, "data_buffer_idx": self._program.add_constant(value.constant)}
        if not (vacant := self._vacant[_room(value)]):
            vacant.append(self.arena_bytes)
            self.arena_bytes += _room(value)
        self._offsets[value] = vacant.pop()
        high, low = divmod(self._offsets[value], 2**32)
        place = {"memory_id": 1, "memory_offset_low": low, "memory_offset_high": high}
        return {**tensor, "allocation_info": place}


def _room(value: Value) -> int:
    return padded(math.prod(value.shape) * value.dtype.itemsize)
