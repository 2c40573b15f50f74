"""CUDA graphs: a small model's kernels take longer to launch than to run, so they are replayed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from edward.data.prepare.batches import Batch
from edward.data.prepare.buckets import bucketed
from edward.train.strategies.eager import MicroBatch, Strategy


@dataclass(frozen=True)
class _Recording:
    """One forward and backward pass, which reads `batch` and `share` and adds to the totals."""

    graph: torch.cuda.CUDAGraph
    batch: Batch
    share: Tensor
    reached: list[bool]
    """For each learned weight, whether it gets a gradient."""


class CudaGraphs(Strategy):
    static = True
    _totals: Sequence[Tensor] = ()
    """The figures, then each gradient. As all graphs add to these, they can share their memory."""

    @property
    def name(self) -> str:
        return f"{self.device} (CUDA graphs)"

    def accumulate(self, parts: Sequence[MicroBatch], widths: Sequence[int]) -> Tensor:
        if self._totals:
            torch._foreach_zero_(list(self._totals))
        reached = []
        for part in parts:
            batch = bucketed(part.batch, self._config.batch_tokens)
            key = (*batch.source_bs.shape, batch.rehearsed_at, *widths)
            if key not in self._recordings:
                self._recordings[key] = self._record(self.place(batch), widths)
            recording = self._recordings[key]
            for place, tensor in zip(recording.batch.tensors, batch.tensors, strict=True):
                place.copy_(tensor, non_blocking=True)
            recording.share.fill_(part.share)
            torch.cuda.manual_seed(part.seed)
            recording.graph.replay()
            reached.append(recording.reached)
        figures, *gradients = self._totals
        for weight, total, *by_part in zip(self._learned, gradients, *reached, strict=True):
            weight.grad = total if any(by_part) else None
        return figures.clone()

    def _record(self, batch: Batch, widths: Sequence[int]) -> _Recording:
        share, graph = torch.ones((), device=self.device), torch.cuda.CUDAGraph()
        # Libraries set themselves up on first use, which cannot be recorded.
        figures = self._differentiate(batch, widths, share)[0]
        self._totals = self._totals or [torch.zeros_like(t) for t in (figures, *self._learned)]
        with torch.cuda.graph(graph, self._memory):
            results = self._differentiate(batch, widths, share)
            pairs = [(a, b) for a, b in zip(self._totals, results, strict=True) if b is not None]
            torch._foreach_add_([a for a, _ in pairs], [b.contiguous() for _, b in pairs])
        return _Recording(graph, batch, share, [result is not None for result in results[1:]])

    @cached_property
    def _recordings(self) -> dict[tuple[int, ...], _Recording]:
        return {}

    @cached_property
    def _memory(self) -> "torch.cuda._POOL_HANDLE":
        return torch.cuda.graph_pool_handle()
