"""Training noise. Each thread can have its own source, so that parallel passes are repeatable."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import torch
from torch import Tensor, nn

_generator: ContextVar[torch.Generator | None] = ContextVar("generator", default=None)


@contextmanager
def seeded_noise(seed: int, device: torch.device) -> Iterator[None]:
    token = _generator.set(torch.Generator(device).manual_seed(seed))
    try:
        yield
    finally:
        _generator.reset(token)


def uniform_like(x: Tensor, low: float, high: float) -> Tensor:
    return torch.empty_like(x).uniform_(low, high, generator=_generator.get())


class Dropout(nn.Module):
    def __init__(self, rate: float) -> None:
        super().__init__()
        self.rate = rate

    def forward(self, x: Tensor) -> Tensor:
        if not (self.training and self.rate):
            return x
        return x * (uniform_like(x, 0, 1) >= self.rate) / (1 - self.rate)
