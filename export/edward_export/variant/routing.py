"""`--routing auto`: timing a variant with sparse routing against the same with dense routing."""

import time
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from edward.progress import Progress
from edward.store.checkpoint import Checkpoint
from edward_export.bundle.writing import write_model
from edward_export.memo import remembered
from edward_export.plan import Format
from edward_export.variant.cut import VariantSpec
from edward_runtime.search.search import Search
from edward_runtime.translator import load_search

_SENTENCES, _ROUNDS, _TOKENS = 4, 5, 20
# How much faster a form must be to overrule the one that suits the size. Far above the noise, so
# that two forms that are about level give the same bundle every time.
_CLEAR_LEAD = 1.15

_Pair = tuple[list[int], list[int]]


def faster_routing(
    checkpoint: Checkpoint, spec: VariantSpec, format: Format, scratch: Path, progress: Progress
) -> str:
    """`spec.routing` is the form that suits the size. Trial graphs are written in `scratch`."""
    # Neither a shortlist nor a roster changes what a routing saves on a token.
    trial = replace(spec, words=None, dials=replace(spec.dials, roe=None, roe_temperature=None))
    format = replace(format, calibrated=False, cautious=False)

    def choose() -> str:
        seconds = _race(checkpoint, trial, format, scratch, progress)
        chosen = winner(seconds, spec.routing)
        progress.note(
            f"Width {spec.width}, {format.precision}: {chosen} routing. A sentence took "
            f"{1000 * seconds['sparse']:.1f} ms sparse and {1000 * seconds['dense']:.1f} ms dense."
        )
        return chosen

    return remembered(checkpoint, "routing", (trial, format), choose)


def winner(seconds: Mapping[str, float], expected: str) -> str:
    fastest = min(seconds, key=seconds.__getitem__)
    return fastest if seconds[expected] > _CLEAR_LEAD * seconds[fastest] else expected


def _race(
    checkpoint: Checkpoint, spec: VariantSpec, format: Format, scratch: Path, progress: Progress
) -> dict[str, float]:
    """Mean seconds for a sentence. The forms take turns, and each sentence's best round counts."""
    progress.status("timing sparse against dense routing")
    pairs = _pairs(checkpoint, spec.directions[0])
    with TemporaryDirectory(dir=scratch) as sparse, TemporaryDirectory(dir=scratch) as dense:
        folders = {"sparse": Path(sparse), "dense": Path(dense)}
        searches = [
            load_search(write_model(folder, checkpoint, replace(spec, routing=routing), format))
            for routing, folder in folders.items()
        ]
        times = [[[_seconds(s, pair) for s in searches] for pair in pairs] for _ in range(_ROUNDS)]
        del searches  # They hold the files open.
    return dict(zip(folders, np.min(times, axis=0).mean(axis=0).tolist(), strict=True))


def _pairs(checkpoint: Checkpoint, direction: str) -> list[_Pair]:
    """Real text where there is some, since it decides how many experts run."""
    vocabulary = checkpoint.vocabulary
    length = min(_TOKENS, checkpoint.model.config.max_length - vocabulary.frame_length)
    own = [pair for pair in checkpoint.sample if pair.direction == direction][:_SENTENCES]
    if not own:
        drawn = np.random.default_rng(0).integers(len(vocabulary), size=(_SENTENCES, 2, length))
        return [(source, target) for source, target in drawn.tolist()]
    return [
        (vocabulary.encode(pair.source)[:length], vocabulary.target.encode(pair.target)[:length])
        for pair in own
    ]


def _seconds(search: Search, pair: _Pair) -> float:
    began = time.thread_time()  # The engine runs on this thread, and other programs do not count.
    for _ in search.force([pair[0]], [pair[1]], 0):
        pass
    return time.thread_time() - began
