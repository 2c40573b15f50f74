"""Multi-head attention with a cache, and the recurrent unit that can stand in for it."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edward.model.config import ModelConfig

KeysValues = tuple[Tensor, Tensor]
"""Each [batch, head, position, head size]."""
Past = tuple[Tensor, ...]
"""What a decoder layer keeps of its tokens: keys and values, or one cell.

A cell is [batch, 1, 1, size], like a cache of one head and one position.
"""

# Finite, so that no precision turns a masked score into NaN.
MASKED = -1e4


def padding_bias(real_bs: Tensor) -> Tensor:
    """What to add to attention scores to hide padding."""
    return torch.where(real_bs, 0.0, MASKED)[:, None, None, :]


def split_heads(x_bsd: Tensor, heads: int) -> Tensor:
    return x_bsd.unflatten(-1, (heads, -1)).transpose(1, 2)


def attend(query_btd: Tensor, memory: KeysValues, bias: Tensor | None, heads: int) -> Tensor:
    if torch.is_autocast_enabled("cpu"):  # There, attention takes three times as long in bf16.
        with torch.autocast("cpu", enabled=False):
            return attend(query_btd.float(), (memory[0].float(), memory[1].float()), bias, heads)
    mask = None if bias is None else bias.to(query_btd.dtype)
    mixed_bhtk = F.scaled_dot_product_attention(split_heads(query_btd, heads), *memory, mask)
    return mixed_bhtk.transpose(1, 2).flatten(2)


def attend_to_self(
    projected_bt3d: Tensor, past: Past | None, bias: Tensor | None, heads: int
) -> tuple[Tensor, KeysValues]:
    """Attend over the past and the new positions; return the result and the longer cache."""
    query_btd, key_btd, value_btd = projected_bt3d.chunk(3, dim=-1)
    key, value = split_heads(key_btd, heads), split_heads(value_btd, heads)
    if past is not None:
        key, value = torch.cat([past[0], key], dim=2), torch.cat([past[1], value], dim=2)
    return attend(query_btd, (key, value), bias, heads), (key, value)


class DistanceBias(nn.Module):
    """What each head adds to a score for how far the key lies from the query."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.reach = config.max_distance
        self.table = nn.Parameter(torch.zeros(2 * self.reach + 1, config.heads))

    def forward(self, query_t: Tensor, key_s: Tensor) -> Tensor:
        """From positions to [1, head, query, key]."""
        distance_ts = torch.clamp(key_s - query_t[:, None], -self.reach, self.reach)
        return F.embedding(distance_ts + self.reach, self.table).permute(2, 0, 1)[None, :]


class SelfAttention(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads, inner = config.heads, config.heads * config.head_size
        self.query_key_value = nn.Linear(config.size, 3 * inner, config.biases)
        self.output = nn.Linear(inner, config.size, config.biases)

    def forward(
        self, x_btd: Tensor, bias: Tensor | None, past: Past | None = None
    ) -> tuple[Tensor, KeysValues]:
        mixed_btd, present = attend_to_self(self.query_key_value(x_btd), past, bias, self.heads)
        return self.output(mixed_btd), present


class SSRU(nn.Module):
    """The simpler simple recurrent unit (Kim et al., 2019)."""

    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.candidate_forget = nn.Linear(config.size, 2 * config.size, config.biases)

    def forward(self, x_btd: Tensor, bias: None, past: Past | None) -> tuple[Tensor, Past]:
        """Without a past, `x_btd` is a whole sentence. With one, it is routings of one token."""
        candidate_btd, forget_btd = self.candidate_forget(x_btd).chunk(2, dim=-1)
        forget_btd = torch.sigmoid(forget_btd)
        if past is not None:
            cell_btd = candidate_btd + forget_btd * (past[0].squeeze(1) - candidate_btd)
            return F.relu(cell_btd), (cell_btd[:, None],)
        cells = [torch.zeros_like(x_btd[:, 0], dtype=torch.float32)]
        steps = zip(candidate_btd.unbind(1), forget_btd.unbind(1), strict=True)
        for candidate_bd, forget_bd in steps:
            cells.append(candidate_bd + forget_bd * (cells[-1] - candidate_bd))
        return F.relu(torch.stack(cells[1:], dim=1)), (cells[-1][:, None, None],)


class CrossAttention(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.heads, inner = config.heads, config.heads * config.head_size
        self.query = nn.Linear(config.size, inner, config.biases)
        self.key = nn.Linear(config.size, inner, config.biases)
        self.value = nn.Linear(config.size, inner, config.biases)
        self.output = nn.Linear(inner, config.size, config.biases)

    def remember(self, encoded_bsd: Tensor) -> KeysValues:
        """Project the source once, for all the steps that will attend to it."""
        key_bsd, value_bsd = self.key(encoded_bsd), self.value(encoded_bsd)
        return split_heads(key_bsd, self.heads), split_heads(value_bsd, self.heads)

    def forward(self, x_btd: Tensor, memory: KeysValues, bias: Tensor) -> Tensor:
        mixed_btd = attend(self.query(x_btd), memory, bias, self.heads)
        return self.output(mixed_btd)
