"""Rewrites a graph's calls, as it is traced, into the forms that XNNPACK takes."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torchao.quantization import (
    MappingType,
    choose_qparams_affine,
    dequantize_affine,
    quantize_affine,
)

from edward_export.quantise.rounding import Quantised
from edward_export.targets.interception import Intercepting
from edward_export.targets.unbatched import Encode, Step, examples

_INT8 = {"quant_min": -128, "quant_max": 127}
_INT4 = {"quant_min": -8, "quant_max": 7}


class Rewritten(nn.Module):
    """Each method named `_NAME` stands in for the torch function NAME."""

    def __init__(self, graph: Encode | Step) -> None:
        super().__init__()
        self.wrapped = graph
        self.rounded = nn.ModuleDict()
        self._names: dict[int, str] = {}
        # A trace cannot add buffers, so one real call comes first.
        self(*examples(graph.inputs, {"source": 1, "past": 1}))

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        self._names = {id(weight): name for name, weight in self.wrapped.variant.named_parameters()}
        rules: dict[Any, Callable[..., Tensor]] = {
            F.linear: self._linear,
            F.embedding: self._embedding,
            F.scaled_dot_product_attention: self._scaled_dot_product_attention,
            F.normalize: self._normalize,
        }
        with Intercepting(rules):
            return self.wrapped(*inputs)

    def _rounded(self, weight_oi: Tensor) -> "_Rounded | None":
        name = self._names[id(weight_oi)]
        if name not in self.wrapped.variant.quantised:
            return None
        if (key := name.replace(".", "_")) not in self.rounded:
            self.rounded[key] = _Rounded(self.wrapped.variant.quantised[name])
        rounded = self.rounded[key]
        assert isinstance(rounded, _Rounded)
        return rounded

    def _linear(self, x_ti: Tensor, weight_oi: Tensor, bias_o: Tensor | None = None) -> Tensor:
        if rounded := self._rounded(weight_oi):
            return F.linear(_rounded_by_token(x_ti), rounded(), bias_o)
        return F.linear(x_ti, weight_oi, bias_o)

    def _embedding(self, ids: Tensor, table_vd: Tensor, **_: object) -> Tensor:
        rounded = self._rounded(table_vd)
        return F.embedding(ids.long(), rounded()) if rounded else F.embedding(ids, table_vd)

    def _scaled_dot_product_attention(
        self, query_bhtk: Tensor, key_bhsk: Tensor, value_bhsk: Tensor, bias: Tensor
    ) -> Tensor:
        # The stock spelling guards against rows that are all masked, with six slow operators.
        query_htk, key_hsk, value_hsk, bias_hts = (
            x.flatten(0, 1) for x in (query_bhtk, key_bhsk, value_bhsk, bias)
        )
        score_hts = torch.bmm(query_htk, key_hsk.transpose(1, 2)) * key_hsk.shape[-1] ** -0.5
        return torch.bmm((score_hts + bias_hts).softmax(-1), value_hsk).unflatten(0, (1, -1))

    def _normalize(self, x: Tensor, p: int, dim: int, eps: float, **_: object) -> Tensor:
        assert p == 1, "only the router's gates, which are never negative"
        return x / (x.sum(dim, keepdim=True) + eps)


class _Rounded(nn.Module):
    """Integer levels, behind the dequantisation that the partitioner folds into a matmul."""

    def __init__(self, rounded: Quantised) -> None:
        super().__init__()
        self._range = _INT4 if rounded.bits == 4 else _INT8
        self.level_oi, self.scale_og = nn.Buffer(rounded.level_oi), nn.Buffer(rounded.scale_og)
        self.zero_og = nn.Buffer(torch.zeros_like(self.scale_og, dtype=torch.int8))

    def forward(self) -> Tensor:
        block = (1, self.level_oi.shape[1] // self.scale_og.shape[1])
        return dequantize_affine(
            self.level_oi, block, self.scale_og, self.zero_og, torch.int8, **self._range
        )


def _rounded_by_token(x: Tensor) -> Tensor:
    block = [1] * (x.ndim - 1) + [x.shape[-1]]
    scale, zero = choose_qparams_affine(
        x, MappingType.ASYMMETRIC, block, torch.int8, zero_point_dtype=torch.int8, **_INT8
    )
    level = quantize_affine(x, block, scale, zero, torch.int8, **_INT8)
    return dequantize_affine(level, block, scale, zero, torch.int8, **_INT8)
