"""What every importer gives, and the steps that they share."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import torch
from torch import Tensor

from edward.importers.directions import Direction
from edward.importers.terms import Terms
from edward.model.config import Activation, ModelConfig
from edward_runtime.search.shortlist import Lexicon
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

NEVER = -100.0
"""The bias of a token that must not be written. It is small enough for any precision."""


@dataclass(frozen=True)
class Conversion:
    architecture: str
    directions: tuple[Direction, ...]
    config: ModelConfig
    vocabulary: Vocabulary
    weights: dict[str, Tensor]
    """By our names. Those that stand for a direction are added later."""
    terms: Terms
    lexicons: Mapping[str, Lexicon] = field(default_factory=dict)
    """The model's own shortlist, by direction."""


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
