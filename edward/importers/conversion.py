"""What every importer gives, and the steps that they share."""

from collections.abc import Mapping
from dataclasses import dataclass

import torch
from torch import Tensor

from edward.model.config import Activation, ModelConfig
from edward_runtime.text.vocabulary import Vocabulary

ACTIVATIONS: dict[str, Activation] = {
    "relu": "relu",
    "silu": "silu",
    "swish": "silu",
    "gelu": "gelu",
    "gelu_new": "gelu_tanh",
    "gelu_pytorch_tanh": "gelu_tanh",
}
"""By their names in `transformers`."""


@dataclass(frozen=True)
class Conversion:
    directions: tuple[str, ...]
    config: ModelConfig
    vocabulary: Vocabulary
    weights: dict[str, Tensor]
    """By our names. Those that stand for a direction are added later."""
    unconfirmed: tuple[str, ...] = ()
    """The directions that the user asked for, and that the model's files do not vouch for."""


def embedding_tables(stored: Mapping[str, Tensor]) -> tuple[Tensor, Tensor]:
    """For looking up and for the logits. A file may keep a tied table under any of its names."""
    names = ("shared.weight", "encoder.embed_tokens.weight", "decoder.embed_tokens.weight")
    tokens_vd = stored[next((n for n in (*names, "lm_head.weight") if n in stored), names[0])]
    return tokens_vd, stored.get("lm_head.weight", tokens_vd)


def attention_weights(
    layer: str, parts: Mapping[str, Tensor], kind: str = "weight", cross: bool = False
) -> dict[str, Tensor]:
    """`parts` are by q, k, v and o."""
    if cross:
        names = {"q": "query", "k": "key", "v": "value", "o": "output"}
        return {f"{layer}.cross.{name}.{kind}": parts[part] for part, name in names.items()}
    return {
        f"{layer}.attention.query_key_value.{kind}": torch.cat([parts[part] for part in "qkv"]),
        f"{layer}.attention.output.{kind}": parts["o"],
    }
