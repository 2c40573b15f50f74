"""A variant's third graph: a step that routes each token in several ways, and averages them."""

from collections.abc import Sequence

from torch import Tensor

from edward.model.attention import KeysValues, Past
from edward.model.transformer import mean_prediction
from edward_export.variant.cut import Variant
from edward_export.variant.folding import folded_pass
from edward_runtime.bundle.manifest import Port


class RosterVariant(Variant):
    """Its weights have the variant's names, so a bundle stores them once.

    The graph is `states`, then the variant's logits for each state, then `mean`.
    """

    @classmethod
    def of(cls, variant: Variant) -> "RosterVariant":
        return cls(variant.model, variant.words, variant.quantised)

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
        pasts: Sequence[Past],
        noise_lne: Tensor,
    ) -> tuple[Tensor, list[Past]]:
        """As `state`, but [batch, routing, size]. The cache grows by the first routing alone."""
        run = folded_pass(direction_1)
        return self.model.step(
            token_b, position_1, pasts, memories, real_bs, run, noise_lne=noise_lne
        )

    def mean(self, logits_bnv: Tensor) -> Tensor:
        return mean_prediction(logits_bnv)
