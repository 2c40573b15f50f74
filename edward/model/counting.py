"""How many parameters a model has at a width."""

from dataclasses import dataclass

from edward.model.block import MixtureOfExperts
from edward.model.config import ModelConfig
from edward.model.skeleton import skeleton


@dataclass(frozen=True)
class Parameters:
    total: int
    active: int
    """Those that take part in a token, with the given number of routed experts."""


def count_parameters(
    config: ModelConfig, directions: int, width: int, active_experts: float
) -> Parameters:
    model = skeleton(config, directions)
    total, idle = sum(weight.numel() for weight in model.parameters()), 0.0
    for block in model.modules():
        if isinstance(block, MixtureOfExperts):
            for experts in (block.routed, block.shared):
                total -= sum(weight[:, width:].numel() for weight in experts.parameters())
            one_expert = sum(weight[0, :width].numel() for weight in block.routed.parameters())
            idle += max(0.0, config.experts - active_experts) * one_expert
    return Parameters(total, round(total - idle))
