"""A variant as two modules to trace, which every mobile target starts from.

They take one sentence and flat lists of tensors. The past is padded, and a step returns only what
it adds, so the shapes can be static. `edward_runtime.engines.unbatched` is the other side.
"""

from collections.abc import Iterable, Mapping
from itertools import islice

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edward.model.attention import Past
from edward_export.variant.cut import Variant
from edward_runtime.bundle.manifest import Port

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
        words = [Port("words", "int32", (variant.words,))] if variant.words else []
        self.inputs = (_SOURCE, _MASK, _DIRECTION, *words)
        self.outputs = (*_cache_ports(variant, "cross", "source"), *_word_ports(variant))

    def forward(
        self, source_1s: Tensor, mask_1s: Tensor, direction_1: Tensor, word_n: Tensor | None = None
    ) -> list[Tensor]:
        outputs = _flat(self.variant.encode(source_1s, mask_1s > 0, direction_1))
        if word_n is not None:
            embedding = self.variant.model.embedding
            outputs.append(F.embedding(word_n[None], embedding.output_vd))
            if embedding.bias is not None:
                outputs.append(embedding.bias.index_select(0, word_n))
        return outputs


class Step(nn.Module):
    def __init__(self, variant: Variant) -> None:
        super().__init__()
        self.variant = variant
        caches = (*_cache_ports(variant, "cross", "source"), *_cache_ports(variant, "past", "past"))
        logits = Port(
            "logits", "float32", (1, variant.words or variant.model.config.vocabulary_size)
        )
        self.inputs = (_TOKEN, _POSITION, _MASK, _DIRECTION, *caches, *_word_ports(variant))
        self.outputs = (logits, *_cache_ports(variant, "new", 1))

    def forward(
        self,
        token_1: Tensor,
        position_1: Tensor,
        mask_1s: Tensor,
        direction_1: Tensor,
        *others: Tensor,
    ) -> list[Tensor]:
        config = self.variant.model.config
        tensors, layers = iter(others), range(config.decoder_layers)
        memories = [(next(tensors), next(tensors)) for _ in layers]
        pasts = [tuple(islice(tensors, 1 if config.is_recurrent else 2)) for _ in layers]
        listed, key_position_p = list(tensors), None
        if not config.is_recurrent:
            slot_p = torch.arange(pasts[0][0].size(2), dtype=position_1.dtype)
            # The unused slots are dated after this token, which hides them. Its own key comes last.
            dated_p = torch.where(slot_p < position_1, slot_p, slot_p + 1)
            key_position_p = torch.cat([dated_p, position_1])
        state_1d, presents = self.variant.state(
            token_1, position_1, mask_1s > 0, direction_1, memories, pasts, key_position_p
        )
        logits_1v = _listed_logits(state_1d, *listed) if listed else self.variant.logits(state_1d)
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


def _listed_logits(state_1d: Tensor, row_1nd: Tensor, bias_n: Tensor | None = None) -> Tensor:
    # The rows come first: an engine packs its second factor anew at every call.
    logits_1n = torch.bmm(row_1nd, state_1d[:, :, None])[:, :, 0]
    return logits_1n if bias_n is None else logits_1n + bias_n


def _word_ports(variant: Variant) -> Ports:
    """What `encode` looks up for a shortlist, once for all the steps."""
    if not variant.words:
        return ()
    rows = Port("word_rows", "float32", (1, variant.words, variant.model.config.size))
    bias = Port("word_bias", "float32", (variant.words,))
    return (rows,) if variant.model.embedding.bias is None else (rows, bias)


def _cache_ports(variant: Variant, name: str, length: int | str) -> Ports:
    return tuple(port for layer in variant.cache_ports(name, 1, length) for port in layer)


def _flat(cache: Iterable[Past]) -> list[Tensor]:
    return [tensor for layer in cache for tensor in layer]
