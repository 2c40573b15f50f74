"""Running the stock converter, which takes only static shapes, on each graph at each length."""

from collections.abc import Callable, Mapping, Sequence

import litert_torch
import torch.nn.functional as F
from litert_torch.backend.optimization_barrier import optimization_barrier
from torch import Tensor, nn

from edward_export.targets.interception import Intercepting
from edward_export.targets.unbatched import Encode, Step, examples


def convert(graphs: Mapping[str, Encode | Step], buckets: Sequence[int]) -> bytes:
    """An fp32 model with a signature NAME_BUCKET for each graph and bucket."""
    converter = litert_torch.Converter()
    for bucket in buckets:
        for name, graph in graphs.items():
            tensors = examples(graph.inputs, {"source": bucket, "past": bucket})
            named = {port.name: tensor for port, tensor in zip(graph.inputs, tensors, strict=True)}
            converter.add_signature(f"{name}_{bucket}", _Named(graph).eval(), sample_kwargs=named)
    return converter.convert().model_content()


class _Named(nn.Module):
    """The converter names a signature's tensors after keywords and dictionary keys."""

    def __init__(self, graph: Encode | Step) -> None:
        super().__init__()
        self.inner = graph

    def forward(self, **inputs: Tensor) -> dict[str, Tensor]:
        with Intercepting(_SPELLINGS):
            outputs = self.inner(*(inputs[port.name] for port in self.inner.inputs))
        return {port.name: output for port, output in zip(self.inner.outputs, outputs, strict=True)}


def _linear(x: Tensor, weight_oi: Tensor, bias_o: Tensor | None = None) -> Tensor:
    # Unfenced, the converter folds neighbouring constants into a weight, and differently in each
    # signature, which then needs a copy of its own.
    product = _fence(F.linear(_fence(x), weight_oi))
    return product if bias_o is None else product + bias_o


def _fence(x: Tensor) -> Tensor:
    return optimization_barrier(x, x)[0]  # It does not lower with one tensor.


def _attention(
    query_1htk: Tensor, key_1hsk: Tensor, value_1hsk: Tensor, bias: Tensor | None = None
) -> Tensor:
    # torch's own spelling scales the keys too, which copies the whole cache at every step.
    query_htk = query_1htk[0] * query_1htk.size(-1) ** -0.5
    # With three axes, the transposition becomes a flag of the product.
    score_1hts = (query_htk @ key_1hsk[0].transpose(1, 2))[None]
    return (score_1hts if bias is None else score_1hts + bias).softmax(dim=-1) @ value_1hsk


_SPELLINGS: dict[object, Callable[..., Tensor]] = {
    F.linear: _linear,
    F.scaled_dot_product_attention: _attention,
}
