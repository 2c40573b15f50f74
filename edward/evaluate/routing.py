"""How a model uses its experts."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from edward.checkpoint import Checkpoint
from edward.data.batches import collate
from edward.data.corpus import SamplePair
from edward.data.tokenized import Example
from edward.model.block import Pass
from edward_runtime.search import length_batches


@dataclass(frozen=True)
class ExpertUse:
    active_experts: float
    """Routed experts for a token, averaged over layers."""
    least_share: float
    """The share of tokens that the least used expert of any layer gets."""


@torch.inference_mode()
def expert_use(checkpoint: Checkpoint, pairs: Sequence[SamplePair], width: int) -> ExpertUse:
    """Measured while the model reads each source and its given translation."""
    model, vocabulary = checkpoint.model, checkpoint.vocabulary
    device, limit = model.embedding.tokens.device, model.config.max_length - 1
    examples = [
        Example(
            vocabulary.encode(pair.source)[:limit],
            vocabulary.encode(pair.target)[:limit],
            checkpoint.directions.index(pair.direction),
        )
        for pair in pairs
    ]
    active_le = tokens_l = torch.zeros((), device=device)
    for rows in length_batches([example.source for example in examples]):
        batch = collate([examples[row] for row in rows], vocabulary).to(device)
        run = Pass(width, batch.direction_b)
        model(batch.source_bs, batch.real_bs, batch.target_bt, batch.real_bt, run)
        active_le = active_le + torch.stack([routing.active_te.sum(0) for routing in run.routings])
        tokens_l = tokens_l + torch.stack([routing.real_t.sum() for routing in run.routings])
    share_le = active_le / tokens_l[:, None]
    return ExpertUse(share_le.sum(-1).mean().item(), share_le.min().item())
