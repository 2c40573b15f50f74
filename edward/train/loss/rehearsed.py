"""The loss of a rehearsed batch: how far the model's predictions have moved from its parent's."""

import torch
import torch.nn.functional as F
from torch import Tensor

from edward.data.prepare.batches import Batch
from edward.model.experts import Pass
from edward.model.transformer import Transformer
from edward.train.settings.config import TrainConfig


def rehearsal_loss(
    model: Transformer, parent: Transformer, batch: Batch, config: TrainConfig, static: bool
) -> Tensor:
    """KL(parent‖model) for a token. Unlike a label, it pulls at nothing that has not moved."""
    inputs = batch.source_bs, batch.real_bs, batch.target_bt, batch.real_bt
    run = Pass(batch.rehearsed_at, batch.direction_b, dense=static)
    real_t = batch.real_bt.flatten()
    scored = slice(None) if static else real_t
    weight_t = (real_t / real_t.sum())[scored]

    def log_p_tv(own: Transformer, state_btd: Tensor) -> Tensor:
        return own.embedding.logits(state_btd.flatten(0, 1)[scored]).float().log_softmax(-1)

    with torch.no_grad():
        log_q_tv = log_p_tv(parent, parent(*inputs, run))
    losses = []
    for state_btd in model.exits(*inputs, run):
        old_tv = log_p_tv(model, state_btd)[:, : log_q_tv.shape[1]]  # New pieces are all wrong.
        term_tv = F.kl_div(old_tv, log_q_tv, reduction="none", log_target=True)
        losses.append((term_tv.sum(-1) * weight_t).sum())
    *exits, full = losses
    return full + config.exit_weight * sum(exits) / max(len(exits), 1)
