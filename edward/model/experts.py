"""Matryoshka experts: the first `width` hidden units of each are an expert in their own right."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Experts(nn.Module):
    """A bank of gated feed-forward networks, mixed by a gate for each token and expert."""

    def __init__(self, count: int, size: int, max_width: int) -> None:
        super().__init__()
        self.max_width = max_width
        self.gate = nn.Parameter(torch.empty(count, max_width, size))
        self.up = nn.Parameter(torch.empty(count, max_width, size))
        self.down = nn.Parameter(torch.empty(count, max_width, size))
        nn.init.normal_(self.gate, std=size**-0.5)
        nn.init.normal_(self.up, std=size**-0.5)
        nn.init.normal_(self.down, std=0.5 * max_width**-0.5)

    def psi(self, width: int) -> float:
        """Fewer hidden units give a smaller output; this factor keeps its expected norm."""
        return math.sqrt(self.max_width / width)

    def cut(self, width: int) -> tuple[Tensor, Tensor, Tensor]:
        """Gate, up and down at `width`, each [expert, width, size], with ψ folded into down."""
        return self.gate[:, :width], self.up[:, :width], self.down[:, :width] * self.psi(width)

    def dense(self, x_td: Tensor, gate_te: Tensor, width: int) -> Tensor:
        """Run every expert on every token, as one wide network. All shapes are static."""
        gate, up, down = (weight.flatten(0, 1) for weight in self.cut(width))
        hidden_tew = _hidden(x_td, gate, up).unflatten(-1, (-1, width))
        return (hidden_tew * gate_te[..., None]).flatten(1) @ down

    def sparse(self, x_td: Tensor, gate_te: Tensor, width: int) -> Tensor:
        """Run each expert on only the tokens whose gate is open."""
        expert_n, token_n = gate_te.T.nonzero(as_tuple=True)
        counts = torch.bincount(expert_n, minlength=gate_te.shape[1]).tolist()
        inputs = x_td.index_select(0, token_n).split(counts)
        gates = gate_te[token_n, expert_n, None].split(counts)
        outputs = [
            (_hidden(x_nd, gate, up) * gate_n1) @ down
            for x_nd, gate_n1, gate, up, down in zip(inputs, gates, *self.cut(width), strict=True)
        ]
        output_nd = torch.cat(outputs)
        return output_nd.new_zeros(x_td.shape).index_add_(0, token_n, output_nd)


def _hidden(x_td: Tensor, gate_wd: Tensor, up_wd: Tensor) -> Tensor:
    return F.silu(F.linear(x_td, gate_wd)) * F.linear(x_td, up_wd)
