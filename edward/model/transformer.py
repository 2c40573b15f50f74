"""The elastic encoder-decoder.

A tensor's name ends in its shape: b batch, s source position, t target position (or any token),
d model size, e expert, w width, c direction embedding, v vocabulary, l layer, n routing.
"""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, cast

import torch
import torch.nn.functional as F
from msgspec import structs
from torch import Tensor, nn

from edward.model.attention import (
    MASKED,
    SSRU,
    CrossAttention,
    DistanceBias,
    KeysValues,
    Past,
    SelfAttention,
    padding_bias,
)
from edward.model.config import ModelConfig
from edward.model.experts import FeedForward, MixtureOfExperts, Pass
from edward.model.noise import Dropout

Side = Literal["source", "target"]


class Embedding(nn.Module):
    """Reads the source, reads the target and scores the next token."""

    def __init__(self, config: ModelConfig, directions: int) -> None:
        super().__init__()
        self.config, size, half = config, config.size, config.size // 2

        def table(rows: int) -> nn.Parameter:
            return nn.Parameter(nn.init.normal_(torch.empty(rows, size), std=1 / math.sqrt(size)))

        self.scale: float | Tensor = math.sqrt(size)
        self.tokens = table(config.vocabulary_size)
        # Tells the whole model which language to write, as a language tag in the text would.
        self.directions = nn.Parameter(torch.zeros(directions, size))
        self.untied = None if config.tied else nn.Parameter(self.tokens.detach().clone())
        self.bias = nn.Parameter(torch.zeros(config.vocabulary_size)) if config.biases else None
        own_rows, sides = config.source_vocabulary_size, ("source", "target")
        self.source_tokens = table(own_rows) if own_rows else None
        learned = sides if config.positions == "learned" and not config.max_distance else ()
        self.positions = nn.ParameterDict({side: table(config.max_length) for side in learned})
        self.norms = nn.ModuleDict({side: _norm(config) for side in sides if config.embedding_norm})
        self.sinusoids = not (config.max_distance or learned)
        # Not stored with the weights, so it needs its values even in a skeleton.
        steps = max(half - 1, 1) if config.positions == "marian" else half
        fraction_f = torch.arange(half, device="cpu") / steps
        self.frequencies = nn.Buffer(10_000**-fraction_f, persistent=False)

    def forward(
        self, side: Side, token_bt: Tensor, position_t: Tensor, direction_b: Tensor
    ) -> Tensor:
        config = self.config
        if side == "source" and self.source_tokens is not None:
            x_btd = F.embedding(token_bt, self.source_tokens) * math.sqrt(config.size)
        else:
            x_btd = F.embedding(token_bt, self.tokens) * self.scale
        if side == "target" and config.zero_start:
            x_btd = x_btd * torch.clamp(position_t, 0, 1).float()[:, None]
        if (position_td := self.of_positions(side, position_t)) is not None:
            x_btd = x_btd + position_td
        x_btd = x_btd + F.embedding(direction_b, self.directions)[:, None]
        return self.norms[side](x_btd) if self.norms else x_btd

    def of_positions(self, side: Side, position_t: Tensor) -> Tensor | None:
        if not self.sinusoids:
            return F.embedding(position_t, self.positions[side]) if self.positions else None
        offset = self.config.position_offset
        counted_t = position_t + offset if offset else position_t
        angle_tf = counted_t.float()[:, None] * self.frequencies
        return torch.cat([angle_tf.sin(), angle_tf.cos()], dim=-1)

    @property
    def output_vd(self) -> Tensor:
        return self.tokens if self.untied is None else self.untied

    def logits(self, x_btd: Tensor) -> Tensor:
        return F.linear(x_btd, self.output_vd, self.bias)


@dataclass(frozen=True)
class Context:
    """What an expert block needs to know about its tokens."""

    direction_bc: Tensor
    real_bt: Tensor
    run: Pass


class Layer(nn.Module):
    """What an encoder layer and a decoder layer have in common."""

    def __init__(self, config: ModelConfig, attention: type[SelfAttention | SSRU]) -> None:
        super().__init__()
        self.pre_norm = config.norm_placement == "pre"
        self.attention_norm = _norm(config)
        self.attention = attention(config)
        self.experts_norm = _norm(config)
        self.experts: nn.Module = (MixtureOfExperts if config.experts else FeedForward)(config)
        self.dropout = Dropout(config.dropout)

    def read(self, x_btd: Tensor, norm: nn.Module) -> Tensor:
        """What a sublayer sees of the residual stream."""
        return norm(x_btd) if self.pre_norm else x_btd

    def add(self, x_btd: Tensor, output_btd: Tensor, norm: nn.Module) -> Tensor:
        """The residual stream after a sublayer."""
        x_btd = x_btd + self.dropout(output_btd)
        return x_btd if self.pre_norm else norm(x_btd)

    def feed_forward(self, x_btd: Tensor, context: Context) -> Tensor:
        seen_btd = self.read(x_btd, self.experts_norm)
        mixed_btd = self.experts(seen_btd, context.direction_bc, context.real_bt, context.run)
        return self.add(x_btd, mixed_btd, self.experts_norm)


class EncoderLayer(Layer):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config, SelfAttention)

    def forward(self, x_bsd: Tensor, bias: Tensor, context: Context) -> Tensor:
        attended_bsd, _ = self.attention(self.read(x_bsd, self.attention_norm), bias)
        return self.feed_forward(self.add(x_bsd, attended_bsd, self.attention_norm), context)


class DecoderLayer(Layer):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config, SSRU if config.is_recurrent else SelfAttention)
        self.cross_norm = _norm(config)
        self.cross = CrossAttention(config)

    def forward(
        self,
        x_btd: Tensor,
        past: Past | None,
        target_bias: Tensor | None,
        memory: KeysValues,
        source_bias: Tensor,
        context: Context,
    ) -> tuple[Tensor, Past]:
        seen_btd = self.read(x_btd, self.attention_norm)
        attended_btd, present = self.attention(seen_btd, target_bias, past)
        x_btd = self.add(x_btd, attended_btd, self.attention_norm)
        attended_btd = self.cross(self.read(x_btd, self.cross_norm), memory, source_bias)
        return self.feed_forward(self.add(x_btd, attended_btd, self.cross_norm), context), present


class Transformer(nn.Module):
    """An exported graph is a trace of `encode` or `step`, so they keep to what a tracer follows."""

    def __init__(self, config: ModelConfig, directions: int) -> None:
        super().__init__()
        self.config = config
        self.embedding = Embedding(config, directions)
        self.direction_embedding = nn.Embedding(directions, config.direction_size)
        nn.init.normal_(self.direction_embedding.weight, std=config.direction_size**-0.5)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.encoder_norm = _final_norm(config)
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        self.decoder_norm = _final_norm(config)
        self.encoder_distances = DistanceBias(config) if config.max_distance else None
        has_distances = config.max_distance and not config.is_recurrent
        self.decoder_distances = DistanceBias(config) if has_distances else None
        self.exit_norms = nn.ModuleDict({str(at): _final_norm(config) for at in config.depths})

    def encode(self, source_bs: Tensor, real_bs: Tensor, run: Pass) -> list[KeysValues]:
        """The keys and values that each decoder layer attends to, down to the pass's depth."""
        position_s = torch.arange(source_bs.size(1), device=source_bs.device)
        x_bsd = self.embedding("source", source_bs, position_s, run.direction_b)
        bias = padding_bias(real_bs)
        if self.encoder_distances:
            bias = bias + self.encoder_distances(position_s, position_s)
        context = Context(self.direction_embedding(run.direction_b), real_bs, run)
        for layer in self.encoder:
            x_bsd = layer(x_bsd, bias, context)
        x_bsd, layers = self.encoder_norm(x_bsd), self.decoder[: self.config.check_depth(run.depth)]
        return [cast(DecoderLayer, layer).cross.remember(x_bsd) for layer in layers]

    def decode(
        self,
        x_btd: Tensor,
        real_bt: Tensor,
        target_bias: Tensor | None,
        pasts: Sequence[Past] | None,
        memories: Sequence[KeysValues],
        real_bs: Tensor,
        run: Pass,
        noises: Sequence[Tensor] | None = None,
    ) -> tuple[list[Tensor], list[Past]]:
        """The state at each exit, and each layer's past with these tokens in it."""
        direction_bc, source_bias = self.direction_embedding(run.direction_b), padding_bias(real_bs)
        states, presents = [], []
        for at in range(self.config.check_depth(run.depth)):
            own = run if noises is None else replace(run, noise_te=noises[at])
            past = None if pasts is None else pasts[at]
            context = Context(direction_bc, real_bt, own)
            layer = self.decoder[at]
            x_btd, present = layer(x_btd, past, target_bias, memories[at], source_bias, context)
            presents.append(present)
            if at + 1 in self.config.exits:
                states.append(self.exit_norm(at + 1)(x_btd))
        return states, presents

    def exits(
        self, source_bs: Tensor, real_bs: Tensor, target_bt: Tensor, real_bt: Tensor, run: Pass
    ) -> list[Tensor]:
        """The state at every target position at once, as training needs it, for each exit."""
        memories = self.encode(source_bs, real_bs, run)
        position_t = torch.arange(target_bt.size(1), device=target_bt.device)
        x_btd = self.embedding("target", target_bt, position_t, run.direction_b)
        bias = None if self.config.is_recurrent else self._causal_bias(position_t, position_t)
        return self.decode(x_btd, real_bt, bias, None, memories, real_bs, run)[0]

    def forward(
        self, source_bs: Tensor, real_bs: Tensor, target_bt: Tensor, real_bt: Tensor, run: Pass
    ) -> Tensor:
        """The same for the last exit alone."""
        return self.exits(source_bs, real_bs, target_bt, real_bt, run)[-1]

    def step(
        self,
        token_b: Tensor,
        position_1: Tensor,
        pasts: Sequence[Past],
        memories: Sequence[KeysValues],
        real_bs: Tensor,
        run: Pass,
        *,
        key_position_p: Tensor | None = None,
        noise_lne: Tensor | None = None,
    ) -> tuple[Tensor, list[Past]]:
        """The state after one more token, as [batch, routing, size], and the pasts with it.

        A padded cache needs `key_position_p`: the position of each key, the new one's too.
        With `noise_lne` the token is routed in n ways, which ride on the token axis: a Roster of
        Experts. Only the first of them goes into the past.
        """
        token_bn, noises = token_b[:, None], None
        if noise_lne is not None:
            token_bn = token_bn.expand(-1, noise_lne.size(1))
            noises = torch.chunk(noise_lne, len(self.decoder), dim=0)
        x_bnd = self.embedding("target", token_bn, position_1, run.direction_b)
        if self.config.is_recurrent:
            bias = None
        elif noise_lne is not None:
            bias = self._roster_bias(position_1, pasts[0][0].size(2), noise_lne.size(1))
        elif key_position_p is not None:
            bias = self._causal_bias(position_1, key_position_p)
        else:
            bias = self._distance_bias(position_1, pasts)
        real_bn = torch.ones_like(token_bn)
        states, presents = self.decode(x_bnd, real_bn, bias, pasts, memories, real_bs, run, noises)
        if noise_lne is not None and self.config.is_recurrent:
            presents = [(present[0].narrow(2, 0, 1),) for present in presents]
        elif noise_lne is not None:
            kept = pasts[0][0].size(2) + 1
            presents = [(p[0].narrow(2, 0, kept), p[1].narrow(2, 0, kept)) for p in presents]
        return states[-1], presents

    def empty_pasts(self, memories: Sequence[KeysValues]) -> list[Past]:
        """Each layer's past before the first token."""
        if self.config.is_recurrent:
            return [(key.new_zeros(len(key), 1, 1, self.config.size),) for key, _ in memories]
        return [(key[:, :, :0], value[:, :, :0]) for key, value in memories]

    def exit_norm(self, depth: int) -> nn.Module:
        return self.decoder_norm if depth == len(self.decoder) else self.exit_norms[str(depth)]

    def at_depth(self, depth: int | None) -> "Transformer":
        """A model with one exit, after `depth` decoder layers or all. It shares these weights."""
        depth, view = self.config.check_depth(depth), copy.copy(self)
        view._modules = dict(self._modules)
        view.config = structs.replace(self.config, decoder_layers=depth, depths=())
        view.decoder, view.decoder_norm = self.decoder[:depth], self.exit_norm(depth)
        view.exit_norms = nn.ModuleDict()
        return view

    def _causal_bias(self, query_t: Tensor, key_s: Tensor) -> Tensor:
        """From positions. It hides the keys after each query."""
        bias_11ts = torch.where(query_t[:, None] >= key_s, 0.0, MASKED)[None, None]
        if self.decoder_distances:
            return bias_11ts + self.decoder_distances(query_t, key_s)
        return bias_11ts

    def _distance_bias(self, position_1: Tensor, pasts: Sequence[Past]) -> Tensor | None:
        """For a cache that holds just the tokens before this one, and so nothing to hide."""
        if not self.decoder_distances:
            return None
        key_s = torch.arange(pasts[0][0].size(2) + 1, device=position_1.device)
        return self.decoder_distances(position_1, key_s)

    def _roster_bias(self, position_1: Tensor, length: int, routings: int) -> Tensor:
        """A routing sees the past, and of the new keys only its own."""
        key_s = torch.arange(length + routings, device=position_1.device)
        routing_n1 = torch.arange(routings, device=position_1.device)[:, None]
        owner_ns = torch.where(key_s >= position_1, key_s - position_1, routing_n1)
        bias_11ns = torch.where(owner_ns == routing_n1, 0.0, MASKED)[None, None]
        if self.decoder_distances:
            return bias_11ns + self.decoder_distances(position_1, torch.minimum(key_s, position_1))
        return bias_11ns


def mean_prediction(logits_bnv: Tensor) -> Tensor:
    """The log of the routings' mean probability. It is finite, as logits are."""
    return torch.log(torch.softmax(logits_bnv, dim=-1).mean(1) + 1e-30)


def _norm(config: ModelConfig) -> nn.Module:
    return (nn.RMSNorm if config.norm == "rms" else nn.LayerNorm)(config.size, config.norm_epsilon)


def _final_norm(config: ModelConfig) -> nn.Module:
    return _norm(config) if config.norm_placement == "pre" else nn.Identity()
