"""Padding batches to a few shapes, for strategies that compile or record one program for each."""

import torch.nn.functional as F
from torch import Tensor

from edward.data.prepare.batches import Batch


def bucketed(batch: Batch, batch_tokens: int, row_multiple: int = 1) -> Batch:
    """The same examples, in the shape that all batches of about their length get."""
    used = len(batch.direction_b)
    shortest, length = _bucket(max(batch.source_bs.shape[1], batch.target_bt.shape[1]))
    rows = batch_tokens // shortest
    if used > rows:  # A source's prefix, or one overlong example, is not held to `batch_tokens`.
        rows = _bucket(used)[1]
    rows += -rows % row_multiple

    def padded(x: Tensor) -> Tensor:
        columns = (0, length - x.shape[1]) if x.ndim == 2 else ()
        return F.pad(x, (*columns, 0, rows - used))

    return batch.map(padded)


def _bucket(size: int) -> tuple[int, int]:
    """The least and the greatest of its bucket. They end at 2, 3, 4, 6, 8, 12, 16, 24 and so on."""
    least, greatest = 1, 2
    while greatest < size:
        step = greatest // 3 if greatest % 3 == 0 else greatest // 2
        least, greatest = greatest + 1, greatest + step
    return least, greatest
