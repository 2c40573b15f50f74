"""The elastic encoder-decoder.

A tensor's name ends in its shape: b batch, s source position, t target position (or any token),
d model size, e expert, w width, c direction embedding, v vocabulary.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn

from edward.model.attention import MASKED, CrossAttention, KeysValues, SelfAttention, padding_bias
from edward.model.block import MixtureOfExperts, Pass
from edward.model.config import ModelConfig
from edward.model.embedding import Embedding
from edward.model.noise import Dropout

Mix = Callable[[nn.Module, Tensor], Tensor]
"""Applies a layer's expert block to its input. The caller knows what else the block needs."""


class Layer(nn.Module):
    """A pre-norm encoder layer, and the part of a decoder layer that is the same."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.attention_norm = nn.LayerNorm(config.size)
        self.attention = SelfAttention(config.size, config.heads)
        self.experts_norm = nn.LayerNorm(config.size)
        self.experts: nn.Module = MixtureOfExperts(config)
        self.dropout = Dropout(config.dropout)


class EncoderLayer(Layer):
    def forward(self, x_bsd: Tensor, bias: Tensor, mix: Mix) -> Tensor:
        attended_bsd, _ = self.attention(self.attention_norm(x_bsd), bias)
        x_bsd = x_bsd + self.dropout(attended_bsd)
        return x_bsd + self.dropout(mix(self.experts, self.experts_norm(x_bsd)))


class DecoderLayer(Layer):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__(config)
        self.cross_norm = nn.LayerNorm(config.size)
        self.cross = CrossAttention(config.size, config.heads)

    def forward(
        self,
        x_btd: Tensor,
        past: KeysValues | None,
        causal_bias: Tensor | None,
        memory: KeysValues,
        source_bias: Tensor,
        mix: Mix,
    ) -> tuple[Tensor, KeysValues]:
        attended_btd, present = self.attention(self.attention_norm(x_btd), causal_bias, past)
        x_btd = x_btd + self.dropout(attended_btd)
        x_btd = x_btd + self.dropout(self.cross(self.cross_norm(x_btd), memory, source_bias))
        return x_btd + self.dropout(mix(self.experts, self.experts_norm(x_btd))), present


class Transformer(nn.Module):
    def __init__(self, config: ModelConfig, directions: int) -> None:
        super().__init__()
        self.config = config
        self.embedding = Embedding(config, directions)
        self.direction_embedding = nn.Embedding(directions, config.direction_size)
        nn.init.normal_(self.direction_embedding.weight, std=config.direction_size**-0.5)
        self.encoder = nn.ModuleList(EncoderLayer(config) for _ in range(config.encoder_layers))
        self.encoder_norm = nn.LayerNorm(config.size)
        self.decoder = nn.ModuleList(DecoderLayer(config) for _ in range(config.decoder_layers))
        self.decoder_norm = nn.LayerNorm(config.size)

    def mixer(self, real_bt: Tensor, run: Pass) -> Mix:
        """How this pass runs the expert blocks on these tokens."""
        return partial(_mix, self.direction_embedding(run.direction_b), real_bt, run)

    def encode(self, x_bsd: Tensor, source_bias: Tensor, mix: Mix) -> list[KeysValues]:
        """From the embedded source to the keys and values that each decoder layer attends to."""
        for layer in self.encoder:
            x_bsd = layer(x_bsd, source_bias, mix)
        x_bsd = self.encoder_norm(x_bsd)
        return [cast(DecoderLayer, layer).cross.remember(x_bsd) for layer in self.decoder]

    def decode(
        self,
        x_btd: Tensor,
        pasts: Sequence[KeysValues | None],
        causal_bias: Tensor | None,
        memories: Sequence[KeysValues],
        source_bias: Tensor,
        mix: Mix,
    ) -> tuple[Tensor, list[KeysValues]]:
        """From embedded target tokens to their final states, and the cache that includes them."""
        presents = []
        for layer, past, memory in zip(self.decoder, pasts, memories, strict=True):
            x_btd, present = layer(x_btd, past, causal_bias, memory, source_bias, mix)
            presents.append(present)
        return self.decoder_norm(x_btd), presents

    def forward(
        self, source_bs: Tensor, real_bs: Tensor, target_bt: Tensor, real_bt: Tensor, run: Pass
    ) -> Tensor:
        """The final state at every target position at once, as training needs it."""
        position_s = torch.arange(source_bs.shape[1], device=source_bs.device)
        position_t = torch.arange(target_bt.shape[1], device=target_bt.device)
        source_bias = padding_bias(real_bs)
        causal_bias = torch.where(position_t[:, None] >= position_t, 0.0, MASKED)
        x_bsd = self.embedding(source_bs, position_s, run.direction_b)
        memories = self.encode(x_bsd, source_bias, self.mixer(real_bs, run))
        x_btd = self.embedding(target_bt, position_t, run.direction_b)
        pasts = [None] * len(self.decoder)
        mix = self.mixer(real_bt, run)
        return self.decode(x_btd, pasts, causal_bias, memories, source_bias, mix)[0]


def _mix(direction_bc: Tensor, real_bt: Tensor, run: Pass, block: nn.Module, x: Tensor) -> Tensor:
    return block(x, direction_bc, real_bt, run)
