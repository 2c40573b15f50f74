"""The one embedding that reads the source, reads the target and scores the next token."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edward.model.config import ModelConfig


class Embedding(nn.Module):
    def __init__(self, config: ModelConfig, directions: int) -> None:
        super().__init__()
        self.scale = math.sqrt(config.size)
        self.tokens = nn.Parameter(torch.empty(config.vocabulary_size, config.size))
        nn.init.normal_(self.tokens, std=1 / self.scale)
        # Tells the whole model which language to write, as a language tag in the text would.
        self.directions = nn.Parameter(torch.zeros(directions, config.size))
        # Not stored with the weights, so it needs its values even in a skeleton.
        fraction_f = torch.arange(config.size // 2, device="cpu") / (config.size // 2)
        self.frequencies = nn.Buffer(10_000**-fraction_f, persistent=False)

    def forward(self, token_bt: Tensor, position_t: Tensor, direction_b: Tensor) -> Tensor:
        angle_tf = position_t.float()[:, None] * self.frequencies
        position_td = torch.cat([angle_tf.sin(), angle_tf.cos()], dim=-1)
        token_btd = F.embedding(token_bt, self.tokens) * self.scale
        return token_btd + position_td + F.embedding(direction_b, self.directions)[:, None]

    def logits(self, x_btd: Tensor) -> Tensor:
        return F.linear(x_btd, self.tokens)
