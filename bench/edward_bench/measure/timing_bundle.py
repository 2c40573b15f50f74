"""A bundle of a random model, of which only the speed means anything."""

from pathlib import Path

import numpy as np

from edward.store.checkpoint import Checkpoint
from edward_export.bundle.packaging import package
from edward_export.quantise import round_to_nearest
from edward_export.spec import BundleSpec
from edward_export.targets.conversion import lower
from edward_export.variant.cut import cut
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.search.shortlist import Lexicon


def timing_bundle(folder: Path, checkpoint: Checkpoint, spec: BundleSpec) -> Bundle:
    """It is neither calibrated nor gated, and any shortlist is arbitrary."""
    size = checkpoint.model.config.vocabulary_size
    ids = np.arange(spec.shortlist or size, dtype=np.int32)
    first_words = Lexicon(size, np.full_like(ids, size), ids, np.ones_like(ids, np.uint8))
    lowered = lower(round_to_nearest(cut(checkpoint, spec), spec), spec, folder)
    return package(folder, checkpoint, spec, lowered, dict.fromkeys(spec.directions, first_words))
