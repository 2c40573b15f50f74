"""DistributedDataParallel: each process takes its own micro-batches, and all get their sum."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property

import torch
import torch.distributed as dist
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from edward.data.prepare.batches import Batch
from edward.model.config import ModelConfig
from edward.model.noise import seeded_noise
from edward.train.strategies.eager import Measure, MicroBatch, Strategy


class Distributed(Strategy):
    @property
    def name(self) -> str:
        count, backend = dist.get_world_size(), dist.get_backend(self._replica.process_group)
        return f"{self.device.type} ({count} process{'es' if count > 1 else ''}, {backend})"

    def accumulate(self, parts: Sequence[MicroBatch], widths: Sequence[int]) -> Tensor:
        replica, count, figures = self._replica, dist.get_world_size(), []
        replica.zero_grad()
        for part in parts:
            # Gradients travel once in an update, while the last backward pass still runs.
            exchange = nullcontext() if part is parts[-1] else replica.no_sync()
            with exchange, seeded_noise(part.seed, self.device):
                own = replica(self.place(part.batch), widths) * part.share
                (own[0] * count).backward()  # DDP takes the mean, and the shares ask for the sum.
            figures.append(own.detach())
        total = torch.stack(figures).sum(0)
        dist.all_reduce(total, group=replica.process_group)
        return total

    @cached_property
    def _replica(self) -> DistributedDataParallel:
        return DistributedDataParallel(
            _Objective(self._model, self._measure),
            process_group=dist.new_group(backend="nccl" if self.device.type == "cuda" else "gloo"),
            find_unused_parameters=skips_weights(self._model.config),
            gradient_as_bucket_view=True,
        )


def skips_weights(model: ModelConfig) -> bool:
    """Whether a weight can go without a gradient, which DDP must then search for at each step.

    An expert that gets no token does not: it is a slice of its bank, whose gradient is zero there.
    """
    reads_direction = model.experts and (model.router == "threshold" or model.shared == "direction")
    return not reads_direction or (model.narrowing == "repair" and len(model.widths) > 1)


class _Objective(nn.Module):
    """DDP must see every use of a weight in one call: both passes, and the output projection."""

    def __init__(self, model: nn.Module, measure: Measure) -> None:
        super().__init__()
        self.model, self._measure = model, measure

    def forward(self, batch: Batch, widths: Sequence[int]) -> Tensor:
        return self._measure(batch, widths)
