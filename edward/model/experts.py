"""The feed-forward block: routed experts beside a shared one, or one expert alone.

They are Matryoshka experts: the first `width` hidden units of each are a whole expert.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass, field

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edward.inference.dials import AS_TRAINED, Dials
from edward.model.config import Activation, ModelConfig
from edward.model.router import Routing, ThresholdRouter, TopKRouter


def activate(x: Tensor, activation: Activation) -> Tensor:
    if activation == "silu":
        return F.silu(x)
    if activation == "relu":
        return F.relu(x)
    return F.gelu(x, approximate="tanh" if activation == "gelu_tanh" else "none")


@dataclass(frozen=True)
class Units:
    """Hidden units, each with a row of every weight. Experts may add a dimension in front."""

    activation: Activation
    up: Tensor
    down: Tensor
    gate: Tensor | None = None
    up_bias: Tensor | None = None
    gate_bias: Tensor | None = None
    """No model has one, but folding a shift of the input gives one."""

    def joined(self) -> "Units":
        """All experts as one wide network."""
        return Units(self.activation, **{k: w.flatten(0, 1) for k, w in self._weights().items()})

    def apart(self) -> list["Units"]:
        weights = self._weights()
        return [
            Units(self.activation, **dict(zip(weights, own, strict=True)))
            for own in zip(*weights.values(), strict=True)
        ]

    def hidden(self, x_td: Tensor) -> Tensor:
        if self.gate is None:
            return activate(F.linear(x_td, self.up, self.up_bias), self.activation)
        gate_tw = activate(F.linear(x_td, self.gate, self.gate_bias), self.activation)
        return gate_tw * F.linear(x_td, self.up, self.up_bias)

    def _weights(self) -> dict[str, Tensor]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}


class Experts(nn.Module):
    """A bank of feed-forward networks, mixed by a gate for each token and expert."""

    def __init__(self, count: int, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        size, widest = config.size, config.widths[-1]

        def drawn(std: float) -> nn.Parameter:
            return nn.Parameter(nn.init.normal_(torch.empty(count, widest, size), std=std))

        self.gate = drawn(size**-0.5) if config.gated else None
        self.up = drawn(size**-0.5)
        self.up_bias = nn.Parameter(torch.zeros(count, widest)) if config.biases else None
        self.down = drawn(0.5 * widest**-0.5)
        repaired = config.widths[:-1] if config.narrowing == "repair" else ()
        self.repairs = nn.ParameterList(torch.zeros(count, width, size) for width in repaired)

    def cut(self, width: int) -> Units:
        """The first `width` units of each expert, with what makes up for the rest in `down`."""
        config = self.config
        gate, up_bias = (None if w is None else w[:, :width] for w in (self.gate, self.up_bias))
        if config.narrowing == "psi":
            # Fewer hidden units give a smaller output; this factor keeps its expected norm.
            down = self.down[:, :width] * math.sqrt(config.widths[-1] / width)
        elif config.narrowing == "repair":
            down = self._repaired(width)
        else:
            down = self.down[:, :width]
        if config.expert_gain != 1:
            down = down * config.expert_gain
        return Units(config.activation, self.up[:, :width], down, gate, up_bias)

    def _repaired(self, width: int) -> Tensor:
        widths, down = self.config.widths, self.down[:, :width]
        index = bisect_left(widths, width)
        if index < len(self.repairs):
            down = down + self.repairs[index][:, :width]
        if width == widths[index]:
            return down
        # Between two widths, the wider one's repair leans on units that are gone. So it takes
        # over from the narrower one's only as they come back.
        below, above = widths[index - 1 : index + 1]
        narrower = F.pad(self._repaired(below), (0, 0, 0, width - below))
        return narrower.lerp(down, ((width - below) / (above - below)) ** 2)

    def dense(self, x_td: Tensor, gate_te: Tensor, width: int) -> Tensor:
        """Run every expert on every token, as one wide network. All shapes are static."""
        units = self.cut(width).joined()
        hidden_tew = units.hidden(x_td).unflatten(-1, (-1, width))
        return (hidden_tew * gate_te[..., None]).flatten(1) @ units.down

    def sparse(self, x_td: Tensor, gate_te: Tensor, width: int) -> Tensor:
        """Run each expert on only the tokens whose gate is open."""
        expert_n, token_n = gate_te.T.nonzero(as_tuple=True)
        counts = torch.bincount(expert_n, minlength=gate_te.shape[1]).tolist()
        inputs = x_td.index_select(0, token_n).split(counts)
        gates = gate_te[token_n, expert_n, None].split(counts)
        outputs = [
            (units.hidden(x_nd) * gate_n1) @ units.down
            for x_nd, gate_n1, units in zip(inputs, gates, self.cut(width).apart(), strict=True)
        ]
        output_nd = torch.cat(outputs)
        return output_nd.new_zeros(x_td.shape).index_add_(0, token_n, output_nd)


@dataclass(frozen=True)
class Pass:
    """What one pass through the model tells its blocks, and what they report back."""

    width: int
    direction_b: Tensor
    dense: bool = False
    routings: list[Routing] = field(default_factory=list)
    """Each block appends its choice here."""
    depth: int | None = None
    """The decoder layers to run; None is all."""
    dials: Dials = AS_TRAINED
    """The blocks heed its cap and its α."""
    noise_te: Tensor | None = None
    """Added to a router's logits where they decide which experts run."""


class FeedForward(nn.Module):
    """A dense model's block: the shared expert, with nothing to route or modulate."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.shared = Experts(1, config)
        self.bias = _output_bias(config)

    def forward(self, x_bsd: Tensor, direction_bc: Tensor, real_bs: Tensor, run: Pass) -> Tensor:
        units = self.shared.cut(run.width).joined()
        output_bsd = units.hidden(x_bsd) @ units.down
        return output_bsd if self.bias is None else output_bsd + self.bias


class MixtureOfExperts(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.damping = config.shared_damping
        self.router = (TopKRouter if config.router == "top_k" else ThresholdRouter)(config)
        self.routed = Experts(config.experts, config)
        self.shared = None if config.shared == "none" else Experts(1, config)
        self.bias = _output_bias(config)
        self.film: nn.Linear | None = None
        if config.shared == "direction":
            self.film = nn.Linear(config.direction_size, 2 * config.size, bias=False)
            nn.init.zeros_(self.film.weight)

    def modulation(self, direction_bc: Tensor) -> tuple[Tensor, Tensor]:
        """The scale 1 + γ and the shift β of the shared expert's input."""
        assert self.film, "only a direction-aware shared expert is modulated"
        gamma_bd, beta_bd = self.film(direction_bc).chunk(2, dim=-1)
        return 1 + gamma_bd, beta_bd

    def routed_sum(self, x_bsd: Tensor, direction_bc: Tensor, real_bs: Tensor, run: Pass) -> Tensor:
        routing = self.router(x_bsd, direction_bc, real_bs, run.dials, run.noise_te)
        run.routings.append(routing)
        mix = self.routed.dense if run.dense else self.routed.sparse
        return mix(x_bsd.flatten(0, 1), routing.gate_te, run.width)

    def forward(self, x_bsd: Tensor, direction_bc: Tensor, real_bs: Tensor, run: Pass) -> Tensor:
        output_td = self.routed_sum(x_bsd, direction_bc, real_bs, run)
        if self.film:
            scale_bd, shift_bd = self.modulation(direction_bc)
            x_bsd = x_bsd * scale_bd[:, None] + shift_bd[:, None]
        if self.shared:
            damping_t1 = self.damping * real_bs.flatten()[:, None].float()
            output_td = output_td + self.shared.dense(x_bsd.flatten(0, 1), damping_t1, run.width)
        output_bsd = output_td.view_as(x_bsd)
        return output_bsd if self.bias is None else output_bsd + self.bias


Block = FeedForward | MixtureOfExperts


def _output_bias(config: ModelConfig) -> nn.Parameter | None:
    return nn.Parameter(torch.zeros(config.size)) if config.biases else None
