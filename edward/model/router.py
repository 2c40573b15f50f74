"""The sigmoid router, whose threshold is learned for each direction."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edward.model.config import ModelConfig
from edward.model.noise import uniform_like

# The slope of the soft step whose gradient stands in for the hard one's.
_SOFTNESS = 0.1


@dataclass(frozen=True)
class Routing:
    """One layer's choice for each token. Padding has no active expert and no score."""

    score_te: Tensor
    active_te: Tensor
    """0 or 1, with a straight-through gradient."""
    gate_te: Tensor
    real_t: Tensor
    """1 for a token, 0 for padding."""


class Router(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.score = nn.Linear(config.size, config.experts)
        self.threshold = nn.Linear(config.direction_size, 1)
        # Scores start near 0.38 and the threshold near 0.5, so routing is sparse from the start.
        nn.init.constant_(self.score.bias, -0.5)
        nn.init.zeros_(self.threshold.weight)
        nn.init.constant_(self.threshold.bias, 1.5)

    def thresholds(self, direction_bc: Tensor) -> Tensor:
        """τ for each direction embedding, as a column."""
        least, greatest = self.config.least_threshold, self.config.greatest_threshold
        return least + (greatest - least) * torch.sigmoid(self.threshold(direction_bc))

    def forward(self, x_bsd: Tensor, direction_bc: Tensor, real_bs: Tensor) -> Routing:
        if self.training and self.config.jitter:
            x_bsd = x_bsd * uniform_like(x_bsd, 1 - self.config.jitter, 1 + self.config.jitter)
        logit_bse = self.score(x_bsd).float()
        score_bse = torch.sigmoid(logit_bse)
        margin_bse = score_bse - self.thresholds(direction_bc)[:, None]
        highest_bse = F.one_hot(logit_bse.argmax(-1), self.config.experts).bool()
        hard_bse = ((margin_bse > 0) | highest_bse).float()
        soft_bse = torch.sigmoid(margin_bse / _SOFTNESS)
        active_bse = hard_bse + (soft_bse - soft_bse.detach())

        # The hard factor keeps an idle expert's output out of the gradient, so that the sparse
        # form, which never computes it, trains exactly like the dense one.
        weight_bse = active_bse * score_bse
        gate_bse = hard_bse * weight_bse / weight_bse.sum(-1, keepdim=True).clamp_min(1e-30)

        real_bs1 = real_bs[..., None].float()
        return Routing(
            score_te=(score_bse * real_bs1).flatten(0, 1),
            active_te=(active_bse * real_bs1).flatten(0, 1),
            gate_te=(gate_bse * real_bs1).flatten(0, 1),
            real_t=real_bs1.flatten(),
        )
