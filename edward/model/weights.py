"""A model's weights as a whole: their shapes, their number, and those that it inherits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode

from edward.model.config import ModelConfig
from edward.model.experts import Experts
from edward.model.transformer import Transformer


class _SkipInitialisers(TorchFunctionMode):
    """They would do nothing on the meta device, but import torch's compiler to do it: seconds."""

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: Any = None
    ) -> Any:
        if func is torch.nn.init.normal_:
            return kwargs["tensor"]
        return func(*args, **(kwargs or {}))


def skeleton(config: ModelConfig, directions: int) -> Transformer:
    """A model with shapes but no values: for counting, or to be given stored weights."""
    with torch.device("meta"), _SkipInitialisers():
        return Transformer(config, directions)


@dataclass(frozen=True)
class Parameters:
    total: int
    active: int
    """Those that take part in a token, with the given number of routed experts."""


def count_parameters(
    config: ModelConfig,
    directions: int,
    width: int,
    active_experts: float,
    decoder_layers: int | None = None,
) -> Parameters:
    model = skeleton(config, directions).at_depth(decoder_layers)
    total, idle = sum(weight.numel() for weight in model.parameters()), 0.0
    for name, experts in model.named_modules():
        if isinstance(experts, Experts):
            # A repair is no weight of its own in a variant: it is added to `down`.
            one_expert = sum(w[0, :width].numel() for w in experts.parameters(recurse=False))
            total += len(experts.up) * one_expert - sum(w.numel() for w in experts.parameters())
            if name.endswith("routed"):
                idle += max(0.0, config.experts - active_experts) * one_expert
    return Parameters(total, round(total - idle))


def inherited_weights(parent: Transformer, fresh: Transformer) -> dict[str, Tensor]:
    """Weights for `fresh`, which may have experts where `parent` is dense, and other exits."""
    is_upcycled = fresh.config.experts != parent.config.experts
    weights = upcycled_weights(parent, fresh) if is_upcycled else parent.state_dict()
    for depth in set(fresh.config.depths) - set(parent.config.depths):
        weights |= parent.decoder_norm.state_dict(prefix=f"exit_norms.{depth}.")
    return {name: weights[name] for name in fresh.state_dict()}


def upcycled_weights(dense: Transformer, fresh: Transformer) -> dict[str, Tensor]:
    """Weights for `fresh`, which keeps its routers and gets a copy of each block as each expert.

    The routed gates add up to one and the modulation starts as the identity, so whatever the
    router picks, the block gives 1 + damping times the dense output; `down` makes up for that.
    Only a top-1 router's gate is below 1, so that model starts out weaker than its parent.
    """
    config, weights = fresh.config, fresh.state_dict()
    damping = 0 if config.shared == "none" else config.shared_damping
    for name, weight in dense.state_dict().items():
        block, shared, part = name.partition(".shared.")
        if part.startswith(("down", "repairs")):
            weight = weight / (1 + damping)
        if name in weights:
            weights[name] = weight
        if shared:
            weights[f"{block}.routed.{part}"] = weight.expand(config.experts, *weight.shape[1:])
    return weights
