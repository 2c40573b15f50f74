"""Muon (Jordan et al., 2024): momentum, with each matrix's step made orthogonal.

`torch.optim.Muon` takes only 2-D parameters, not a bank of experts, and iterates in bfloat16,
which most CPUs emulate at a fraction of fp32's speed.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from edward.train.strategies.lanes import Map

_MOMENTUM = 0.95
_NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    """With `stacked`, it takes all matrices of one shape at once, which suits an accelerator.

    With `even_units`, each hidden unit of a bank of experts counts alike in its matrix's step.
    """

    def __init__(
        self,
        matrices: list[Tensor],
        lr: float,
        decay: float,
        stacked: bool,
        lanes: Map = map,
        even_units: bool = False,
    ) -> None:
        super().__init__(matrices, {"lr": lr, "weight_decay": decay})
        self._stacked, self._map, self._even_units = stacked, lanes, even_units

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            stacks = self._stacks(weight for weight in group["params"] if weight.grad is not None)
            all_steps = self._map(_orthogonalise_all, list(map(self._look_ahead, stacks)))
            for weights, steps in zip(stacks, all_steps, strict=True):
                # Sized like an AdamW step, so that both can share one learning rate.
                size = 0.2 * math.sqrt(max(weights[0].shape[-2:]))
                torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
                torch._foreach_add_(weights, steps, alpha=-group["lr"] * size)

    def _look_ahead(self, weights: list[Tensor]) -> Sequence[Tensor]:
        """The gradients with Nesterov momentum."""
        for weight in weights:
            if not self.state[weight]:
                self.state[weight]["momentum"] = torch.zeros_like(weight)
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        momenta = [self.state[weight]["momentum"] for weight in weights]
        torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
        ahead = torch._foreach_lerp(gradients, momenta, _MOMENTUM)
        if self._even_units and weights[0].ndim == 3:
            return [F.normalize(gradient_ewd, dim=-1) for gradient_ewd in ahead]
        return ahead

    def _stacks(self, weights: Iterable[Tensor]) -> list[list[Tensor]]:
        stacks = defaultdict(list)
        for index, weight in enumerate(weights):
            stacks[weight.shape if self._stacked else index].append(weight)
        return list(stacks.values())


def _orthogonalise_all(matrices: Sequence[Tensor]) -> list[Tensor]:
    return list(orthogonalise(torch.stack(list(matrices))).contiguous())


def orthogonalise(matrices: Tensor) -> Tensor:
    """Move the singular values of each matrix close to one."""
    tall = matrices.shape[-2] > matrices.shape[-1]
    x = matrices.reshape(-1, *matrices.shape[-2:])
    x = x.mT if tall else x
    x = x / torch.linalg.matrix_norm(x, keepdim=True).clamp_min(1e-12)
    a, b, c = _NEWTON_SCHULZ
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return (x.mT if tall else x).reshape(matrices.shape)
