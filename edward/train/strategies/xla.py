"""PyTorch/XLA: one process, which splits each micro-batch's rows over all local cores (SPMD).

XLA compiles each distinct graph once. A micro-batch is a graph of its own, so their number grows
with the buckets and the pairs of widths, and not with the ways that an update can combine them.
"""

from collections.abc import Sequence
from functools import cached_property
from types import ModuleType
from typing import Any

import numpy as np
import torch

from edward.data.prepare.batches import Batch
from edward.data.prepare.buckets import bucketed
from edward.train.strategies.eager import MicroBatch, Strategy
from edward_runtime.errors import EdwardError


def xla_device() -> torch.device:
    xla = _torch_xla()
    if not xla.runtime.is_spmd():
        xla.runtime.use_spmd()
    return xla.device()


class Xla(Strategy):
    static = True

    @property
    def name(self) -> str:
        cores, kind = self._mesh.size(), _torch_xla().runtime.device_type()
        return f"xla ({cores} {kind} core{'s' if cores > 1 else ''})"

    def place(self, batch: Batch) -> Batch:
        placed = bucketed(batch, self._config.batch_tokens, self._mesh.size()).to(self.device)
        for tensor in placed.tensors:
            by_row = ("rows", *[None] * (tensor.ndim - 1))
            _torch_xla().distributed.spmd.mark_sharding(tensor, self._mesh, by_row)
        return placed

    def launch(self) -> None:
        _torch_xla().sync()

    def _work(self, widths: Sequence[int], part: MicroBatch) -> list[Any]:
        self.launch()
        _torch_xla().manual_seed(part.seed)
        # As data: a number could be compiled into the graph.
        share = torch.tensor([part.share]).to(self.device)
        results = self._differentiate(self.place(part.batch), widths, share)
        self.launch()
        return results

    @cached_property
    def _mesh(self) -> Any:
        xla = _torch_xla()
        cores = xla.runtime.global_runtime_device_count()
        return xla.distributed.spmd.Mesh(np.arange(cores), (cores,), ("rows",))


def _torch_xla() -> ModuleType:
    try:
        import torch_xla.distributed.spmd
    except ImportError as error:
        raise EdwardError(
            f"`device='xla'` needs PyTorch/XLA, built for this torch, {torch.__version__}: "
            f"{error}.\n"
            "In an environment of its own, run: pip install '.[xla]'"
        ) from error
    return torch_xla
