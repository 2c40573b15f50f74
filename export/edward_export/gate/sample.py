"""The sentences that a gate runs."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import filterfalse
from pathlib import Path

from edward.data.read.corpus import Layout, SamplePair, open_corpus, shared_directions
from edward.data.samples import sample_pairs
from edward.evaluate.significance import FEW_SENTENCES
from edward.lists import Locations, locations
from edward.progress import Progress
from edward.store.checkpoint import Checkpoint
from edward_export.variant.usage import Usage
from edward_runtime.engines import runs_natively
from edward_runtime.errors import EdwardError

# For each direction, where the target's own runtime is missing and a slow stand-in must do.
_MOST_EVALUATED = 200


@dataclass(frozen=True)
class Sample:
    name: str
    pairs: Sequence[SamplePair]

    def of(self, direction: str, target: str) -> list[SamplePair]:
        """Those that a bundle for `target` is judged on."""
        own = [pair for pair in self.pairs if pair.direction == direction]
        return own if runs_natively(target) else own[:: math.ceil(len(own) / _MOST_EVALUATED)]


def choose_sample(
    checkpoint: Checkpoint,
    directions: Sequence[str],
    corpora: Locations,
    layout: Layout | None,
    progress: Progress,
) -> Sample:
    """The corpora's valid splits, and `default_sample` for the directions that they lack."""
    places = locations(corpora)
    samples = [_valid_split(place, directions, layout, progress) for place in places]
    covered = {pair.direction for sample in samples for pair in sample.pairs}
    for direction in (direction for direction in directions if direction not in covered):
        samples.append(own := default_sample(checkpoint, direction))
        if not own.pairs:
            raise EdwardError(
                f"there are no {direction} sentences to validate on, in {checkpoint.path} or "
                "among the packaged ones.\nGive a corpus that has some, or choose other "
                "`directions`."
            )
        if len(own.pairs) < FEW_SENTENCES:
            progress.note(
                f"{direction} is judged on only {len(own.pairs)} sentences of {own.name}. "
                "They show that a bundle works, but not how well."
            )
        elif places:
            progress.note(f"No corpus has {direction}; using {own.name} for it.")
    names = dict.fromkeys(sample.name for sample in samples)
    return Sample(" and ".join(names), [pair for sample in samples for pair in sample.pairs])


def default_sample(checkpoint: Checkpoint, direction: str) -> Sample:
    own = [pair for pair in checkpoint.sample if pair.direction == direction]
    if own:
        return Sample("the checkpoint's validation sample", own)
    return Sample("the packaged model-written text", sample_pairs(direction))


def unseen_sample(
    checkpoint: Checkpoint, directions: Sequence[str], sample: Sample | None, usage: Usage
) -> Sample:
    """What of `sample` did not choose a trimmed vocabulary; if that is little, other text too."""
    pairs: list[SamplePair] = []
    for direction in directions:
        given = [pair for pair in (sample.pairs if sample else ()) if pair.direction == direction]
        own: dict[SamplePair, None] = {}
        for more in (given, default_sample(checkpoint, direction).pairs, sample_pairs(direction)):
            if len(own) < FEW_SENTENCES:
                own |= dict.fromkeys(filterfalse(usage.has_seen, more))
        if sample and not own:
            raise EdwardError(
                f"each {direction} sentence to validate on also chose the pieces, so nothing shows "
                "what trimming loses.\nGive other text as `validate_on`."
            )
        pairs += own
    return Sample("text that did not choose the pieces", pairs)


def _valid_split(
    location: str | Path, directions: Sequence[str], layout: Layout | None, progress: Progress
) -> Sample:
    corpus = open_corpus(location, layout, directions, progress)
    pairs = [
        SamplePair(direction, *pair)
        for direction in shared_directions(corpus, directions)
        for pair in corpus.pairs("valid", direction)
        if pair[0].strip()
    ]
    if not pairs:
        raise EdwardError(f"{location} has no sentences to validate on.\nCheck its files.")
    return Sample(Path(location).resolve().name, pairs)
