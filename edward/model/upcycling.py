"""Turning a dense model into a Mixture of Experts that starts out computing the same function."""

from torch import Tensor

from edward.model.transformer import Transformer


def upcycled_weights(dense: Transformer, fresh: Transformer) -> dict[str, Tensor]:
    """Weights for `fresh`, which keeps its routers and gets a copy of each block as each expert.

    The routed gates add up to one and the modulation starts as the identity, so whatever the
    router picks, the block gives 1 + damping times the dense output; `down` makes up for that.
    """
    config, weights = fresh.config, fresh.state_dict()
    for name, weight in dense.state_dict().items():
        block, shared, part = name.partition(".shared.")
        if part.startswith(("down", "repairs")):
            weight = weight / (1 + config.shared_damping)
        weights[name] = weight
        if shared:
            weights[f"{block}.routed.{part}"] = weight.expand(config.experts, *weight.shape[1:])
    return weights
