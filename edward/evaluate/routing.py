"""How a model uses its experts."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from edward.checkpoint import Checkpoint
from edward.data.batches import pair_batches
from edward.data.corpus import SamplePair
from edward.model.block import Pass


@dataclass(frozen=True)
class ExpertUse:
    active_experts: float
    """Routed experts for a token, averaged over layers."""
    least_share: float
    """The share of tokens that the least used expert of any layer gets."""


@torch.inference_mode()
def expert_use(checkpoint: Checkpoint, pairs: Sequence[SamplePair], width: int) -> ExpertUse:
    """Measured while the model reads each source and its given translation."""
    model, config = checkpoint.model, checkpoint.model.config
    if not config.experts:
        return ExpertUse(0.0, 0.0)
    device = model.embedding.tokens.device
    active_le = tokens_l = torch.zeros((), device=device)
    for batch in pair_batches(
        pairs, checkpoint.vocabulary, checkpoint.directions, config.max_length
    ):
        batch = batch.to(device)
        run = Pass(width, batch.direction_b)
        model(batch.source_bs, batch.real_bs, batch.target_bt, batch.real_bt, run)
        active_le = active_le + torch.stack([routing.active_te.sum(0) for routing in run.routings])
        tokens_l = tokens_l + torch.stack([routing.real_t.sum() for routing in run.routings])
    share_le = active_le / tokens_l[:, None]
    return ExpertUse(share_le.sum(-1).mean().item(), share_le.min().item())
