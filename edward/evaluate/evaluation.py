"""`edward evaluate`, as a function."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from edward.data.prepare.overlap import TrainedPairs, read_trained_pairs
from edward.data.read.corpus import Corpus, Layout, SamplePair, open_corpus, shared_directions
from edward.data.read.languages import matching_directions, model_direction
from edward.evaluate import metrics
from edward.evaluate.comet import Comet
from edward.evaluate.results import Baseline, Evaluation, Scores, kept
from edward.evaluate.significance import FEW_SENTENCES, paired_bootstrap
from edward.evaluate.tuning import tuned, tuning_pairs
from edward.inference.dials import AS_TRAINED, Dials
from edward.inference.opened_model import OpenedModel, open_model, while_translating
from edward.lists import listed
from edward.progress import SILENT, Progress
from edward_runtime.errors import EdwardError
from edward_runtime.translator import Translator


def evaluate(
    model: str | Path | None,
    *corpora: str | Path,
    directions: Sequence[str] = (),
    layout: Layout | None = None,
    widths: Sequence[int] = (),
    beam: int = 1,
    limit: int | None = None,
    device: str = "auto",
    dials: Dials = AS_TRAINED,
    samples: int = 1,
    tune_on: str | Path | None = None,
    baseline: str | Path | None = None,
    comet: bool = False,
    progress: Progress = SILENT,
) -> list[Evaluation]:
    """Score a model on each corpus's test split, or all of one that has none, but never on a pair
    that its checkpoint records as trained on. By default in all directions, at all widths.

    A `baseline` runs with the same beam, at its widest, and with no dials or samples.
    """
    with while_translating():
        opened = open_model(model, None, device, progress)
        directions = [model_direction(one, opened.directions) for one in listed(directions)]
        wanted = list(dict.fromkeys(directions or opened.directions))
        by_width = {width: opened.in_effect(width, dials) for width in widths or opened.widths}
        valid = tuning_pairs(opened, dials, tune_on, layout, progress)
        scorer = Comet(device, progress) if comet else None
        rival = None if baseline is None else open_model(baseline, None, device, progress)
        records = [_record(opened, model, progress)]
        records += [_record(rival, baseline, progress)] if rival else []
        tests = [
            _test(corpus, direction, limit, records, scorer)
            for place in dict.fromkeys(corpora)
            for corpus in [open_corpus(place, layout, directions, progress)]
            for direction in shared_directions(corpus, wanted)
        ]
        for test in (test for test in tests if test.trained_on):
            progress.note(
                f"{test.corpus.name}, {test.direction}: scoring {len(test.pairs):,} pairs, and "
                f"leaving out {test.trained_on:,} that were trained on."
            )
        against = _baseline_system(rival, baseline, tests, beam) if rival else None
        if rival and any(len(test.pairs) < FEW_SENTENCES for test in tests):
            progress.note(f"With under {FEW_SENTENCES} sentences, p-values cannot be trusted.")
        _note_overlap(tests, valid, progress)
        systems = [
            _System(opened, width, tuned(opened, width, turned, valid, progress), beam, samples)
            for width, turned in by_width.items()
        ]
        results: list[Evaluation] = []
        for test in tests:
            theirs = None
            for system in systems:
                subject = f"{test.corpus.name}, {test.direction}, at width {system.width}"
                progress.status(f"Translating {subject}", len(results) / len(tests) / len(systems))
                theirs = theirs or (against.run(test) if against else None)
                results.append(_evaluation(test, system.run(test), theirs))
    return results


@dataclass(frozen=True)
class _Test:
    corpus: Corpus
    part: str
    pairs: list[SamplePair]
    trained_on: int
    overlap_known: bool
    comet: Comet | None

    @property
    def direction(self) -> str:
        return self.pairs[0].direction

    @property
    def references(self) -> list[str]:
        return [pair.target for pair in self.pairs]

    def score(self, outputs: list[str]) -> Scores:
        return Scores(
            bleu=metrics.bleu(outputs, self.references, self.direction),
            chrf=metrics.chrf(outputs, self.references),
            ter=metrics.ter(outputs, self.references, self.direction),
            comet=self.comet.score(self.pairs, outputs) if self.comet else None,
        )


@dataclass(frozen=True)
class _System:
    """A model with all that decides its translations."""

    opened: OpenedModel
    width: int
    dials: Dials
    beam: int
    samples: int = 1

    @cached_property
    def translator(self) -> Translator:
        return self.opened.translator(self.width, self.dials)

    def run(self, test: _Test) -> "_Run":
        outputs = self.translator.translate_batch(
            [pair.source for pair in test.pairs],
            model_direction(test.direction, self.opened.directions),
            self.beam,
            samples=self.samples,
            seed=self.dials.seed or 0,
        )
        return _Run(self, outputs, test.score(outputs))


@dataclass(frozen=True)
class _Run:
    system: _System
    outputs: list[str]
    scores: Scores


def _test(
    corpus: Corpus,
    direction: str,
    limit: int | None,
    records: Sequence[TrainedPairs],
    comet: Comet | None,
) -> _Test:
    has_splits = corpus.has("test") or corpus.has("valid")
    pairs, trained_on = list[SamplePair](), 0
    # Read to the end even under a limit, or a misaligned corpus would pass unnoticed.
    for pair in corpus.pairs("test" if has_splits else "train", direction):
        if any(pair in record.pairs for record in records):
            trained_on += 1
        elif limit is None or len(pairs) < limit:
            pairs.append(SamplePair(direction, *pair))
    if trained_on and not pairs:
        raise EdwardError(
            f"all {trained_on:,} {direction} pairs of {corpus.name} were trained on, so their "
            "scores would mean nothing.\nGive other pairs."
        )
    if not pairs:
        raise EdwardError(f"{corpus.name} has no sentences to score.\nCheck its files.")
    part = "test" if has_splits else "held-out" if trained_on else "whole"
    overlap_known = all(record.is_complete for record in records)
    return _Test(corpus, part, pairs, trained_on, overlap_known, comet)


def _record(opened: OpenedModel, name: str | Path | None, progress: Progress) -> TrainedPairs:
    checkpoint = opened.origin()
    record = read_trained_pairs(checkpoint.path) if checkpoint else TrainedPairs()
    if not record.is_complete:
        what = "its earlier training" if record.pairs.hashes else "what it was trained on"
        why = "" if checkpoint else ", and its checkpoint is not at hand"
        progress.note(
            f"{name or opened.provenance.name} has no record of {what}{why}, so the overlap with "
            "what is scored is unknown."
        )
    return record


def _note_overlap(tests: list[_Test], valid: Sequence[SamplePair], progress: Progress) -> None:
    """Without a test split, the pairs that are scored include the tenth that validates."""
    scored = [pair for test in tests for pair in test.pairs]
    if seen := sum(map(set(valid).__contains__, scored)):
        progress.note(
            f"auto is tuned on {seen:,} of the {len(scored):,} pairs that are scored, which "
            "flatters the scores. Give `tune_on` other sentences, or score a test split."
        )


def _baseline_system(
    opened: OpenedModel, baseline: str | Path | None, tests: list[_Test], beam: int
) -> _System:
    if missing := [
        t.direction for t in tests if not matching_directions(t.direction, opened.directions)
    ]:
        raise EdwardError(
            f"the baseline {baseline} translates {', '.join(opened.directions)}, not "
            f"{missing[0]}.\nChoose what both translate with `direction`."
        )
    return _System(opened, opened.widths[-1], AS_TRAINED, beam)


def _evaluation(test: _Test, run: _Run, theirs: _Run | None) -> Evaluation:
    system = run.system
    result = Evaluation(
        corpus=test.corpus.name,
        part=test.part,
        direction=test.direction,
        width=system.width,
        sentences=len(test.pairs),
        **vars(run.scores),
        signature=metrics.bleu_signature(test.direction),
        active_experts=None,
        least_expert_share=None,
        executed_with=system.translator.executed_with,
        dials=system.dials,
        training_pairs=system.opened.training_pairs.get(test.direction),
        trained_on=test.trained_on,
        overlap_known=test.overlap_known,
        baseline=_baseline(test, run, theirs) if theirs else None,
    )
    checkpoint = system.opened.checkpoint
    if not checkpoint:
        return result
    from edward.evaluate.routing import expert_use, overshoot  # Brings in torch.

    use = expert_use(checkpoint, test.pairs, system.width, system.dials)
    result = replace(result, active_experts=use.active_experts, least_expert_share=use.least_share)
    if not system.dials.changes_gates:
        return result
    uncapped = replace(system, dials=system.dials.uncapped).run(test).scores
    return replace(
        result,
        uncapped=uncapped,
        bleu_kept=kept(result.bleu, uncapped.bleu),
        chrf_kept=kept(result.chrf, uncapped.chrf),
        overshoot=overshoot(checkpoint, test.pairs, system.width, system.dials),
    )


def _baseline(test: _Test, ours: _Run, theirs: _Run) -> Baseline:
    return Baseline(
        **vars(theirs.scores),
        model=theirs.system.opened.provenance.name,
        width=theirs.system.width,
        p_values=paired_bootstrap(ours.outputs, theirs.outputs, test.references, test.direction),
    )
