"""Scoring one trained run under one trial, in fp32."""

from collections.abc import Sequence

import numpy as np

from edward.data.read.corpus import Corpus, SamplePair
from edward.evaluate import metrics
from edward.evaluate.routing import expert_use, overshoot
from edward.evaluate.tuning import perplexity, tuned
from edward.inference.dials import Dials
from edward.inference.reference import reference_translator
from edward.model.weights import count_parameters
from edward.store.checkpoint import Checkpoint
from edward_runtime.directions import languages_of
from study.design import Run, Split, Trial
from study.results import PARTS, Measurement

ROUTINGS, BEAM, SAMPLES = 8, 4, 8
_TUNING_PAIRS = 1200


def measure(
    checkpoint: Checkpoint, run: Run, trial: Trial, corpora: Sequence[Corpus], split: Split
) -> list[Measurement]:
    """One measurement for each direction. Whatever the split, `auto` is tuned on valid."""
    width, dials = trial.width, _dials(checkpoint, trial, corpora)
    parts = checkpoint.model, checkpoint.vocabulary, checkpoint.directions
    translator = reference_translator(*parts, width, dials, raw=True)
    beam = BEAM if trial.search == "beam" else 1
    samples = SAMPLES if trial.search == "consensus" else 1

    def measured(direction: str) -> Measurement:
        pairs = _pairs(corpora, split, direction)
        sources, references = [pair.source for pair in pairs], [pair.target for pair in pairs]
        outputs = translator.translate_batch(sources, direction, beam, samples=samples)
        active = expert_use(checkpoint, pairs, width, dials).active_experts
        shape = (checkpoint.model.config, len(checkpoint.directions), width)
        return Measurement(
            model=run.model,
            steps=run.settings["train.steps"],
            seed=run.seed,
            trial=trial,
            language=min(set(languages_of(direction)) - {"en"}),
            bleu=metrics.bleu(outputs, references, direction),
            parts=[
                metrics.bleu(outputs[part::PARTS], references[part::PARTS], direction)
                for part in range(PARTS)
            ],
            chrf=metrics.chrf(outputs, references),
            perplexity=perplexity(translator.search, checkpoint.directions, pairs),
            active_experts=active,
            active_parameters=count_parameters(*shape, active, trial.layers).active,
            overshoot=[*overshoot(checkpoint, pairs, width, dials).values()] if trial.cap else [],
            tuned=_tuned_values(trial, dials),
        )

    return [measured(direction) for direction in checkpoint.directions]


def _dials(checkpoint: Checkpoint, trial: Trial, corpora: Sequence[Corpus]) -> Dials:
    dials = Dials(
        decoder_layers=trial.layers,
        max_experts=trial.cap,
        alpha=trial.alpha,
        roe=None if trial.roe is None else ROUTINGS,
        roe_temperature=trial.roe,
        untrained_width=True,
    )
    each = _TUNING_PAIRS // len(checkpoint.directions)
    pairs = [pair for one in checkpoint.directions for pair in _pairs(corpora, "valid", one)[:each]]
    return tuned(checkpoint, trial.width, dials, pairs)


def _tuned_values(trial: Trial, dials: Dials) -> list[float]:
    if trial.roe == "auto":
        return np.ravel(dials.roster().temperature).tolist()
    return [dials.factor] if trial.alpha == "auto" else []


def _pairs(corpora: Sequence[Corpus], split: Split, direction: str) -> list[SamplePair]:
    giving = [corpus for corpus in corpora if corpus.gives(direction)]
    return [SamplePair(direction, *pair) for one in giving for pair in one.pairs(split, direction)]
