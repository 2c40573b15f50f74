"""What the dials cost in time: `python bench/scripts/dials.py [starter|paper]...`.

Greedy search at width 256 in ONNX int8 on one thread, 25 tokens in and 25 out, with random
weights in the model's shape and 1.4 experts active. The settings take turns, and each figure is
the median of their CPU time over that of the plain bundle in the same turn.
"""

import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from statistics import median
from time import process_time

import torch
from msgspec import structs

from edward.cli.tables import table
from edward.inference.dials import Dials
from edward.model.config import ModelConfig
from edward.store.checkpoint import Checkpoint, load_checkpoint
from edward_bench.measure.random_models import random_checkpoint, random_sentences
from edward_bench.measure.timing_bundle import timing_bundle
from edward_export.spec import BundleSpec
from edward_runtime.bundle.loading import load_search
from edward_runtime.search.roster import Roster
from edward_runtime.search.search import Search

_WIDTH, _TOKENS, _SECONDS = 256, 25, 5
_FOLDED = {
    "cap 1, α 0.8": Dials(max_experts=1, alpha=0.8),
    "cap 1, α token": Dials(max_experts=1, alpha="token"),
}


def searches(checkpoint: Checkpoint, routing: str, scratch: Path) -> list[Search]:
    """The plain bundle, each folded one, and the plain one with a roster of eight."""
    specs = (
        BundleSpec(_WIDTH, checkpoint.directions, routing, dials=dials)
        for dials in (Dials(), *_FOLDED.values())
    )
    bundles = [timing_bundle(Path(tempfile.mkdtemp(dir=scratch)), checkpoint, s) for s in specs]
    loaded = [*map(load_search, bundles), load_search(bundles[0], roster=Roster(8))]
    return [replace(search, max_length=_TOKENS + 1) for search in loaded]


def seconds(search: Search, batch: int, seed: int) -> float:
    texts = random_sentences(len(search.vocabulary), batch, _TOKENS, seed)
    sources, began = list(map(search.vocabulary.encode, texts)), process_time()
    search.run(sources, 0)
    return process_time() - began


def rows(shape: str, scratch: Path) -> Iterator[list[object]]:
    config = load_checkpoint("starter").model.config if shape == "starter" else ModelConfig()
    checkpoint = random_checkpoint(structs.replace(config, widths=(_WIDTH,)))
    for routing in ("dense", "sparse"):
        loaded = searches(checkpoint, routing, scratch)
        for batch in (1, 16):
            turns: list[list[float]] = []
            while len(turns) < 3 or sum(map(sum, turns)) < _SECONDS:
                turns.append([seconds(search, batch, len(turns)) for search in loaded])
            ratios = zip(
                *([time / plain for time in others] for plain, *others in turns), strict=True
            )
            plain_ms = 1000 * median(turn[0] for turn in turns)
            yield [shape, routing, batch, plain_ms, *map(median, ratios)]


if __name__ == "__main__":
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        shapes = sys.argv[1:] or ["starter", "paper"]
        figures = [row for shape in shapes for row in rows(shape, Path(folder))]
    header = ["Shape", "Routing", "Sentences", "Plain, ms", *_FOLDED, "8 routings"]
    sys.stdout.write(table(header, figures, 2, markdown=True) + "\n")
