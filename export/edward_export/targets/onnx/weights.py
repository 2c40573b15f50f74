"""A variant's weights in a graph, each in the form that its precision and its uses call for."""

from typing import Any

from edward_export.targets.onnx.graph import GraphBuilder, Value
from edward_export.targets.onnx.int4 import Int4Matrix
from edward_export.targets.onnx.int8 import Int8Matrix
from edward_export.targets.tracing import Weight
from edward_export.variant.cut import Variant


class Weights:
    def __init__(self, variant: Variant, graph: GraphBuilder) -> None:
        self._variant, self._graph = variant, graph
        self._op = graph.op

    def plain(self, operand: Any) -> Any:
        """A weight in fp32. Any other operand stays as it is."""
        if isinstance(operand, Weight):
            return self._graph.weight(operand.name, operand.tensor.numpy())
        return operand

    def multiply(self, x: Value, weight: Weight, bias: Weight | None) -> Value:
        matrix, config = self._in_integers(weight), self._variant.model.config
        follows_relu = weight.name.endswith(".down") and config.activation == "relu"
        if matrix is None:
            product = self._op("MatMul", x, self._transposed(weight))
        elif isinstance(matrix, Int8Matrix):
            product = matrix.multiply(x, unsigned=follows_relu and not config.gated)
        else:
            product = matrix.multiply(x)
        return self._op("Add", product, self.plain(bias)) if bias else product

    def look_up(self, ids_bt: Value, table: Weight) -> Value:
        if matrix := self._in_integers(table):
            return matrix.look_up(ids_bt)
        if table.name != self._variant.output_table or self._variant.words:
            return self._op("Gather", self.plain(table), ids_bt)
        # Columns of the matrix that also gives the logits, so that it is stored once.
        column_dbt = self._op("Gather", self._transposed(table), ids_bt, axis=1)
        return self._op("Transpose", column_dbt, perm=[1, 2, 0])

    def _in_integers(self, weight: Weight) -> Int4Matrix | Int8Matrix | None:
        rounded = self._variant.quantised.get(weight.name)
        if rounded is None:
            return None
        if rounded.bits == 4:
            return Int4Matrix(self._graph, weight.name, rounded)
        is_table = self._variant.is_vocabulary(weight.name)
        return Int8Matrix(self._graph, weight.name, rounded, is_table)

    def _transposed(self, weight: Weight) -> Value:
        return self._graph.weight(weight.name, weight.tensor.T.numpy())
