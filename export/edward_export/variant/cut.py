"""A variant: the model cut to one width and some directions, as the two graphs to export."""

import copy
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import torch
from torch import Tensor, nn

from edward.model.attention import KeysValues, Past
from edward.model.experts import Block
from edward.model.transformer import Transformer
from edward.store.checkpoint import Checkpoint
from edward_export.spec import BundleSpec
from edward_export.variant.folding import fold, folded_pass
from edward_export.variant.rescaling import measure, rescale
from edward_runtime.bundle.manifest import Port

if TYPE_CHECKING:
    from edward_export.quantise.rounding import Quantised


class Variant(nn.Module):
    """The model's own layers around folded expert blocks. One direction serves a whole batch."""

    TIED = "model.embedding.tokens"
    """The weight that is both looked up and multiplied by."""
    UNTIED = "model.embedding.untied"

    def __init__(
        self,
        model: Transformer,
        words: int | None = None,
        quantised: Mapping[str, "Quantised"] = {},
    ) -> None:
        super().__init__()
        self.model = model
        self.words = words
        """With a shortlist, how many words are scored for a sentence."""
        self.quantised = dict(quantised)
        """By name, the weights that a bundle stores as integers."""

    def matrices(self) -> dict[str, Tensor]:
        """The weights to quantise. Not a router's, where an error flips a choice."""
        return {
            name: weight
            for name, weight in self.named_parameters()
            if weight.ndim == 2
            and (self.is_vocabulary(name) or name.endswith((".weight", ".down")))
            and ".router." not in name
        }

    def is_multiplied(self, matrix: str) -> bool:
        """The others are only looked up."""
        return not self.is_vocabulary(matrix) or (matrix == self.output_table and not self.words)

    @property
    def output_table(self) -> str:
        """The weight that gives the logits, of which a shortlist looks up some rows."""
        return self.TIED if self.model.config.tied else self.UNTIED

    @classmethod
    def is_vocabulary(cls, weight: str) -> bool:
        """Of the tables that are looked up, only these are large enough to quantise."""
        return weight in (cls.TIED, cls.UNTIED, "model.embedding.source_tokens")

    def cache_ports(self, name: str, batch: int | str, length: int | str) -> list[list[Port]]:
        """Each decoder layer's key and value, or its cell, as a graph's inputs or outputs."""
        config = self.model.config
        parts, shape = ["key", "value"], (batch, config.heads, length, config.head_size)
        if config.is_recurrent and name != "cross":
            parts, shape = ["cell"], (batch, 1, 1, config.size)
        return [
            [Port(f"{name}_{part}_{layer}", "float32", shape) for part in parts]
            for layer in range(config.decoder_layers)
        ]

    def encode(self, source_bs: Tensor, real_bs: Tensor, direction_1: Tensor) -> list[KeysValues]:
        return self.model.encode(source_bs, real_bs, folded_pass(direction_1))

    def state(
        self,
        token_b: Tensor,
        position_1: Tensor,
        real_bs: Tensor,
        direction_1: Tensor,
        memories: Sequence[KeysValues],
        pasts: Sequence[Past],
        key_position_p: Tensor | None = None,
    ) -> tuple[Tensor, list[Past]]:
        """What the next token is scored by, as [batch, size], and the pasts with this one."""
        run = folded_pass(direction_1)
        state_b1d, presents = self.model.step(
            token_b, position_1, pasts, memories, real_bs, run, key_position_p=key_position_p
        )
        return state_b1d.flatten(1), presents

    def logits(self, state_bd: Tensor) -> Tensor:
        return self.model.embedding.logits(state_bd)


@torch.no_grad()
def cut(checkpoint: Checkpoint, spec: BundleSpec) -> Variant:
    depth = spec.dials.decoder_layers
    model = checkpoint.model.at_depth(depth)
    kept = [checkpoint.directions.index(direction) for direction in spec.directions]
    direction_nc = model.direction_embedding.weight[kept]
    # deepcopy takes whatever its memo holds in an object's place, so the full experts are
    # never copied.
    replacements: dict[int, object] = {
        id(block): fold(block, direction_nc, spec.width, spec.routing, spec.dials)
        for block in model.modules()
        if isinstance(block, Block)
    }
    tags = model.embedding.directions
    replacements[id(tags)] = nn.Parameter(tags[kept], requires_grad=False)
    folded = copy.deepcopy(model, replacements)
    # Folded blocks have a table by direction, so they take its index.
    folded.set_submodule("direction_embedding", nn.Identity())
    rescale(folded, measure(checkpoint, spec.width, depth), spec.precision)
    return Variant(folded, spec.shortlist).eval()
