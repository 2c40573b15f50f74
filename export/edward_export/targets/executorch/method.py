"""A method as its instructions: ExecuTorch's kernels, subgraphs for XNNPACK, and jumps."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch
from torch import Tensor


class UpTo(int):
    """A size that changes from call to call, as the most that it can be."""


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of the method."""

    shape: Sequence[int]
    dtype: torch.dtype = torch.float32
    constant: Tensor | None = None

    @classmethod
    def of(cls, constant: Tensor) -> "Value":
        return cls(constant.shape, constant.dtype, constant)


class Number:
    """An integer that a kernel computes."""


@dataclass(frozen=True, eq=False)
class Packed:
    """A weight that XNNPACK repacks when it loads: floats, int8 levels, or pairs of int4 levels."""

    shape: Sequence[int]
    content: Tensor
    scale_og: Tensor | None = None


@dataclass(frozen=True)
class Node:
    """An operator of XNNPACK's. Its kind, operands and options are named as in that schema."""

    kind: str
    operands: dict[str, Value | Packed | None]
    output: Value
    options: dict[str, Any]


@dataclass(frozen=True)
class Subgraph:
    nodes: list[Node] = field(default_factory=list)

    @property
    def results(self) -> list[Value]:
        return [node.output for node in self.nodes]

    @property
    def values(self) -> list[Value]:
        """Those that it reads from outside, and then its results."""
        results = self.results
        operands = (operand for node in self.nodes for operand in node.operands.values())
        read = (each for each in operands if isinstance(each, Value) and each not in results)
        return [*dict.fromkeys(read), *results]


@dataclass(frozen=True)
class Kernel:
    operator: str
    """With its namespace and overload, as in aten::add.out."""
    arguments: Sequence[Any]
    """All that its schema has, and then what it returns."""

    @property
    def values(self) -> list[Value]:
        lists = (each if isinstance(each, list) else [each] for each in self.arguments)
        return [each for items in lists for each in items if isinstance(each, Value)]


@dataclass
class JumpUnless:
    condition: Value
    destination: int = 0

    @property
    def values(self) -> list[Value]:
        return [self.condition]


class Method:
    """Nodes gather in one subgraph until a kernel or a jump needs one of their results."""

    def __init__(self, inputs: Sequence[Value]) -> None:
        self.inputs = inputs
        self.outputs: Sequence[Value] = ()
        self.instructions: list[Kernel | Subgraph | JumpUnless] = []
        self._open = Subgraph()

    def node(self, kind: str, output: Value, operands: dict[str, Any], **options: Any) -> Value:
        self._open.nodes.append(Node(kind, operands, output, options))
        return output

    def kernel(self, operator: str, output: Value, *arguments: Any) -> Value:
        """For the usual kind, which takes its one output last, and returns it."""
        self.call(operator, *arguments, output, output)
        return output

    def call(self, operator: str, *arguments: Any) -> None:
        kernel = Kernel(operator if "::" in operator else f"aten::{operator}", arguments)
        if set(kernel.values) & set(self._open.results):
            self._close()
        self.instructions.append(kernel)

    @contextmanager
    def only_if(self, condition: Value) -> Iterator[None]:
        """What is added within runs only if `condition` holds, and so must work in place."""
        self._close()
        self.instructions.append(jump := JumpUnless(condition))
        yield
        self._close()
        jump.destination = len(self.instructions)

    def finish(self, outputs: Sequence[Value]) -> "Method":
        self._close()
        self.outputs = outputs
        return self

    def _close(self) -> None:
        if self._open.nodes:
            self.instructions.append(self._open)
            self._open = Subgraph()
