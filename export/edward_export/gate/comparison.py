"""Running a bundle beside its reference, on the same sentences."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from edward.data.read.corpus import SamplePair
from edward.inference.dials import AS_TRAINED, Dials
from edward.inference.reference import reference_search
from edward.progress import Progress
from edward.store.checkpoint import Checkpoint
from edward_export.bundle.packaging import dials_of
from edward_export.variant.trimming import trimmed_like
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.search.backend import Floats
from edward_runtime.search.search import Search, Sentences, length_batches, log_softmax
from edward_runtime.search.shortlist import UNLISTED
from edward_runtime.translator import load_search


@dataclass(frozen=True)
class Sentence:
    """One pair, as each of three models translates it when running free."""

    pair: SamplePair
    bundle: str
    reference: str
    uncut: str


@dataclass
class Comparison:
    executed_with: str
    sentences: list[Sentence] = field(default_factory=list)
    # One entry for each token of the reference's translations, which both models were fed.
    same_top1: list[bool] = field(default_factory=list)
    logit_error: list[float] = field(default_factory=list)
    kl: list[float] = field(default_factory=list)

    def add_tokens(self, expected_tv: Floats, actual_tv: Floats) -> None:
        self.same_top1 += (expected_tv.argmax(-1) == actual_tv.argmax(-1)).tolist()
        # A word that a shortlist misses counts above. The rest judges the graph, on what it scored.
        expected_tv = np.where(actual_tv == UNLISTED, actual_tv, expected_tv)
        with np.errstate(invalid="ignore", over="ignore"):
            log_p_tv, log_q_tv = log_softmax(expected_tv), log_softmax(actual_tv)
            self.kl += (np.exp(log_p_tv) * (log_p_tv - log_q_tv)).sum(-1).tolist()
        self.logit_error += np.abs(expected_tv - actual_tv).max(-1).tolist()


Expected = dict[tuple[object, ...], Sentences]
"""What one checkpoint has translated so far, so that the bundles of a matrix share the work."""


def compare(
    bundle: Bundle,
    checkpoint: Checkpoint,
    pairs: Sequence[SamplePair],
    known: Expected,
    progress: Progress,
) -> Comparison:
    """The bundle is loaded from its saved files, exactly as an app would load it."""
    width, widest = bundle.manifest.variant.width, checkpoint.model.config.widths[-1]
    exported = load_search(bundle)
    trimmed = trimmed_like(checkpoint, exported.vocabulary)
    dials = dials_of(bundle.manifest)
    reference = reference_search(trimmed.model, trimmed.vocabulary, width, dials)
    uncut = reference_search(checkpoint.model, checkpoint.vocabulary, widest)
    comparison = Comparison(exported.backend.name)

    def expect(
        search: Search, cut: tuple[int, Dials], sources: Sentences, direction: int
    ) -> Sentences:
        key = (cut, hash(search.vocabulary.serialized), direction, *map(tuple, sources))
        if key not in known:
            known[key] = search.run(sources, direction)
        return known[key]

    for in_bundle, direction in enumerate(bundle.manifest.directions):
        in_checkpoint = checkpoint.directions.index(direction)
        own = [pair for pair in pairs if pair.direction == direction]
        ids, uncut_ids = _sources(reference, own), _sources(uncut, own)
        for rows in length_batches(ids):
            progress.status("validating", len(comparison.sentences) / len(pairs))
            sources = [ids[row] for row in rows]
            expected = expect(reference, (width, dials), sources, in_checkpoint)
            best = expect(
                uncut, (widest, AS_TRAINED), [uncut_ids[row] for row in rows], in_checkpoint
            )
            texts = (
                _texts(exported, exported.run(sources, in_bundle)),
                _texts(reference, expected),
                _texts(uncut, best),
            )
            comparison.sentences += map(Sentence, (own[row] for row in rows), *texts)

            length_b = np.array([len(output) for output in expected])
            steps = zip(
                reference.force(sources, expected, in_checkpoint),
                exported.force(sources, expected, in_bundle),
                strict=True,
            )
            for position, (expected_bv, actual_bv) in enumerate(steps):
                live_b = position <= length_b
                comparison.add_tokens(expected_bv[live_b], actual_bv[live_b])
    return comparison


def _sources(search: Search, pairs: Sequence[SamplePair]) -> Sentences:
    """Both sides get the same ids, so an overlong sentence can be judged by its beginning."""
    return [search.vocabulary.encode(pair.source)[: search.longest_source] for pair in pairs]


def _texts(search: Search, outputs: Sentences) -> list[str]:
    return [search.vocabulary.decode(ids) for ids in outputs]
