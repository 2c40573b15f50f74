"""Sparse against dense routing, by the size of an expert: `python bench/scripts/routing.py`.

The weights are random, so this times the graphs and not a translation: one sentence of 20 tokens
in and 20 out, in int8 on one thread, with routers set to keep about 1.4 experts active.
"""

import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from statistics import median
from time import perf_counter

import numpy as np
import torch
from msgspec import structs

from edward.cli.tables import table
from edward.store.checkpoint import load_checkpoint
from edward_bench.measure.random_models import random_checkpoint
from edward_bench.measure.timing_bundle import timing_bundle
from edward_export.spec import BundleSpec
from edward_runtime.bundle.loading import load_search
from edward_runtime.search.search import Search

_SHAPES = ((128, 64), (128, 256), (256, 256), (256, 512), (512, 256), (512, 1024))
_TOKENS, _SENTENCES = 20, 40


def milliseconds(search: Search, seed: int) -> float:
    source, target = np.random.default_rng(seed).integers(300, 1000, (2, 1, _TOKENS)).tolist()
    began = perf_counter()
    for _ in search.force(source, target, 0):
        pass
    return 1000 * (perf_counter() - began)


def rows(scratch: Path) -> Iterator[list[float]]:
    starter = load_checkpoint("starter").model.config
    for size, width in _SHAPES:
        config = structs.replace(starter, size=size, widths=(width,))
        checkpoint, searches = random_checkpoint(config), []
        for routing in ("dense", "sparse"):
            spec = BundleSpec(width, checkpoint.directions, routing)
            bundle = timing_bundle(Path(tempfile.mkdtemp(dir=scratch)), checkpoint, spec)
            searches.append(load_search(bundle))
        times = [[milliseconds(search, seed) for search in searches] for seed in range(_SENTENCES)]
        active = bundle.manifest.variant.active_experts
        yield [size, width, active, *map(median, zip(*times, strict=True))]


if __name__ == "__main__":
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        header = ["Size", "Width", "Active experts", "Dense, ms", "Sparse, ms"]
        sys.stdout.write(table(header, rows(Path(folder)), 0, markdown=True) + "\n")
