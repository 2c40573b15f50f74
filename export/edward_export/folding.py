"""An expert block cut to one width, with all that is constant at inference folded in."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edward.model.block import Block, FeedForward, MixtureOfExperts
from edward.model.experts import Units, activate


def _constant(value: Tensor) -> nn.Parameter:
    return nn.Parameter(value.detach().contiguous().clone(), requires_grad=False)


def _optional(value: Tensor | None) -> nn.Parameter | None:
    return None if value is None else _constant(value)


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

    def __init__(self, *experts: Units) -> None:
        super().__init__()
        self.activation, self.gated = experts[0].activation, experts[0].gate is not None
        parts = [(units.gate, units.gate_bias) for units in experts if units.gate is not None]
        parts += [(units.up, units.up_bias) for units in experts]
        self.weight = _constant(torch.cat([weight_wd for weight_wd, _ in parts]))
        biases = [torch.zeros(len(weight)) if bias is None else bias for weight, bias in parts]
        has_bias = any(bias_w is not None for _, bias_w in parts)
        self.bias = _constant(torch.cat(biases)) if has_bias else None

    def forward(self, x_btd: Tensor) -> Tensor:
        projected_btw = F.linear(x_btd, self.weight, self.bias)
        if not self.gated:
            return activate(projected_btw, self.activation)
        gate_btw, up_btw = torch.chunk(projected_btw, 2, dim=-1)
        return activate(gate_btw, self.activation) * up_btw


class Expert(nn.Module):
    def __init__(self, units: Units, bias_d: Tensor | None = None) -> None:
        super().__init__()
        self.hidden = Hidden(units)
        self.down, self.down_bias = _constant(units.down.T), _optional(bias_d)

    def forward(self, x_btd: Tensor) -> Tensor:
        return F.linear(self.hidden(x_btd), self.down, self.down_bias)


class PlainBlock(nn.Module):
    """The block of a model that has no routed experts."""

    def __init__(self, block: FeedForward, width: int) -> None:
        super().__init__()
        self.shared = Expert(block.shared.cut(width).joined(), block.bias)

    def forward(self, x_btd: Tensor, direction_1: Tensor) -> Tensor:
        return self.shared(x_btd)


class Modulation(nn.Module):
    """1 + γ and β, as tables by direction."""

    def __init__(self, scale_nd: Tensor, shift_nd: Tensor) -> None:
        super().__init__()
        self.scale, self.shift = _constant(scale_nd), _constant(shift_nd)

    def forward(self, x_btd: Tensor, direction_1: Tensor) -> Tensor:
        return x_btd * F.embedding(direction_1, self.scale) + F.embedding(direction_1, self.shift)


def _fold_shared(
    block: MixtureOfExperts, direction_nc: Tensor, width: int
) -> tuple[Modulation | None, Units]:
    """With one direction, γ and β become part of the shared expert's weights and a bias."""
    units = block.shared.cut(width).joined()
    scale_nd, shift_nd = block.modulation(direction_nc)
    if len(direction_nc) > 1:
        return Modulation(scale_nd, shift_nd), units
    up_bias_w = F.linear(shift_nd[0], units.up, units.up_bias)
    units = replace(units, up=units.up * scale_nd, up_bias=up_bias_w)
    if units.gate is None:
        return None, units
    return None, replace(units, gate=units.gate * scale_nd, gate_bias=units.gate @ shift_nd[0])


class DenseBlock(nn.Module):
    """All experts as one wide network, each one's hidden units scaled by its gate."""

    def __init__(self, block: MixtureOfExperts, direction_nc: Tensor, width: int) -> None:
        super().__init__()
        routed = block.routed.cut(width).joined()
        self.modulation, shared = _fold_shared(block, direction_nc, width)
        self.router = FoldedRouter(block, direction_nc)
        self.hidden = Hidden(routed) if self.modulation else Hidden(routed, shared)
        self.shared = Hidden(shared) if self.modulation else None
        self.down = _constant(torch.cat([routed.down, shared.down]).T)
        self.down_bias = _optional(block.bias)
        # A gate, and not a factor in `down`, where it would cost those rows three bits of int8.
        self.damping = block.damping
        self.by_expert = (len(routed.down) // width + 1, width)

    def forward(self, x_btd: Tensor, direction_1: Tensor) -> Tensor:
        gate_bte = F.pad(self.router(x_btd, direction_1), (0, 1), value=self.damping)
        hidden_btw = self.hidden(x_btd)
        if self.shared and self.modulation:
            shared_btw = self.shared(self.modulation(x_btd, direction_1))
            hidden_btw = torch.cat([hidden_btw, shared_btw], dim=-1)
        gated_btew = hidden_btw.unflatten(2, self.by_expert) * gate_bte[:, :, :, None]
        return F.linear(gated_btew.flatten(2), self.down, self.down_bias)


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
        self.modulation, shared = _fold_shared(block, direction_nc, width)
        self.router = FoldedRouter(block, direction_nc)
        # This `down` is quantised on its own scale, so the damping costs it no precision.
        self.shared = Expert(replace(shared, down=shared.down * block.damping), block.bias)
        self.routed = Branches(map(Expert, block.routed.cut(width).apart()))

    def forward(self, x_btd: Tensor, direction_1: Tensor) -> Tensor:
        modulated_btd = self.modulation(x_btd, direction_1) if self.modulation else x_btd
        return self.routed(self.shared(modulated_btd), x_btd, self.router(x_btd, direction_1))


def fold(block: Block, direction_nc: Tensor, width: int, routing: str) -> nn.Module:
    if isinstance(block, FeedForward):
        return PlainBlock(block, width)
    return (SparseBlock if routing == "sparse" else DenseBlock)(block, direction_nc, width)
