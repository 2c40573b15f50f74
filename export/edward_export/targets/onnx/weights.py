"""A variant's weights in a graph, each in the form that its precision and its uses call for."""

from dataclasses import dataclass
from typing import Any

from torch import Tensor

from edward_export.quantise.rounding import to_int4
from edward_export.targets.onnx.graph import GraphBuilder, Value
from edward_export.targets.onnx.int4 import Int4Matrix
from edward_export.targets.onnx.int8 import Int8Matrix, Int8Table
from edward_export.variant.cut import Variant


@dataclass(frozen=True)
class Weight:
    name: str
    tensor: Tensor


class Weights:
    def __init__(self, variant: Variant, precision: str, graph: GraphBuilder) -> None:
        self._variant, self._precision, self._graph = variant, precision, graph
        self._op = graph.op

    def plain(self, operand: Any) -> Any:
        """A weight in fp32. Any other operand stays as it is."""
        if isinstance(operand, Weight):
            return self._graph.weight(operand.name, operand.tensor.numpy())
        return operand

    def multiply(self, x: Value, weight: Weight, bias: Weight | None) -> Value:
        if (bits := self._bits(weight)) == 32:
            product = self._op("MatMul", x, self._transposed(weight))
        elif bits == 4:
            product = self._in_four_bits(weight).multiply(x)
        elif self._variant.has_uneven_input(weight.name):
            # The operator rounds all tokens on one scale, so a loud one would drown the others.
            config = self._variant.model.config
            size = x if config.activation == "relu" and not config.gated else self._op("Abs", x)
            peak = self._op("Add", self._op("ReduceMax", size, [-1]), 1e-9)
            product = self._in_eight_bits(weight).multiply(self._op("Div", x, peak))
            product = self._op("Mul", product, peak)
        else:
            return self._in_eight_bits(weight).multiply(x, self.plain(bias))
        return self._op("Add", product, self.plain(bias)) if bias else product

    def look_up(self, ids_bt: Value, table: Weight) -> Value:
        variant = self._variant
        is_vocabulary = table.name in (variant.TIED, variant.output_table)
        bits = self._bits(table) if is_vocabulary else 32
        if bits == 4:
            return self._in_four_bits(table).look_up(ids_bt)
        if bits == 8:
            return self._table(table).look_up(ids_bt)
        if not self._gives_logits(table):
            return self._op("Gather", self.plain(table), ids_bt)
        # Columns of the matrix that also gives the logits, so that it is stored once.
        column_dbt = self._op("Gather", self._transposed(table), ids_bt, axis=1)
        return self._op("Transpose", column_dbt, perm=[1, 2, 0])

    def _bits(self, weight: Weight) -> int:
        if self._precision == "fp32" or self._variant.is_sensitive(weight.name):
            return 32
        return 4 if self._precision == "int4" and self._variant.takes_int4(weight.name) else 8

    def _transposed(self, weight: Weight) -> Value:
        return self._graph.weight(weight.name, weight.tensor.T.numpy())

    def _gives_logits(self, table: Weight) -> bool:
        return table.name == self._variant.output_table and not self._variant.words

    def _table(self, table: Weight) -> Int8Table:
        return Int8Table(self._graph, table.name, table.tensor, self._gives_logits(table))

    def _in_eight_bits(self, weight: Weight) -> Int8Matrix | Int8Table:
        if weight.name == self._variant.TIED:
            return self._table(weight)
        return Int8Matrix(self._graph, weight.name, weight.tensor)

    def _in_four_bits(self, weight: Weight) -> Int4Matrix:
        return Int4Matrix(self._graph, weight.name, to_int4(weight.tensor))
