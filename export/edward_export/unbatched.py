"""A variant as two modules for `torch.export`, which every mobile converter starts from.

They take one sentence and flat lists of tensors. The past is padded, and a step returns only what
it adds, so the shapes can be static. `edward_runtime.backends.unbatched` is the other side.
"""

from collections.abc import Iterable, Mapping

import torch
from torch import Tensor, nn

from edward.model.attention import KeysValues
from edward_export.variant import Variant
from edward_runtime.manifest import Port

Ports = tuple[Port, ...]

_SOURCE = Port("source", "int32", (1, "source"))
_MASK = Port("source_mask", "int32", (1, "source"))
_DIRECTION = Port("direction", "int32", (1,))
_TOKEN = Port("token", "int32", (1,))
_POSITION = Port("position", "int32", (1,))


class Encode(nn.Module):
    def __init__(self, variant: Variant) -> None:
        super().__init__()
        self.variant = variant
        self.inputs = (_SOURCE, _MASK, _DIRECTION)
        self.outputs = _cache_ports(variant, "cross", "source")

    def forward(self, source_1s: Tensor, mask_1s: Tensor, direction_1: Tensor) -> list[Tensor]:
        return _flat(self.variant.encode(source_1s, mask_1s > 0, direction_1))


class Step(nn.Module):
    def __init__(self, variant: Variant) -> None:
        super().__init__()
        self.variant = variant
        caches = (*_cache_ports(variant, "cross", "source"), *_cache_ports(variant, "past", "past"))
        logits = Port("logits", "float32", (1, variant.model.config.vocabulary_size))
        self.inputs = (_TOKEN, _POSITION, _MASK, _DIRECTION, *caches)
        self.outputs = (logits, *_cache_ports(variant, "new", 1))

    def forward(
        self,
        token_1: Tensor,
        position_1: Tensor,
        mask_1s: Tensor,
        direction_1: Tensor,
        *caches: Tensor,
    ) -> list[Tensor]:
        pairs = list(zip(caches[::2], caches[1::2], strict=True))
        memories, pasts = pairs[: len(pairs) // 2], pairs[len(pairs) // 2 :]
        slots = pasts[0][0].shape[2]
        slot_p = torch.arange(slots, dtype=position_1.dtype)
        # The unused slots are dated after this token, which hides them. Its own key comes last.
        key_position_p = torch.cat(
            [torch.where(slot_p < position_1, slot_p, slot_p + 1), position_1]
        )
        logits_1v, presents = self.variant.step(
            token_1, position_1, mask_1s > 0, direction_1, memories, pasts, key_position_p
        )
        return [logits_1v, *(present[:, :, -1:] for present in _flat(presents))]


def examples(ports: Ports, lengths: Mapping[str, int]) -> tuple[Tensor, ...]:
    """Inputs to trace with, given a length for `source` and for `past`."""
    return tuple(
        torch.zeros(
            [lengths[size] if isinstance(size, str) else size for size in port.shape],
            dtype=getattr(torch, port.dtype),
        )
        for port in ports
    )


def trace_dynamic(graph: Encode | Step, wrapper: nn.Module) -> torch.export.ExportedProgram:
    """With any source and past length up to the model's limit, through `wrapper`."""
    limit = graph.variant.model.config.max_length
    dimensions = {name: torch.export.Dim(name, min=1, max=limit) for name in ("source", "past")}
    # At the limit, because some runtimes size their buffers by the example.
    inputs = examples(graph.inputs, dict.fromkeys(dimensions, limit))
    shapes = torch.export.ShapesCollection()
    for port, tensor in zip(graph.inputs, inputs, strict=True):
        shapes[tensor] = {
            axis: dimensions[size] for axis, size in enumerate(port.shape) if isinstance(size, str)
        }
    dynamic = shapes.dynamic_shapes(wrapper, inputs)
    return torch.export.export(wrapper, inputs, dynamic_shapes=dynamic)


def _cache_ports(variant: Variant, name: str, length: int | str) -> Ports:
    return tuple(port for layer in variant.cache_ports(name, 1, length) for port in layer)


def _flat(cache: Iterable[KeysValues]) -> list[Tensor]:
    return [tensor for pair in cache for tensor in pair]
