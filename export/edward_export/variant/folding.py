"""An expert block cut to one width, with all that is constant at inference folded in."""

from dataclasses import replace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edward.inference.dials import AS_TRAINED, Dials
from edward.model.attention import MASKED
from edward.model.experts import Block, FeedForward, MixtureOfExperts, Pass, Units, activate
from edward.model.router import ThresholdRouter


def _constant(value: Tensor) -> nn.Parameter:
    return nn.Parameter(value.detach().contiguous().clone(), requires_grad=False)


def _optional(value: Tensor | None) -> nn.Parameter | None:
    return None if value is None else _constant(value)


class FoldedRouter(nn.Module):
    """Any router and cap, as bars that a logit must reach: no sort, which few targets have.

    τ is one constant for each direction, compared before the sigmoid.
    """

    def __init__(self, block: MixtureOfExperts, direction_nc: Tensor, dials: Dials) -> None:
        super().__init__()
        router, config = block.router, block.router.config
        self.score, self.is_softmax = router.score, config.router == "top_k"
        self.normalises = not (self.is_softmax and config.top_k == 1)
        self.top_k, self.cap = config.top_k, dials.cap(config)
        self.keeps_norm = bool(self.cap) and dials.alpha == "token"
        self.threshold: nn.Parameter | None = None
        if self.cap and not self.keeps_norm and (self.is_softmax or self.cap == 1):
            self.top_k, self.cap = self.cap, None  # The cap alone decides.
        elif isinstance(router, ThresholdRouter):
            self.threshold = _constant(torch.logit(router.thresholds(direction_nc)))

    def forward(self, x_btd: Tensor, direction_1: Tensor, noise_te: Tensor | None = None) -> Tensor:
        logit_bte = self.score(x_btd)
        merit_bte = logit_bte if noise_te is None else logit_bte + noise_te
        highest_bt1 = torch.amax(merit_bte, dim=-1, keepdim=True)
        if self.threshold is None:
            bar_bt1 = _ranked(merit_bte, highest_bt1, self.top_k)
        else:  # Lowering the bar to the highest logit always lets one expert in.
            bar_bt1 = torch.minimum(highest_bt1, F.embedding(direction_1, self.threshold))
        score_bte = torch.softmax(logit_bte, -1) if self.is_softmax else torch.sigmoid(logit_bte)
        weight_bte = torch.where(merit_bte >= bar_bt1, score_bte, 0.0)
        if not self.cap:
            return _shares(weight_bte) if self.normalises else weight_bte
        kept_bte = merit_bte >= _ranked(merit_bte, highest_bt1, self.cap)
        if not self.keeps_norm:
            return _shares(torch.where(kept_bte, weight_bte, 0.0))
        # α g′ in one go: the survivors share out the sum of the squared gates.
        gate_bte = _shares(weight_bte)
        square_bte = gate_bte * gate_bte
        total_bt1 = torch.sum(square_bte, dim=-1, keepdim=True)
        if self.cap == 1:
            return torch.where(kept_bte, torch.sqrt(total_bt1), 0.0)
        return torch.sqrt(_shares(torch.where(kept_bte, square_bte, 0.0)) * total_bt1)


def _ranked(merit_bte: Tensor, highest_bt1: Tensor, rank: int) -> Tensor:
    """The merit of the expert at `rank`, counted from 1."""
    for _ in range(rank - 1):
        below_bte = torch.where(merit_bte >= highest_bt1, MASKED, merit_bte)
        highest_bt1 = torch.amax(below_bte, dim=-1, keepdim=True)
    return highest_bt1


def _shares(weight_bte: Tensor) -> Tensor:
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

    def forward(self, x_btd: Tensor, direction_1: Tensor, real_bt: Tensor, run: Pass) -> Tensor:
        return self.shared(x_btd)


class Modulation(nn.Module):
    """1 + γ and β, as tables by direction."""

    def __init__(self, scale_nd: Tensor, shift_nd: Tensor) -> None:
        super().__init__()
        self.scale, self.shift = _constant(scale_nd), _constant(shift_nd)

    def forward(self, x_btd: Tensor, direction_1: Tensor) -> Tensor:
        return x_btd * F.embedding(direction_1, self.scale) + F.embedding(direction_1, self.shift)


def _fold_routed(block: MixtureOfExperts, width: int, dials: Dials) -> Units:
    """An α that all tokens share becomes part of `down`."""
    units = block.routed.cut(width)
    return replace(units, down=units.down * dials.factor)


def _fold_shared(
    block: MixtureOfExperts, direction_nc: Tensor, width: int
) -> tuple[Modulation | None, Units | None]:
    """With one direction, γ and β become part of the shared expert's weights and a bias."""
    if not block.shared:
        return None, None
    units = block.shared.cut(width).joined()
    if not block.film:
        return None, units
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

    def __init__(
        self, block: MixtureOfExperts, direction_nc: Tensor, width: int, dials: Dials
    ) -> None:
        super().__init__()
        routed = _fold_routed(block, width, dials).joined()
        self.modulation, shared = _fold_shared(block, direction_nc, width)
        experts = [routed, shared] if shared else [routed]
        self.router = FoldedRouter(block, direction_nc, dials)
        self.hidden = Hidden(routed) if self.modulation else Hidden(*experts)
        self.shared = Hidden(shared) if shared and self.modulation else None
        self.down = _constant(torch.cat([units.down for units in experts]).T)
        self.down_bias = _optional(block.bias)
        # A gate, and not a factor in `down`, where it would cost those rows three bits of int8.
        self.damping = block.damping if shared else None
        self.by_expert = (self.down.shape[1] // width, width)

    def forward(self, x_btd: Tensor, direction_1: Tensor, real_bt: Tensor, run: Pass) -> Tensor:
        gate_bte = self.router(x_btd, direction_1, run.noise_te)
        if self.damping is not None:
            gate_bte = F.pad(gate_bte, (0, 1), value=self.damping)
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
    def __init__(
        self, block: MixtureOfExperts, direction_nc: Tensor, width: int, dials: Dials
    ) -> None:
        super().__init__()
        self.modulation, shared = _fold_shared(block, direction_nc, width)
        self.router = FoldedRouter(block, direction_nc, dials)
        self.shared: nn.Module
        if shared:
            # This `down` is quantised on its own scale, so the damping costs it no precision.
            self.shared = Expert(replace(shared, down=shared.down * block.damping), block.bias)
        else:
            self.shared = _NoExpert(block.bias)
        self.routed = Branches(map(Expert, _fold_routed(block, width, dials).apart()))

    def forward(self, x_btd: Tensor, direction_1: Tensor, real_bt: Tensor, run: Pass) -> Tensor:
        modulated_btd = self.modulation(x_btd, direction_1) if self.modulation else x_btd
        gate_bte = self.router(x_btd, direction_1, run.noise_te)
        return self.routed(self.shared(modulated_btd), x_btd, gate_bte)


class _NoExpert(nn.Module):
    """What the branches add to, where there is no shared expert."""

    def __init__(self, bias_d: Tensor | None) -> None:
        super().__init__()
        self.down_bias = _optional(bias_d)

    def forward(self, x_btd: Tensor) -> Tensor:
        return x_btd * 0.0 if self.down_bias is None else x_btd * 0.0 + self.down_bias


def folded_pass(direction_1: Tensor) -> Pass:
    """Folded blocks have their width and dials built in, and heed only its noise."""
    return Pass(0, direction_1)


def fold(
    block: Block, direction_nc: Tensor, width: int, routing: str, dials: Dials = AS_TRAINED
) -> nn.Module:
    if isinstance(block, FeedForward):
        return PlainBlock(block, width)
    return (SparseBlock if routing == "sparse" else DenseBlock)(block, direction_nc, width, dials)
