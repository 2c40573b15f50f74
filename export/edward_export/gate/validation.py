"""`edward validate`, as a function."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from edward.data.read.corpus import Layout, SamplePair, open_corpus, shared_directions
from edward.progress import SILENT, Progress
from edward.store.checkpoint import Checkpoint, load_checkpoint
from edward.store.locations import RUNS, STARTER
from edward_export.gate.comparison import Expected, compare
from edward_export.gate.verdict import DEFAULT_GATES, Gate, Verdict, default_gate, judge
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.engines import runs_natively
from edward_runtime.errors import EdwardError

# For each direction, where the target's own runtime is missing and a slow stand-in must do.
_MOST_EVALUATED = 200


@dataclass(frozen=True)
class Sample:
    """The sentences that a gate runs."""

    name: str
    pairs: Sequence[SamplePair]


@dataclass(frozen=True)
class Validator:
    """Judges bundles of one checkpoint, whose own translations it makes only once."""

    checkpoint: Checkpoint
    sample: Sample
    gate: Gate = field(default_factory=Gate)
    _expected: Expected = field(default_factory=dict)

    def run(self, bundle: Bundle, progress: Progress = SILENT) -> Verdict:
        pairs = judged_pairs(self.sample, bundle.manifest.target)
        comparison = compare(bundle, self.checkpoint, pairs, self._expected, progress)
        return judge(comparison, default_gate(bundle.manifest), self.gate, self.sample.name)


def validate(
    bundle: str | Path,
    *,
    checkpoint: str | Path | None = None,
    corpus: str | Path | None = None,
    layout: Layout | None = None,
    gate: Gate | None = None,
    progress: Progress = SILENT,
) -> Verdict:
    """Run a saved bundle beside the checkpoint that it was cut from. The bundle is not changed."""
    opened = Bundle.open(bundle)
    if (precision := opened.manifest.precision) not in DEFAULT_GATES:
        raise EdwardError(
            f"this release has no gate for {bundle}'s precision, {precision!r}.\nUpgrade EDWARD."
        )
    origin = find_origin(opened, checkpoint)
    sample = choose_sample(origin, opened.manifest.directions, corpus, layout, progress)
    return Validator(origin, sample, gate or Gate()).run(opened, progress.about(str(bundle)))


def judged_pairs(sample: Sample, target: str) -> Sequence[SamplePair]:
    return sample.pairs if runs_natively(target) else _thinned(sample.pairs)


def _thinned(pairs: Sequence[SamplePair]) -> list[SamplePair]:
    kept = []
    for direction in dict.fromkeys(pair.direction for pair in pairs):
        own = [pair for pair in pairs if pair.direction == direction]
        kept += own[:: math.ceil(len(own) / _MOST_EVALUATED)]
    return kept


def choose_sample(
    checkpoint: Checkpoint,
    directions: Sequence[str],
    location: str | Path | None,
    layout: Layout | None,
    progress: Progress,
) -> Sample:
    """A corpus's valid split, and the checkpoint's sample for the directions that it lacks."""
    name, pairs = "the checkpoint's validation sample", []
    if location is not None:
        corpus = open_corpus(location, layout, directions, progress)
        name = Path(location).resolve().name
        pairs = [
            SamplePair(direction, *pair)
            for direction in shared_directions(corpus, directions)
            for pair in corpus.pairs("valid", direction)
            if pair[0].strip()
        ]
        if not pairs:
            raise EdwardError(f"{location} has no sentences to validate on.\nCheck its files.")
    covered = {pair.direction for pair in pairs}
    for direction in (direction for direction in directions if direction not in covered):
        own = [pair for pair in checkpoint.sample if pair.direction == direction]
        if not own:
            raise EdwardError(
                f"{checkpoint.path} has no {direction} sentences to validate on.\n"
                "Give a corpus that has some, or export other directions with `directions`."
            )
        if location is not None:
            progress.note(f"{location} has no {direction}; using the checkpoint's sample for it.")
        pairs += own
    return Sample(name, pairs)


def find_origin(bundle: Bundle, given: str | Path | None = None) -> Checkpoint:
    """The checkpoint that has the hash in the bundle's manifest."""
    origin = bundle.manifest.checkpoint
    if given is not None:
        checkpoint = load_checkpoint(given)
        if checkpoint.sha256 != origin.sha256:
            raise EdwardError(
                f"{bundle.path} was not exported from {given} as it is now: the hashes differ.\n"
                f"Give the checkpoint {origin.name!r} as it was then, or export again."
            )
        return checkpoint
    for place in (bundle.path.resolve() / (origin.location or ""), RUNS / origin.name, STARTER):
        with suppress(EdwardError):
            return find_origin(bundle, place)
    raise EdwardError(
        f"{bundle.path} was exported from the checkpoint {origin.name!r}, which has moved or been "
        "trained further.\nName it with `checkpoint`, or export again."
    )
