"""The dual-consistency objective: two widths must both be right, and agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from edward.data.batches import Batch
from edward.model.block import Pass
from edward.model.router import Routing
from edward.model.transformer import Transformer
from edward.train.config import TrainConfig
from edward.train.prediction_loss import prediction_loss


@dataclass(frozen=True)
class Loss:
    value: Tensor
    """The mean for a target token."""
    active_experts: Tensor


def objective(model: Transformer, batch: Batch, widths: Sequence[int], config: TrainConfig) -> Loss:
    """The loss of one batch, with one pass at each of `widths`."""
    passes = [Pass(width, batch.direction_b) for width in widths]
    states = [
        model(batch.source_bs, batch.real_bs, batch.target_bt, batch.real_bt, run) for run in passes
    ]
    label_t = batch.label_bt[batch.real_bt]
    state_ptd = torch.stack(states)[:, batch.real_bt]
    output_vd, bias_v = model.embedding.output_vd, model.embedding.bias
    prediction = prediction_loss(
        state_ptd, output_vd, label_t, config.label_smoothing, config.consistency, bias_v
    )
    routings = [routing for run in passes for routing in run.routings]
    if not routings:
        return Loss(prediction / len(label_t), prediction.new_zeros(()))
    routing = torch.stack([routing_loss(routing, config) for routing in routings]).mean()
    active = torch.stack([r.active_te.detach().sum() / r.real_t.sum() for r in routings]).mean()
    return Loss(prediction / len(label_t) + routing, active)


def routing_loss(routing: Routing, config: TrainConfig) -> Tensor:
    """Pulls one layer towards ρ active experts, and towards using all of them alike."""
    tokens = routing.real_t.sum()
    activations_e = routing.active_te.sum(0)
    sparsity = (activations_e.sum() / tokens - config.active_experts) ** 2

    share_e = activations_e.detach() / activations_e.detach().sum()
    preference_te = routing.score_te / routing.score_te.sum(-1, keepdim=True).clamp_min(1e-9)
    balance = len(share_e) * (share_e * preference_te.sum(0) / tokens).sum()
    return config.sparsity_weight * sparsity + config.balance_weight * balance
