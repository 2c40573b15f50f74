"""The routers: a sigmoid with a learned threshold, and the baselines' softmax top-k."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from edward.inference.dials import AS_TRAINED, Dials
from edward.model.config import ModelConfig
from edward.model.noise import uniform_like

# The slope of the soft step whose gradient stands in for the hard one's.
_SOFTNESS = 0.1


@dataclass(frozen=True)
class Routing:
    """One layer's choice for each token. Padding has no active expert and no score."""

    score_te: Tensor
    """The threshold router's sigmoids, or the top-k router's softmax."""
    active_te: Tensor
    """0 or 1; the threshold router's has a straight-through gradient."""
    gate_te: Tensor
    real_t: Tensor
    """1 for a token, 0 for padding."""


class Router(nn.Module, ABC):
    def __init__(self, config: ModelConfig, bias: bool) -> None:
        super().__init__()
        self.config = config
        self.score = nn.Linear(config.size, config.experts, bias)

    @abstractmethod
    def choose(
        self, logit_bse: Tensor, merit_bse: Tensor, direction_bc: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Scores, active experts and gates. The merits decide who runs, the logits how much."""

    def forward(
        self,
        x_bsd: Tensor,
        direction_bc: Tensor,
        real_bs: Tensor,
        dials: Dials = AS_TRAINED,
        noise_se: Tensor | None = None,
    ) -> Routing:
        if self.training and self.config.jitter:
            x_bsd = x_bsd * uniform_like(x_bsd, 1 - self.config.jitter, 1 + self.config.jitter)
        logit_bse = self.score(x_bsd).float()
        merit_bse = logit_bse if noise_se is None else logit_bse + noise_se
        score_bse, active_bse, gate_bse = self.choose(logit_bse, merit_bse, direction_bc)
        if cap := dials.cap(self.config):
            active_bse = active_bse * _highest(merit_bse, cap)
            gate_bse = _survivors(gate_bse, active_bse, keep_norm=dials.alpha == "token")
        if dials.factor != 1:
            gate_bse = gate_bse * dials.factor

        real_bs1 = real_bs[..., None].float()
        return Routing(
            score_te=(score_bse * real_bs1).flatten(0, 1),
            active_te=(active_bse * real_bs1).flatten(0, 1),
            gate_te=(gate_bse * real_bs1).flatten(0, 1),
            real_t=real_bs1.flatten(),
        )


class ThresholdRouter(Router):
    """Runs each expert whose score passes the direction's threshold, and always the best."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config, bias=True)
        self.threshold = nn.Linear(config.direction_size, 1)
        # Scores start near 0.38 and the threshold near 0.5, so routing is sparse from the start.
        nn.init.constant_(self.score.bias, -0.5)
        nn.init.zeros_(self.threshold.weight)
        nn.init.constant_(self.threshold.bias, 1.5)

    def thresholds(self, direction_bc: Tensor) -> Tensor:
        """τ for each direction embedding, as a column."""
        least, greatest = self.config.least_threshold, self.config.greatest_threshold
        return least + (greatest - least) * torch.sigmoid(self.threshold(direction_bc))

    def choose(
        self, logit_bse: Tensor, merit_bse: Tensor, direction_bc: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        score_bse = torch.sigmoid(logit_bse)
        margin_bse = torch.sigmoid(merit_bse) - self.thresholds(direction_bc)[:, None]
        hard_bse = ((margin_bse > 0) | _highest(merit_bse, 1)).float()
        soft_bse = torch.sigmoid(margin_bse / _SOFTNESS)
        active_bse = hard_bse + (soft_bse - soft_bse.detach())
        # The hard factor keeps an idle expert's output out of the gradient, so that the sparse
        # form, which never computes it, trains exactly like the dense one.
        return score_bse, active_bse, hard_bse * _shares(active_bse * score_bse)


class TopKRouter(Router):
    """Switch with one expert, GShard with two. No expert has a capacity, so no token is dropped."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config, bias=False)

    def choose(
        self, logit_bse: Tensor, merit_bse: Tensor, direction_bc: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        score_bse = logit_bse.softmax(-1)
        active_bse = _highest(merit_bse, self.config.top_k).float()
        gate_bse = active_bse * score_bse
        # A lone gate stays a probability: as a share it would be 1, and the router could not learn.
        return score_bse, active_bse, _shares(gate_bse) if self.config.top_k > 1 else gate_bse


def _highest(merit_bse: Tensor, count: int) -> Tensor:
    """True for exactly `count` experts. F.one_hot would read its indices on the host."""
    expert_e = torch.arange(merit_bse.shape[-1], device=merit_bse.device)
    if count == 1:
        return merit_bse.argmax(-1, keepdim=True) == expert_e
    return (merit_bse.detach().topk(count).indices[..., None] == expert_e).any(-2)


def _shares(weight_bse: Tensor) -> Tensor:
    return weight_bse / weight_bse.sum(-1, keepdim=True).clamp_min(1e-30)


def _survivors(gate_bse: Tensor, kept_bse: Tensor, keep_norm: bool) -> Tensor:
    """The gates after a cap. Fewer gates with the same sum have a larger norm, which α undoes."""
    capped_bse = _shares(gate_bse * kept_bse)
    if not keep_norm:
        return capped_bse
    before_bs1, after_bs1 = (g.norm(dim=-1, keepdim=True) for g in (gate_bse, capped_bse))
    return capped_bse * (before_bs1 / after_bs1.clamp_min(1e-30))
