"""The one embedding that reads the source, reads the target and scores the next token."""

import math

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from edward.model.config import ModelConfig


class Embedding(nn.Module):
    def __init__(self, config: ModelConfig, directions: int) -> None:
        super().__init__()
        self.scale: float | Tensor = math.sqrt(config.size)
        self.tokens = nn.Parameter(torch.empty(config.vocabulary_size, config.size))
        nn.init.normal_(self.tokens, std=1 / math.sqrt(config.size))
        # Tells the whole model which language to write, as a language tag in the text would.
        self.directions = nn.Parameter(torch.zeros(directions, config.size))
        self.untied = None if config.tied else nn.Parameter(self.tokens.detach().clone())
        self.bias = nn.Parameter(torch.zeros(config.vocabulary_size)) if config.biases else None
        self.sinusoids = not config.max_distance
        # Not stored with the weights, so it needs its values even in a skeleton.
        fraction_f = torch.arange(config.size // 2, device="cpu") / (config.size // 2)
        self.frequencies = nn.Buffer(10_000**-fraction_f, persistent=False)

    def forward(self, token_bt: Tensor, position_t: Tensor, direction_b: Tensor) -> Tensor:
        x_btd = F.embedding(token_bt, self.tokens) * self.scale
        if self.sinusoids:
            angle_tf = position_t.float()[:, None] * self.frequencies
            x_btd = x_btd + torch.cat([angle_tf.sin(), angle_tf.cos()], dim=-1)
        return x_btd + F.embedding(direction_b, self.directions)[:, None]

    @property
    def output_vd(self) -> Tensor:
        return self.tokens if self.untied is None else self.untied

    def logits(self, x_btd: Tensor) -> Tensor:
        return F.linear(x_btd, self.output_vd, self.bias)
