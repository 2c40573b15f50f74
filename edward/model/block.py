"""The feed-forward block: routed experts beside a shared one, or one expert alone."""

from dataclasses import dataclass, field

import torch
from torch import Tensor, nn

from edward.inference.dials import AS_TRAINED, Dials
from edward.model.config import ModelConfig
from edward.model.experts import Experts
from edward.model.router import Routing, ThresholdRouter, TopKRouter


@dataclass(frozen=True)
class Pass:
    """What one pass through the model tells its blocks, and what they report back."""

    width: int
    direction_b: Tensor
    dense: bool = False
    routings: list[Routing] = field(default_factory=list)
    """Each block appends its choice here."""
    depth: int | None = None
    """The decoder layers to run; None is all."""
    dials: Dials = AS_TRAINED
    """The blocks heed its cap and its α."""
    noise_te: Tensor | None = None
    """Added to a router's logits where they decide which experts run."""


class FeedForward(nn.Module):
    """A dense model's block: the shared expert, with nothing to route or modulate."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.shared = Experts(1, config)
        self.bias = _output_bias(config)

    def forward(self, x_bsd: Tensor, direction_bc: Tensor, real_bs: Tensor, run: Pass) -> Tensor:
        units = self.shared.cut(run.width).joined()
        output_bsd = units.hidden(x_bsd) @ units.down
        return output_bsd if self.bias is None else output_bsd + self.bias


class MixtureOfExperts(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.damping = config.shared_damping
        self.router = (TopKRouter if config.router == "top_k" else ThresholdRouter)(config)
        self.routed = Experts(config.experts, config)
        self.shared = None if config.shared == "none" else Experts(1, config)
        self.bias = _output_bias(config)
        self.film: nn.Linear | None = None
        if config.shared == "direction":
            self.film = nn.Linear(config.direction_size, 2 * config.size, bias=False)
            nn.init.zeros_(self.film.weight)

    def modulation(self, direction_bc: Tensor) -> tuple[Tensor, Tensor]:
        """The scale 1 + γ and the shift β of the shared expert's input."""
        assert self.film, "only a direction-aware shared expert is modulated"
        gamma_bd, beta_bd = self.film(direction_bc).chunk(2, dim=-1)
        return 1 + gamma_bd, beta_bd

    def routed_sum(self, x_bsd: Tensor, direction_bc: Tensor, real_bs: Tensor, run: Pass) -> Tensor:
        routing = self.router(x_bsd, direction_bc, real_bs, run.dials, run.noise_te)
        run.routings.append(routing)
        mix = self.routed.dense if run.dense else self.routed.sparse
        return mix(x_bsd.flatten(0, 1), routing.gate_te, run.width)

    def forward(self, x_bsd: Tensor, direction_bc: Tensor, real_bs: Tensor, run: Pass) -> Tensor:
        output_td = self.routed_sum(x_bsd, direction_bc, real_bs, run)
        if self.film:
            scale_bd, shift_bd = self.modulation(direction_bc)
            x_bsd = x_bsd * scale_bd[:, None] + shift_bd[:, None]
        if self.shared:
            damping_t1 = self.damping * real_bs.flatten()[:, None].float()
            output_td = output_td + self.shared.dense(x_bsd.flatten(0, 1), damping_t1, run.width)
        output_bsd = output_td.view_as(x_bsd)
        return output_bsd if self.bias is None else output_bsd + self.bias


Block = FeedForward | MixtureOfExperts


def _output_bias(config: ModelConfig) -> nn.Parameter | None:
    return nn.Parameter(torch.zeros(config.size)) if config.biases else None
