"""What an export of the paper's shape costs, and what its routing saves, in CPU time.

python bench/scripts/mobile_export.py executorch --width 1024 --routing dense sparse
"""

import argparse
import os
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from edward.model.config import ModelConfig
from edward_bench.measure.random_models import DIRECTION, random_checkpoint
from edward_bench.measure.timing_bundle import timing_bundle
from edward_export.spec import BundleSpec
from edward_export.targets import find_target
from edward_runtime.engines import load_backend
from edward_runtime.search.backend import Backend

TOKENS, LAPS = 24, 15


def cpu_seconds() -> float:
    """With those of a converter's process."""
    return sum(os.times()[:4])


def lap(backend: Backend, token_t: np.ndarray) -> tuple[float, float]:
    """The milliseconds of encoding these tokens, and of a step with one of them."""
    start = time.process_time()
    decoding = backend.encode(token_t[None], np.array([len(token_t)]), 0)
    encoded = time.process_time()
    for token_1 in token_t[:, None]:
        decoding.step(token_1)
    return 1e3 * (encoded - start), 1e3 * (time.process_time() - encoded) / len(token_t)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("target", type=find_target)
    parser.add_argument("--width", type=int, default=256)
    parser.add_argument("--routing", nargs="+", default=["dense"])
    parser.add_argument("--encoder-layers", type=int, default=8)
    parser.add_argument("--max-length", type=int, default=256, help="32 converts one bucket")
    asked = parser.parse_args()
    shape = {"encoder_layers": asked.encoder_layers, "max_length": asked.max_length}
    checkpoint = random_checkpoint(ModelConfig(widths=(asked.width,), **shape))
    backends = {}
    with TemporaryDirectory() as scratch:
        for routing in asked.routing:
            (folder := Path(scratch, routing)).mkdir()
            spec = BundleSpec(asked.width, (DIRECTION,), routing, asked.target)
            start = cpu_seconds()
            bundle = timing_bundle(folder, checkpoint, spec)
            seconds, manifest = cpu_seconds() - start, bundle.manifest
            stored = manifest.files[manifest.graphs.step.file].bytes
            size = stored / manifest.variant.total_parameters
            sys.stdout.write(f"{routing}: {seconds:.1f} s to export, {size:.3f} B a parameter\n")
            backends[routing] = load_backend(bundle, 1)
        sentences = np.random.default_rng(0).integers(4, 32_000, (LAPS, TOKENS))
        laps = [[lap(backend, tokens) for backend in backends.values()] for tokens in sentences]
    for routing, (encode, step) in zip(backends, np.median(laps, axis=0), strict=True):
        sys.stdout.write(f"{routing}: {encode:.1f} ms to encode, {step:.2f} ms a step\n")


if __name__ == "__main__":
    main()
