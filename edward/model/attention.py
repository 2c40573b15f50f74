"""Multi-head attention with a cache."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

KeysValues = tuple[Tensor, Tensor]
"""Each [batch, head, position, head size]."""

# Finite, so that no precision turns a masked score into NaN.
MASKED = -1e4


def padding_bias(real_bs: Tensor) -> Tensor:
    """What to add to attention scores to hide padding."""
    return torch.where(real_bs, 0.0, MASKED)[:, None, None, :]


def split_heads(x_bsd: Tensor, heads: int) -> Tensor:
    return x_bsd.unflatten(-1, (heads, -1)).transpose(1, 2)


def attend(query_btd: Tensor, memory: KeysValues, bias: Tensor | None, heads: int) -> Tensor:
    mask = None if bias is None else bias.to(query_btd.dtype)
    mixed_bhtk = F.scaled_dot_product_attention(split_heads(query_btd, heads), *memory, mask)
    return mixed_bhtk.transpose(1, 2).flatten(2)


def attend_to_self(
    projected_bt3d: Tensor, past: KeysValues | None, bias: Tensor | None, heads: int
) -> tuple[Tensor, KeysValues]:
    """Attend over the past and the new positions; return the result and the longer cache."""
    query_btd, key_btd, value_btd = projected_bt3d.chunk(3, dim=-1)
    key, value = split_heads(key_btd, heads), split_heads(value_btd, heads)
    if past is not None:
        key, value = torch.cat([past[0], key], dim=2), torch.cat([past[1], value], dim=2)
    return attend(query_btd, (key, value), bias, heads), (key, value)


class SelfAttention(nn.Module):
    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query_key_value = nn.Linear(size, 3 * size, bias=False)
        self.output = nn.Linear(size, size, bias=False)

    def forward(
        self, x_btd: Tensor, bias: Tensor | None, past: KeysValues | None = None
    ) -> tuple[Tensor, KeysValues]:
        mixed_btd, present = attend_to_self(self.query_key_value(x_btd), past, bias, self.heads)
        return self.output(mixed_btd), present


class CrossAttention(nn.Module):
    def __init__(self, size: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.query = nn.Linear(size, size, bias=False)
        self.key = nn.Linear(size, size, bias=False)
        self.value = nn.Linear(size, size, bias=False)
        self.output = nn.Linear(size, size, bias=False)

    def remember(self, encoded_bsd: Tensor) -> KeysValues:
        """Project the source once, for all the steps that will attend to it."""
        key_bsd, value_bsd = self.key(encoded_bsd), self.value(encoded_bsd)
        return split_heads(key_bsd, self.heads), split_heads(value_bsd, self.heads)

    def forward(self, x_btd: Tensor, memory: KeysValues, bias: Tensor) -> Tensor:
        mixed_btd = attend(self.query(x_btd), memory, bias, self.heads)
        return self.output(mixed_btd)
