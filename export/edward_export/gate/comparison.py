"""Running a bundle beside its reference, on the same sentences."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from edward.data.read.corpus import SamplePair
from edward.inference.dials import AS_TRAINED, Dials
from edward.inference.reference import reference_search
from edward.progress import Progress
from edward.store.checkpoint import Checkpoint
from edward_export.bundle.packaging import dials_of
from edward_export.gate.expert_error import STACKS, expert_errors, with_louder_experts
from edward_export.variant.trimming import trimmed_like
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_search
from edward_runtime.search.backend import Floats
from edward_runtime.search.choosing import log_softmax
from edward_runtime.search.search import Search, Sentences, length_batches
from edward_runtime.search.shortlist import UNLISTED

_PROBED_TOKENS = 200

Translations = dict[tuple[object, ...], Sentences]
"""What one checkpoint has translated so far, so that its bundles share the work."""


@dataclass(frozen=True)
class Sentence:
    """One pair, as each of three models translates it when running free."""

    pair: SamplePair
    bundle: str
    reference: str
    uncut: str


@dataclass
class Comparison:
    """Of one direction."""

    executed_with: str
    sentences: list[Sentence] = field(default_factory=list)
    unseen: list[Sentence] = field(default_factory=list)
    """For a trimmed bundle, what its vocabulary alone does to text that did not choose it."""
    # One entry for each token of the reference's translations, which both models were fed.
    same_top1: list[bool] = field(default_factory=list)
    logit_error: list[float] = field(default_factory=list)
    kl: list[float] = field(default_factory=list)
    expert_error: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    """By stack, for the first tokens."""

    def add_tokens(self, expected_tv: Floats, actual_tv: Floats) -> None:
        self.same_top1 += (expected_tv.argmax(-1) == actual_tv.argmax(-1)).tolist()
        # A word that a shortlist misses counts above. The rest judges the graph, on what it scored.
        expected_tv = np.where(actual_tv == UNLISTED, actual_tv, expected_tv)
        with np.errstate(invalid="ignore", over="ignore"):
            # In single precision, its own rounding would be larger than a close graph's error.
            log_p_tv, log_q_tv = (log_softmax(x.astype(float)) for x in (expected_tv, actual_tv))
            self.kl += (np.exp(log_p_tv) * (log_p_tv - log_q_tv)).sum(-1).tolist()
        self.logit_error += np.abs(expected_tv - actual_tv).max(-1).tolist()


@dataclass(frozen=True)
class _Cut:
    """A model in PyTorch, at one width and with some dials."""

    checkpoint: Checkpoint
    width: int
    dials: Dials = AS_TRAINED

    def search(self, louder: str | None = None) -> Search:
        model = self.checkpoint.model
        model = with_louder_experts(model, louder) if louder else model
        return reference_search(model, self.checkpoint.vocabulary, self.width, self.dials)


class Comparer:
    """The bundle is loaded from its saved files, exactly as an app would load it."""

    def __init__(self, bundle: Bundle, checkpoint: Checkpoint, known: Translations) -> None:
        self._exported, self._known = load_search(bundle), known
        self._in_bundle = bundle.manifest.directions.index
        self._in_checkpoint = checkpoint.directions.index
        trimmed = trimmed_like(checkpoint, self._exported.vocabulary)
        self.is_trimmed = trimmed is not checkpoint
        width, dials = bundle.manifest.variant.width, dials_of(bundle.manifest)
        self._reference, self._whole = _Cut(trimmed, width, dials), _Cut(checkpoint, width, dials)
        self._uncut = _Cut(checkpoint, checkpoint.model.config.widths[-1])

    def compare(self, pairs: Sequence[SamplePair], probing: bool, progress: Progress) -> Comparison:
        """`pairs` are of one direction. With `probing`, the experts' error is measured too."""
        comparison, direction = Comparison(self._exported.backend.name), pairs[0].direction
        for batch in self._batches(pairs):
            progress.status(f"validating {direction}", len(comparison.sentences) / len(pairs))
            comparison.sentences += self._translate(batch)
            stacks = STACKS if probing and len(comparison.kl) < _PROBED_TOKENS else ()
            self._force(batch, stacks, comparison)
        return comparison

    def against_whole_vocabulary(self, pairs: Sequence[SamplePair]) -> list[Sentence]:
        """The reference takes the bundle's place, so that rounding is not charged twice."""
        cuts, sentences = (self._reference, self._whole, self._uncut), list[Sentence]()
        for batch in self._batches(pairs):
            sentences += map(Sentence, batch, *(self._texts(cut, batch) for cut in cuts))
        return sentences

    def _batches(self, pairs: Sequence[SamplePair]) -> list[list[SamplePair]]:
        batches = length_batches(_sources(self._uncut.search(), pairs))
        return [[pairs[row] for row in rows] for rows in batches]

    def _translate(self, pairs: Sequence[SamplePair]) -> list[Sentence]:
        exported = self._exported
        own = exported.run(_sources(exported, pairs), self._in_bundle(pairs[0].direction))
        others = (self._texts(cut, pairs) for cut in (self._reference, self._uncut))
        return list(map(Sentence, pairs, map(exported.vocabulary.decode, own), *others))

    def _texts(self, cut: _Cut, pairs: Sequence[SamplePair]) -> list[str]:
        return list(map(cut.checkpoint.vocabulary.decode, self._expected(cut, pairs)))

    def _expected(self, cut: _Cut, pairs: Sequence[SamplePair]) -> Sentences:
        search, vocabulary = cut.search(), cut.checkpoint.vocabulary
        key = (cut.width, cut.dials, vocabulary.serialized, vocabulary.source_serialized, *pairs)
        if key not in self._known:
            direction = self._in_checkpoint(pairs[0].direction)
            self._known[key] = search.run(_sources(search, pairs), direction)
        return self._known[key]

    def _force(self, pairs: Sequence[SamplePair], stacks: Sequence[str], into: Comparison) -> None:
        """Feed all models the reference's translations, and compare their logits at each token."""
        direction, sources = pairs[0].direction, _sources(self._exported, pairs)
        targets = self._expected(self._reference, pairs)
        length_b = np.array([len(target) for target in targets])
        references = (self._reference.search(louder) for louder in (None, *stacks))
        steps = zip(
            self._exported.force(sources, targets, self._in_bundle(direction)),
            *(each.force(sources, targets, self._in_checkpoint(direction)) for each in references),
            strict=True,
        )
        for position, step in enumerate(steps):
            actual_tv, expected_tv, *louder = (logit_bv[position <= length_b] for logit_bv in step)
            into.add_tokens(expected_tv, actual_tv)
            for stack, louder_tv in zip(stacks, louder, strict=True):
                into.expert_error[stack] += expert_errors(expected_tv, actual_tv, louder_tv)


def _sources(search: Search, pairs: Sequence[SamplePair]) -> Sentences:
    """Both sides get the same ids, so an overlong sentence can be judged by its beginning."""
    return [search.vocabulary.encode(pair.source)[: search.longest_source] for pair in pairs]
