"""`edward validate`, as a function, and the gate that an export runs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from edward.data.read.corpus import Layout
from edward.lists import Locations
from edward.progress import SILENT, Progress
from edward.store.checkpoint import Checkpoint
from edward.store.origin import find_origin
from edward_export.gate.comparison import Comparer, Translations
from edward_export.gate.limits import DEFAULT_GATES, Gate, default_gate
from edward_export.gate.sample import Sample, choose_sample
from edward_export.gate.verdict import Verdict, judge_each
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.errors import EdwardError

Retranslate = Callable[[str, Sequence[str]], Mapping[str, str]]
"""Given a direction and sentences, another runtime's raw translations of those that it took."""


@dataclass(frozen=True)
class Validator:
    """Judges bundles of one checkpoint, whose own translations it makes only once."""

    checkpoint: Checkpoint
    sample: Sample
    gate: Gate = field(default_factory=Gate)
    unseen: Sample | None = None
    """What a trimmed vocabulary is judged on: text that did not choose its pieces."""
    _translations: Translations = field(default_factory=dict)

    def run(
        self, bundle: Bundle, progress: Progress = SILENT, retranslate: Retranslate | None = None
    ) -> Verdict:
        manifest = bundle.manifest
        comparer = Comparer(bundle, self.checkpoint, self._translations)
        gate = self.gate.over(default_gate(manifest, comparer.is_trimmed))
        comparisons = {}
        for direction in manifest.directions:
            pairs = self.sample.of(direction, manifest.target)
            probing = gate.max_expert_error is not None
            comparisons[direction] = own = comparer.compare(pairs, probing, progress)
            if retranslate:
                texts = retranslate(direction, [pair.source for pair in pairs])
                own.sentences = [
                    replace(each, bundle=texts.get(each.pair.source, each.bundle))
                    for each in own.sentences
                ]
            if comparer.is_trimmed:
                unseen = (self.unseen or self.sample).of(direction, manifest.target)
                own.unseen = comparer.against_whole_vocabulary(unseen)
        return judge_each(comparisons, gate, self.sample.name)


def validate(
    bundle: str | Path,
    *,
    checkpoint: str | Path | None = None,
    corpus: Locations = None,
    layout: Layout | None = None,
    gate: Gate | None = None,
    retranslate: Retranslate | None = None,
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
    validator = Validator(origin, sample, gate or Gate())
    return validator.run(opened, progress.about(str(bundle)), retranslate)
