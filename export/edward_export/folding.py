"""An expert block cut to one width, with all that is constant at inference folded in."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edward.model.block import MixtureOfExperts


def _constant(value: Tensor) -> nn.Parameter:
    return nn.Parameter(value.detach().contiguous().clone(), requires_grad=False)


class FoldedRouter(nn.Module):
    """τ is one constant for each direction, compared before the sigmoid."""

    def __init__(self, block: MixtureOfExperts, direction_nc: Tensor) -> None:
        super().__init__()
        self.score = block.router.score
        self.threshold = _constant(torch.logit(block.router.thresholds(direction_nc)))

    def forward(self, x_btd: Tensor, direction_1: Tensor) -> Tensor:
        logit_bte = self.score(x_btd)
        # Lowering the bar to the highest logit always lets one expert in.
        highest_bt1 = torch.amax(logit_bte, dim=-1, keepdim=True)
        bar_bt1 = torch.minimum(highest_bt1, F.embedding(direction_1, self.threshold))
        weight_bte = torch.where(logit_bte >= bar_bt1, torch.sigmoid(logit_bte), 0.0)
        return F.normalize(weight_bte, p=1, dim=-1, eps=1e-30)


class Hidden(nn.Module):
    """The hidden units of one or more experts, with gate and up as one matmul."""

    def __init__(self, gate_wd: Tensor, up_wd: Tensor, bias_w: Tensor | None = None) -> None:
        super().__init__()
        self.weight = _constant(torch.cat([gate_wd, up_wd]))
        self.bias = None if bias_w is None else _constant(bias_w)

    def forward(self, x_btd: Tensor) -> Tensor:
        gate_btw, up_btw = torch.chunk(F.linear(x_btd, self.weight, self.bias), 2, dim=-1)
        return F.silu(gate_btw) * up_btw


class Expert(nn.Module):
    def __init__(self, hidden: Hidden, down_wd: Tensor) -> None:
        super().__init__()
        self.hidden = hidden
        self.down = _constant(down_wd.T)

    def forward(self, x_btd: Tensor) -> Tensor:
        return F.linear(self.hidden(x_btd), self.down)


class Modulation(nn.Module):
    """1 + γ and β, as tables by direction."""

    def __init__(self, scale_nd: Tensor, shift_nd: Tensor) -> None:
        super().__init__()
        self.scale, self.shift = _constant(scale_nd), _constant(shift_nd)

    def forward(self, x_btd: Tensor, direction_1: Tensor) -> Tensor:
        return x_btd * F.embedding(direction_1, self.scale) + F.embedding(direction_1, self.shift)


def _fold_shared(
    block: MixtureOfExperts, direction_nc: Tensor, width: int
) -> tuple[Modulation | None, Hidden, Tensor]:
    """With one direction, γ and β become part of the shared expert's weights and a bias."""
    gate_wd, up_wd, down_wd = (weight[0] for weight in block.shared.cut(width))
    scale_nd, shift_nd = block.modulation(direction_nc)
    if len(direction_nc) > 1:
        return Modulation(scale_nd, shift_nd), Hidden(gate_wd, up_wd), down_wd
    bias_w = torch.cat([gate_wd, up_wd]) @ shift_nd[0]
    return None, Hidden(gate_wd * scale_nd, up_wd * scale_nd, bias_w), down_wd


class DenseBlock(nn.Module):
    """All experts as one wide network, each one's hidden units scaled by its gate."""

    def __init__(self, block: MixtureOfExperts, direction_nc: Tensor, width: int) -> None:
        super().__init__()
        gate_wd, up_wd, down_wd = (weight.flatten(0, 1) for weight in block.routed.cut(width))
        self.modulation, shared, shared_down_wd = _fold_shared(block, direction_nc, width)
        self.router = FoldedRouter(block, direction_nc)
        self.hidden = Hidden(gate_wd, up_wd)
        self.shared: Hidden | None = shared
        if shared.bias is not None:
            self.hidden, self.shared = _joined(gate_wd, up_wd, shared.weight, shared.bias), None
        self.down = _constant(torch.cat([down_wd, shared_down_wd]).T)
        # A gate, and not a factor in `down`, where it would cost those rows three bits of int8.
        self.damping = block.damping
        self.by_expert = (len(down_wd) // width + 1, width)

    def forward(self, x_btd: Tensor, direction_1: Tensor) -> Tensor:
        gate_bte = F.pad(self.router(x_btd, direction_1), (0, 1), value=self.damping)
        hidden_btw = self.hidden(x_btd)
        if self.shared and self.modulation:
            shared_btw = self.shared(self.modulation(x_btd, direction_1))
            hidden_btw = torch.cat([hidden_btw, shared_btw], dim=-1)
        gated_btew = hidden_btw.unflatten(2, self.by_expert) * gate_bte[:, :, :, None]
        return F.linear(gated_btew.flatten(2), self.down)


def _joined(gate_wd: Tensor, up_wd: Tensor, shared_wd: Tensor, shared_bias_w: Tensor) -> Hidden:
    shared_gate_wd, shared_up_wd = shared_wd.chunk(2)
    bias_w = F.pad(shared_bias_w.view(2, -1), (len(gate_wd), 0)).flatten()
    return Hidden(torch.cat([gate_wd, shared_gate_wd]), torch.cat([up_wd, shared_up_wd]), bias_w)


class Branches(nn.ModuleList):
    """Adds each routed expert's output for the tokens that chose it, and skips the others.

    Which ones run depends on the data, so a target lowers this module as a whole.
    """

    def forward(self, total_btd: Tensor, x_btd: Tensor, gate_bte: Tensor) -> Tensor:
        for expert, gate_bt in zip(self, gate_bte.unbind(-1), strict=True):
            chosen = gate_bt.nonzero(as_tuple=True)
            output_nd = expert(x_btd[chosen]) * gate_bt[chosen][:, None]
            total_btd = total_btd.index_put(chosen, output_nd, accumulate=True)
        return total_btd


class SparseBlock(nn.Module):
    def __init__(self, block: MixtureOfExperts, direction_nc: Tensor, width: int) -> None:
        super().__init__()
        self.modulation, shared, shared_down_wd = _fold_shared(block, direction_nc, width)
        self.router = FoldedRouter(block, direction_nc)
        # This `down` is quantised on its own scale, so the damping costs it no precision.
        self.shared = Expert(shared, shared_down_wd * block.damping)
        self.routed = Branches(
            Expert(Hidden(gate_wd, up_wd), down_wd)
            for gate_wd, up_wd, down_wd in zip(*block.routed.cut(width), strict=True)
        )

    def forward(self, x_btd: Tensor, direction_1: Tensor) -> Tensor:
        modulated_btd = self.modulation(x_btd, direction_1) if self.modulation else x_btd
        return self.routed(self.shared(modulated_btd), x_btd, self.router(x_btd, direction_1))
