"""Cross-entropy and dual consistency, fused with the output projection.

Logits are the largest tensors in training, and autograd would keep a dozen of their size. Here
they exist for a few tokens at a time, and their gradient is taken in closed form on the spot.
"""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

# Logits held at once: what stays in a CPU's cache, or keeps an accelerator busy.
_CPU_CHUNK, _ACCELERATOR_CHUNK = 2**20, 2**26


def prediction_loss(
    state_ptd: Tensor,
    embedding_vd: Tensor,
    label_t: Tensor,
    smoothing: float,
    consistency: float,
    bias_v: Tensor | None = None,
) -> Tensor:
    """Summed over tokens: the passes' mean smoothed cross-entropy + λ (KL(p‖q) + KL(q‖p)) / 2.

    `state_ptd` holds one pass or two; with one there is no consistency term.
    """
    fused: Callable[..., Tensor] = _Fused.apply
    return fused(state_ptd, embedding_vd, bias_v, label_t, smoothing, consistency)


class _Fused(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        state_ptd: Tensor,
        embedding_vd: Tensor,
        bias_v: Tensor | None,
        label_t: Tensor,
        smoothing: float,
        consistency: float,
    ) -> Tensor:
        passes, tokens, _ = state_ptd.shape
        budget = _CPU_CHUNK if state_ptd.device.type == "cpu" else _ACCELERATOR_CHUNK
        chunk = max(64, budget // (passes * len(embedding_vd)))
        loss = state_ptd.new_zeros(())
        d_state_ptd = torch.empty_like(state_ptd)
        d_embedding_vd, d_bias_v = (
            torch.zeros_like(weight) if weight is not None and weight.requires_grad else None
            for weight in (embedding_vd, bias_v)
        )
        device = state_ptd.device.type
        if torch.is_autocast_enabled(device):  # Once, and not for each chunk.
            embedding_vd = embedding_vd.to(torch.get_autocast_dtype(device))
        for start in range(0, tokens, chunk):
            rows = slice(start, start + chunk)
            part_ptd = state_ptd[:, rows].contiguous()
            logit_ptv = F.linear(part_ptd, embedding_vd, bias_v)
            log_p_ptv = torch.log_softmax(logit_ptv, dim=-1, dtype=state_ptd.dtype)
            part_loss, d_logit_ptv = _score(log_p_ptv, label_t[rows], smoothing, consistency)
            loss += part_loss
            d_state_ptd[:, rows] = d_logit_ptv @ embedding_vd
            if d_embedding_vd is not None:
                d_embedding_vd.addmm_(d_logit_ptv.flatten(0, 1).T, part_ptd.flatten(0, 1))
            if d_bias_v is not None:
                d_bias_v += d_logit_ptv.sum((0, 1))
        ctx.save_for_backward(d_state_ptd, d_embedding_vd, d_bias_v)
        return loss / passes

    @staticmethod
    def backward(ctx: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        scale = d_loss / len(ctx.saved_tensors[0])
        return *(None if d is None else d * scale for d in ctx.saved_tensors), None, None, None


def _score(
    log_p_ptv: Tensor, label_t: Tensor, smoothing: float, consistency: float
) -> tuple[Tensor, Tensor]:
    """The loss summed over passes and tokens, and its gradient in the logits."""
    passes, _, vocabulary = log_p_ptv.shape
    label_pt1 = label_t.expand(passes, -1)[..., None]
    loss = -(1 - smoothing) * log_p_ptv.gather(-1, label_pt1).sum()
    loss -= smoothing / vocabulary * log_p_ptv.sum()
    d_logit_ptv = torch.softmax(log_p_ptv, dim=-1)

    if passes == 2:
        # With r = log p − log q, the gradient of KL(p‖q) + KL(q‖p) in p's logits is
        # (p − q) + p (r − KL(p‖q)), and in q's the same with the roles swapped.
        p_tv, q_tv = d_logit_ptv
        ratio_tv, gap_tv = log_p_ptv[0] - log_p_ptv[1], p_tv - q_tv
        for own_tv, sign in ((p_tv, 1), (q_tv, -1)):
            term_tv = own_tv * ratio_tv
            mean_t1 = term_tv.sum(-1, keepdim=True)
            loss += sign * consistency * mean_t1.sum()
            own_tv.mul_(1 - sign * consistency * mean_t1)
            own_tv.add_(term_tv.add_(gap_tv), alpha=sign * consistency)

    d_logit_ptv -= smoothing / vocabulary
    d_logit_ptv.scatter_add_(-1, label_pt1, d_logit_ptv.new_full(label_pt1.shape, smoothing - 1))
    return loss, d_logit_ptv
