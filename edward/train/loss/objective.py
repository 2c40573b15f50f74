"""The dual-consistency objective: two widths must both be right, and agree."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from edward.data.prepare.batches import Batch
from edward.model.config import ModelConfig
from edward.model.experts import Pass
from edward.model.router import Routing
from edward.model.transformer import Transformer
from edward.train.loss.prediction import prediction_loss
from edward.train.settings.config import TrainConfig


@dataclass(frozen=True)
class Loss:
    value: Tensor
    """The mean for a target token. Only this has a gradient."""
    active_experts: Tensor
    cross_entropy: Tensor
    divergence: Tensor
    """Between the two passes, before λ."""
    routing: Tensor


def draw_widths(model: ModelConfig, config: TrainConfig, random: np.random.Generator) -> list[int]:
    """The width of each pass of a step. The wider comes first: it is the one that may teach."""
    *narrower, widest = model.widths
    if config.only_repairs or config.pairing == "sandwich":
        if not narrower:
            return [widest]
        # The narrower a width, the more it has to learn.
        need_w = widest / np.array(narrower) - 1
        return [widest, int(random.choice(narrower, p=need_w / need_w.sum()))]
    first, second = random.choice(model.widths, size=2).tolist()
    widths = {
        "dual": [first, second],
        "single": [first],
        "rdrop": [first, first],
        "distil": [first, second],
        "anchor": [widest, second],
    }[config.pairing]
    # Without dropout, a second pass at one width would differ only by the router's jitter.
    return sorted(widths if model.dropout else set(widths), reverse=True)


def objective(
    model: Transformer,
    batch: Batch,
    widths: Sequence[int],
    config: TrainConfig,
    static: bool = False,
) -> Loss:
    """The loss of one batch, with one pass at each of `widths`.

    If `static`, no shape depends on the data and the host never waits for the device: all experts
    run on all tokens, and padding is scored with a weight of zero.
    """
    passes = [Pass(width, batch.direction_b, dense=static) for width in widths]
    inputs = batch.source_bs, batch.real_bs, batch.target_bt, batch.real_bt
    states = [torch.stack(model.exits(*inputs, run)) for run in passes]
    state_xptd = torch.stack(states, dim=1).flatten(2, 3)
    label_t, real_t = batch.label_bt.flatten(), batch.real_bt.flatten()
    weight_t = real_t.to(state_xptd.dtype) / real_t.sum()
    if not static:
        state_xptd, label_t, weight_t = state_xptd[:, :, real_t], label_t[real_t], weight_t[real_t]
    output_vd, bias_v = model.embedding.output_vd, model.embedding.bias
    value, *parts = prediction_loss(state_xptd, output_vd, bias_v, label_t, weight_t, config)

    routing = active = value.new_zeros(())
    if routings := [routing for run in passes for routing in run.routings]:
        routing, active = routing_loss(routings, config, model.config.router == "threshold")
    return Loss(value + routing, active, parts[0], parts[1], routing.detach())


def routing_loss(
    routings: Sequence[Routing], config: TrainConfig, thresholded: bool
) -> tuple[Tensor, Tensor]:
    """The layers' mean loss, and their mean number of active experts.

    It pulls each layer towards using all experts alike and, unless a top-k router fixes their
    number, towards ρ active ones.
    """
    tokens_l1 = torch.stack([routing.real_t.sum() for routing in routings])[:, None]
    use_le = torch.stack([routing.active_te.sum(0) for routing in routings]) / tokens_l1
    preference_le = torch.stack([_preferences(routing).sum(0) for routing in routings]) / tokens_l1
    active_l = use_le.sum(-1)

    share_le = (use_le / active_l[:, None]).detach()
    loss_l = config.balance_weight * share_le.shape[1] * (share_le * preference_le).sum(-1)
    if thresholded:
        loss_l = loss_l + config.sparsity_weight * (active_l - config.active_experts) ** 2
    return loss_l.mean(), active_l.detach().mean()


def _preferences(routing: Routing) -> Tensor:
    return routing.score_te / routing.score_te.sum(-1, keepdim=True).clamp_min(1e-9)
