"""Tuning the dials that are set to "auto", by perplexity on validation data and on no other."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path
from statistics import fmean
from typing import TYPE_CHECKING

import numpy as np

from edward.data.read.corpus import Corpus, Layout, SamplePair, open_corpus, shared_directions
from edward.inference.dials import Dials
from edward.inference.opened_model import OpenedCheckpoint, OpenedModel
from edward.progress import SILENT, Progress
from edward_runtime.errors import EdwardError
from edward_runtime.search.backend import pad
from edward_runtime.search.choosing import log_softmax
from edward_runtime.search.search import Search, Sentences, length_batches
from edward_runtime.search.shortlist import UNLISTED

if TYPE_CHECKING:
    from edward.store.checkpoint import Checkpoint

# Each grid opens with the value that changes nothing, which so wins a tie.
_ALPHAS = (1.0, *(round(0.5 + 0.05 * step, 2) for step in range(15) if step != 10))
_TEMPERATURES = (0.0, 0.05, 0.1, 0.25, 0.5)
_MOST_PAIRS = 500


def resolve_dials(
    model: "Checkpoint | OpenedModel",
    width: int,
    dials: Dials,
    tune_on: str | Path | None = None,
    progress: Progress = SILENT,
    layout: Layout | None = None,
) -> Dials:
    """The dials in effect, checked against the model and with each "auto" tuned."""
    opened = _opened(model)
    dials = opened.in_effect(width, dials)
    return tuned(
        opened, width, dials, tuning_pairs(opened, dials, tune_on, layout, progress), progress
    )


def tuning_pairs(
    opened: OpenedModel,
    dials: Dials,
    tune_on: str | Path | None,
    layout: Layout | None,
    progress: Progress,
) -> Sequence[SamplePair]:
    """Say which dials will do nothing, and give the pairs that "auto" is to be tuned on."""
    if opened.checkpoint and (idle := dials.idle(opened.checkpoint.model.config)):
        progress.note(idle)
    if tune_on is None:
        return _sample(opened) if dials.has_auto else ()
    if not dials.has_auto:
        raise EdwardError(
            "`tune_on` has nothing to tune.\n"
            "Leave it out, or add `alpha='auto'` or `roe_temperature='auto'`."
        )
    corpus = open_corpus(tune_on, layout, opened.directions, progress)
    return _valid_pairs(corpus, opened.directions)


def tuned(
    model: "Checkpoint | OpenedModel",
    width: int,
    dials: Dials,
    pairs: Sequence[SamplePair] | None = None,
    progress: Progress = SILENT,
) -> Dials:
    """`dials` with no "auto" left. By default, `pairs` are the checkpoint's validation sample."""
    if not dials.has_auto:
        return dials
    opened = _opened(model)
    valid = _sample(opened) if pairs is None else pairs

    @cache
    def cost(candidate: Dials) -> float:
        return perplexity(opened.search(width, candidate), opened.directions, valid)

    if dials.alpha == "auto":
        clean = replace(dials, roe=1, roe_temperature=None)
        grid = [replace(clean, alpha=alpha) for alpha in _ALPHAS]
        best = _best(grid, cost, f"Tuning alpha at width {width}", progress)
        dials = replace(dials, alpha=best.alpha)
        progress.note(_found(f"`alpha={best.alpha}`", width, cost(best), cost(grid[0])))
    if dials.roe_temperature == "auto":
        layers = dials.decoder_layers or opened.decoder_layers
        quiet = dials = replace(dials, roe_temperature=(0.0,) * layers)
        for layer in range(layers):  # One at a time: all combinations would be too many.
            kept = dials.roster().temperatures(layers)
            choices = ((*kept[:layer], one, *kept[layer + 1 :]) for one in _TEMPERATURES)
            grid = [replace(dials, roe_temperature=choice) for choice in choices]
            dials = _best(grid, cost, f"Tuning the roster in layer {layer + 1}/{layers}", progress)
        spelt = ",".join(f"{one:g}" for one in dials.roster().temperatures(layers))
        progress.note(_found(f"`roe_temperature=[{spelt}]`", width, cost(dials), cost(quiet)))
    return dials


def perplexity(search: Search, directions: Sequence[str], pairs: Sequence[SamplePair]) -> float:
    """For each target token, the end token too. An overlong side counts by its beginning.

    A token that a shortlist leaves out does not count: no dial could make it likelier.
    """
    vocabulary, surprises = search.vocabulary, list[float]()
    for index, direction in enumerate(directions):
        own = [pair for pair in pairs if pair.direction == direction]
        sources = [vocabulary.encode(pair.source)[: search.longest_source] for pair in own]
        targets = [vocabulary.target.encode(pair.target)[: search.longest_target] for pair in own]
        longer = [max(sides, key=len) for sides in zip(sources, targets, strict=True)]
        for rows in length_batches(longer, beam=2):  # Room for a roster's logits.
            given, wanted = ([side[row] for row in rows] for side in (sources, targets))
            surprises += _surprises(search, given, wanted, index)
    return math.exp(min(fmean(surprises), 700))  # More would overflow.


def _surprises(
    search: Search, sources: Sentences, targets: Sentences, direction: int
) -> Iterator[float]:
    """In nats. `Search.force` would keep finished rows in the batch, at a cost."""
    vocabulary = search.vocabulary
    framed = [vocabulary.frame(source, direction) for source in sources]
    decoding = search.backend.encode(*pad(framed, vocabulary.pad), direction)
    opening = vocabulary.opening(direction)
    ids_bt, length_b = pad([[*opening, *ids, vocabulary.end] for ids in targets], 0)
    for at in range(1, ids_bt.shape[1]):
        if at >= length_b.min():
            [going] = np.nonzero(at < length_b)
            decoding.select(going)
            ids_bt, length_b = ids_bt[going], length_b[going]
        log_probability_bv = log_softmax(decoding.step(ids_bt[:, at - 1].copy()))
        surprise_b1 = -np.take_along_axis(log_probability_bv, ids_bt[:, at, None], 1)
        if at >= len(opening):
            yield from surprise_b1[~(surprise_b1 > -UNLISTED / 2)].tolist()


def _opened(model: "Checkpoint | OpenedModel") -> OpenedModel:
    return model if isinstance(model, OpenedModel) else OpenedCheckpoint(model)


def _best(
    grid: Sequence[Dials], cost: Callable[[Dials], float], task: str, progress: Progress
) -> Dials:
    def measured(index: int) -> float:
        progress.status(task, index / len(grid))
        return cost(grid[index])

    return grid[min(range(len(grid)), key=measured)]


def _found(dial: str, width: int, best: float, without: float) -> str:
    return f"At width {width}, {dial}: validation perplexity {best:.3f}, against {without:.3f}."


def _sample(opened: OpenedModel) -> Sequence[SamplePair]:
    sample = opened.checkpoint.sample if opened.checkpoint else ()
    if not sample:
        raise EdwardError(
            "auto is tuned on validation sentences, and this model carries none.\n"
            "Name a corpus with `tune_on`, or give a number."
        )
    return sample[:: -(-len(sample) // _MOST_PAIRS)]


def _valid_pairs(corpus: Corpus, directions: Sequence[str]) -> list[SamplePair]:
    corpus.refuse_test_set()
    shared, pairs = shared_directions(corpus, directions), []
    for direction in shared:
        read = corpus.pairs if corpus.named_as else corpus.training_pairs
        stream = read("valid", direction)
        pairs += [SamplePair(direction, *p) for p in islice(stream, -(-_MOST_PAIRS // len(shared)))]
        for _ in stream:  # To the end, or a misaligned corpus would pass unnoticed.
            pass
    if not pairs:
        raise EdwardError(f"{corpus.name} has no validation sentences.\nCheck its files.")
    return pairs
