"""A variant's third graph: a step that routes each token in several ways, and averages them."""

from collections.abc import Sequence
from functools import partial

import torch
from torch import Tensor, nn

from edward.model.attention import KeysValues, padding_bias
from edward.model.roster import decode_roster, mean_prediction
from edward_export.variant.cut import Variant
from edward_runtime.bundle.manifest import Port


class RosterVariant(Variant):
    """Its weights have the variant's names, so a bundle stores them once.

    The graph is `states`, then the variant's logits for each state, then `mean`.
    """

    @classmethod
    def of(cls, variant: Variant) -> "RosterVariant":
        roster = cls(variant.model, variant.words)
        roster.spared = variant.spared
        return roster

    @property
    def noise_port(self) -> Port:
        config = self.model.config
        return Port("noise", "float32", (config.decoder_layers, "routings", config.experts))

    def states(
        self,
        token_b: Tensor,
        position_1: Tensor,
        real_bs: Tensor,
        direction_1: Tensor,
        memories: Sequence[KeysValues],
        pasts: Sequence[KeysValues],
        noise_lne: Tensor,
    ) -> tuple[Tensor, list[KeysValues]]:
        """As `state`, but [batch, routing, size]. The cache grows by the first routing alone."""
        layers = range(len(self.model.decoder))  # A tracer can index an input, but not iterate it.
        noises = torch.chunk(noise_lne, len(layers), dim=0)
        return decode_roster(
            self.model,
            self.model.embedding(token_b[:, None], position_1, direction_1),
            position_1,
            [pasts[layer] for layer in layers],
            [memories[layer] for layer in layers],
            padding_bias(real_bs),
            [partial(_mix, direction_1, noises[layer]) for layer in layers],
            noise_lne.size(1),
        )

    def mean(self, logits_bnv: Tensor) -> Tensor:
        return mean_prediction(logits_bnv)


def _mix(direction_1: Tensor, noise_1ne: Tensor, block: nn.Module, x_bnd: Tensor) -> Tensor:
    return block(x_bnd, direction_1, noise_1ne)
