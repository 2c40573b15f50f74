"""Cross-entropy, consistency and the exits' loss, fused with the output projection.

Logits are the largest tensors in training, and autograd would keep a dozen of their size. Here
they exist for a few tokens at a time, and their gradient is taken in closed form on the spot.
In a tensor's name, x is an exit of the decoder, the full depth last, and p a pass.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from edward.train.settings.config import TrainConfig

# Logits held at once: what stays in a CPU's cache, or keeps an accelerator busy.
_CPU_CHUNK, _ACCELERATOR_CHUNK = 2**20, 2**26


class Prediction(NamedTuple):
    value: Tensor
    """The loss. The others are parts of it, at full depth and without a gradient."""
    cross_entropy: Tensor
    divergence: Tensor


def prediction_loss(
    state_xptd: Tensor,
    embedding_vd: Tensor,
    bias_v: Tensor | None,
    label_t: Tensor,
    weight_t: Tensor,
    config: TrainConfig,
    most_logits: int | None = None,
) -> Prediction:
    """The passes' mean smoothed cross-entropy + λ · their divergence + the exits' loss.

    Tokens are summed by `weight_t`. There is one pass or two; with one there is no divergence.
    """
    fused: Callable[..., tuple[Tensor, Tensor]] = _Fused.apply
    budget = most_logits or (_CPU_CHUNK if state_xptd.is_cpu else _ACCELERATOR_CHUNK)
    value, parts = fused(state_xptd, embedding_vd, bias_v, label_t, weight_t, config, budget)
    return Prediction(value, *parts)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        state_xptd: Tensor,
        embedding_vd: Tensor,
        bias_v: Tensor | None,
        label_t: Tensor,
        weight_t: Tensor,
        config: TrainConfig,
        budget: int,
    ) -> tuple[Tensor, Tensor]:
        exits, passes, tokens, _ = state_xptd.shape
        device = state_xptd.device.type
        chunk = max(64, budget // (exits * passes * len(embedding_vd)))
        totals, d_state_xptd = state_xptd.new_zeros(3), torch.empty_like(state_xptd)
        d_embedding_vd, d_bias_v = (
            torch.zeros_like(weight) if weight is not None and weight.requires_grad else None
            for weight in (embedding_vd, bias_v)
        )
        if torch.is_autocast_enabled(device):  # Once, and not for each chunk.
            embedding_vd = embedding_vd.to(torch.get_autocast_dtype(device))
        for start in range(0, tokens, chunk):
            rows = slice(start, start + chunk)
            part_xptd = state_xptd[:, :, rows].contiguous()
            weight_t1 = weight_t[rows, None] / passes
            logit_xptv = F.linear(part_xptd, embedding_vd, bias_v)
            log_p_xptv = torch.log_softmax(logit_xptv, dim=-1, dtype=state_xptd.dtype)
            terms_t3, d_logit_xptv = _score(log_p_xptv, label_t[rows], config)
            totals += (terms_t3 * weight_t1).sum(0)
            # The tokens' weights go on the small side of each product.
            d_state_xptd[:, :, rows] = (d_logit_xptv @ embedding_vd) * weight_t1
            if d_embedding_vd is not None:
                weighted_nd = (part_xptd * weight_t1).flatten(0, 2)
                d_embedding_vd.addmm_(d_logit_xptv.flatten(0, 2).T, weighted_nd)
            if d_bias_v is not None:
                d_bias_v += weight_t1[:, 0] @ d_logit_xptv.sum((0, 1))
        ctx.save_for_backward(d_state_xptd, d_embedding_vd, d_bias_v)
        value, parts = totals[0].clone(), totals[1:].clone()
        ctx.mark_non_differentiable(parts)
        return value, parts

    @staticmethod
    def backward(ctx: Any, d_value: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        return *(None if d is None else d * d_value for d in ctx.saved_tensors), *[None] * 4


def _score(log_p_xptv: Tensor, label_t: Tensor, config: TrainConfig) -> tuple[Tensor, Tensor]:
    """Each token's `Prediction`, summed over passes, and its value's gradient in the logits."""
    exits, passes, _, vocabulary = log_p_xptv.shape
    smoothing, label_xpt1 = config.label_smoothing, label_t.expand(exits, passes, -1)[..., None]
    entropy_xpt = (smoothing - 1) * log_p_xptv.gather(-1, label_xpt1)[..., 0]
    entropy_xt = (entropy_xpt - smoothing / vocabulary * log_p_xptv.sum(-1)).sum(1)

    # The gradient of cross-entropy is the prediction less the smoothed label.
    p_xptv = torch.softmax(log_p_xptv, dim=-1)
    d_logit_xptv = p_xptv - smoothing / vocabulary
    d_logit_xptv.scatter_add_(-1, label_xpt1, p_xptv.new_full(label_xpt1.shape, smoothing - 1))

    divergence_t = torch.zeros_like(entropy_xt[-1])
    if passes == 2:
        diverge = _one_way if config.pairing in ("distil", "sandwich") else _symmetric
        divergence_t = diverge(log_p_xptv[-1], p_xptv[-1], d_logit_xptv[-1], config.consistency)
    value_t = entropy_xt[-1] + config.consistency * divergence_t

    if exits > 1:
        # The full depth teaches the exits, and learns nothing from them in return.
        weight, taught = config.exit_weight / (exits - 1), config.exit_distillation
        lag_t = (p_xptv[-1] * (log_p_xptv[-1] - log_p_xptv[:-1])).sum((0, 1, 3))
        value_t += weight * ((1 - taught) * entropy_xt[:-1].sum(0) + taught * lag_t)
        d_logit_xptv[:-1].lerp_(p_xptv[:-1] - p_xptv[-1], taught).mul_(weight)
    return torch.stack([value_t, entropy_xt[-1], divergence_t], dim=-1), d_logit_xptv


def _symmetric(log_p_ptv: Tensor, p_ptv: Tensor, d_logit_ptv: Tensor, weight: float) -> Tensor:
    """KL(p‖q) + KL(q‖p). Adds `weight` times its gradient to `d_logit_ptv`."""
    # With r = log p − log q, that is (p − q) + p (r − KL(p‖q)) in p's logits, and in q's the
    # same with the roles swapped.
    ratio_tv, gap_tv = log_p_ptv[0] - log_p_ptv[1], p_ptv[0] - p_ptv[1]
    term_ptv = p_ptv * ratio_tv
    mean_pt1 = term_ptv.sum(-1, keepdim=True)
    term_ptv.addcmul_(p_ptv, mean_pt1, value=-1).add_(gap_tv)
    d_logit_ptv[0].add_(term_ptv[0], alpha=weight)
    d_logit_ptv[1].sub_(term_ptv[1], alpha=weight)
    return (mean_pt1[0] - mean_pt1[1])[:, 0]


def _one_way(log_p_ptv: Tensor, p_ptv: Tensor, d_logit_ptv: Tensor, weight: float) -> Tensor:
    """The same for 2 KL(p‖q), where the first pass, p, counts as a constant."""
    d_logit_ptv[1].add_(p_ptv[1] - p_ptv[0], alpha=2 * weight)
    return 2 * (p_ptv[0] * (log_p_ptv[0] - log_p_ptv[1])).sum(-1)
