"""Plain PyTorch in one process. The other strategies change parts of it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any

import torch
from torch import Tensor

from edward.data.prepare.batches import Batch
from edward.model.noise import seeded_noise
from edward.model.transformer import Transformer
from edward.train.settings.config import TrainConfig
from edward.train.strategies.lanes import Map

Measure = Callable[[Batch, Sequence[int]], Tensor]
"""From a batch on the device and its widths to a vector: the loss, then figures for the log."""


@dataclass(frozen=True)
class MicroBatch:
    batch: Batch
    share: float
    """Of the update's target tokens."""
    seed: int
    """Of its dropout and jitter."""


class Strategy:
    static = False
    """Whether it needs dense routing, and no shape that depends on the data."""

    def __init__(
        self, model: Transformer, measure: Measure, config: TrainConfig, lanes: Map = map
    ) -> None:
        self.device = model.embedding.tokens.device
        self._model, self._measure, self._config, self._map = model, measure, config, lanes
        self._learned = [weight for weight in model.parameters() if weight.requires_grad]

    @property
    def name(self) -> str:
        return str(self.device)

    @property
    def run_ahead(self) -> int:
        """Updates that the device is given before the host waits for their results."""
        return 1 if self.device.type == "cpu" else 5

    def place(self, batch: Batch) -> Batch:
        """As `measure` takes it."""
        return batch.to(self.device)

    def accumulate(self, parts: Sequence[MicroBatch], widths: Sequence[int]) -> Tensor:
        """Leave the update's gradient in each weight's `grad`, and return its figures."""
        # Summed in order, so the result does not depend on which lane finishes first.
        figures, *gradients = reduce(_add, self._map(partial(self._work, widths), parts))
        for weight, gradient in zip(self._learned, gradients, strict=True):
            weight.grad = None if gradient is None else gradient.contiguous()
        return figures

    def launch(self) -> None:
        """Start the work asked for so far, on a device that collects it. Do not wait for it."""

    def _work(self, widths: Sequence[int], part: MicroBatch) -> list[Any]:
        with seeded_noise(part.seed, self.device):
            return self._differentiate(self.place(part.batch), widths, part.share)

    def _differentiate(
        self, batch: Batch, widths: Sequence[int], share: float | Tensor
    ) -> list[Any]:
        """The figures, then a gradient for each learned weight."""
        figures = self._measure(batch, widths) * share
        # The repairs of the widths that were not drawn have none, and take no step.
        gradients = torch.autograd.grad(figures[0], self._learned, allow_unused=True)
        return [figures.detach(), *gradients]


def _add(totals: list[Any], parts: list[Any]) -> list[Any]:
    return [
        b if a is None else a if b is None else a + b for a, b in zip(totals, parts, strict=True)
    ]
