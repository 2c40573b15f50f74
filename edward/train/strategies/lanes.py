"""Running an update's micro-batches side by side on a CPU.

A small model's operations are too short to split well over cores, and OpenMP threads that spin
for each other all but stop when another program takes a core. Whole micro-batches split well.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

import torch

Map = Callable[..., Iterator[Any]]
"""The built-in `map`, or one that gives the same results in parallel."""


@contextmanager
def parallel_lanes(micro_batches: int, device: torch.device) -> Iterator[Map]:
    """Share PyTorch's threads out among as many lanes as an update can keep busy."""
    threads = torch.get_num_threads()
    lanes = min(micro_batches, threads)
    if device.type != "cpu" or lanes == 1:
        yield map
        return
    each = threads // lanes
    torch.set_num_threads(each)
    try:
        with ThreadPoolExecutor(lanes, initializer=torch.set_num_threads, initargs=(each,)) as pool:
            yield pool.map
    finally:
        torch.set_num_threads(threads)
