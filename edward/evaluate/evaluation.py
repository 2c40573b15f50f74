"""`edward evaluate`, as a function."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from edward.data.prepare.overlap import TrainedPairs, read_trained_pairs
from edward.data.read.corpus import Corpus, Layout, SamplePair, open_corpus, shared_directions
from edward.data.read.files import File
from edward.data.read.languages import matching_directions, model_direction, spell_direction
from edward.evaluate import metrics
from edward.evaluate.comet import Comet
from edward.evaluate.results import Baseline, Evaluation, Scores, kept
from edward.evaluate.scored_text import ScoredText, scored_text
from edward.evaluate.sentences import Rival, Sentence, most_different, scored_lines, worst
from edward.evaluate.significance import FEW_SENTENCES, paired_bootstrap
from edward.evaluate.systems import ModelSystem, System, TranslatedFile, is_translations
from edward.evaluate.thresholds import NO_THRESHOLDS, Thresholds
from edward.evaluate.tuning import tuned, tuning_pairs
from edward.glossary import read_glossary
from edward.inference.dials import AS_TRAINED, Dials
from edward.inference.opened_model import OpenedModel, open_model, while_translating
from edward.lists import listed, refuse_empty_names
from edward.progress import SILENT, Progress
from edward.store.atomic import open_output
from edward.store.json_lines import SUFFIXES, check_json_lines
from edward.store.locations import refuse_writing_into
from edward_runtime.errors import EdwardError
from edward_runtime.text.glossary import Glossary

_Opened = OpenedModel | TranslatedFile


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
    glossary: str | Path | None = None,
    thresholds: Thresholds = NO_THRESHOLDS,
    output: str | Path | None = None,
    comet: bool = False,
    progress: Progress = SILENT,
) -> list[Evaluation]:
    """Score a model on each corpus's test split, or all of one that has none, but never on a pair
    that its checkpoint records as trained on. By default in all directions, at all widths.

    A `baseline` runs with the same beam, at its widest, and with no dials, samples or glossary.
    Either may also be a file of translations. `output` gets each sentence with its scores.
    """
    refuse_empty_names(glossary, output)
    if thresholds.max_drop is not None and baseline is None:
        raise EdwardError("`max_drop` is the loss against another system.\nGive a `baseline`.")
    encoding = layout.encoding if layout else None
    with while_translating():
        opened = _open(model, encoding, device, progress)
        if isinstance(opened, OpenedModel):
            by_width = {width: opened.in_effect(width, dials) for width in widths or opened.widths}
            valid = tuning_pairs(opened, dials, tune_on, layout, progress)
        elif widths or dials != AS_TRAINED or samples > 1 or tune_on is not None:
            raise EdwardError(f"{model} is translated already.\nLeave out `widths` and the dials.")
        scorer = Comet(device, progress) if comet else None
        rival = None if baseline is None else _open(baseline, encoding, device, progress)
        records = [_record(opened, model, progress)]
        records += [_record(rival, baseline, progress)] if rival else []
        tests = [
            scored_text(corpus, direction, limit, records, progress)
            for corpus, direction in _subjects(opened, rival, corpora, directions, layout, progress)
        ]
        if output is not None:
            read = [f.path for t in tests for part in t.corpus.splits.values() for f in part.files]
            read += [Path(given) for given in (model, baseline, glossary, tune_on) if given]
            check_json_lines(Path(output), "output", read, SUFFIXES)
            for given, one in ((model, opened), (baseline, rival)):
                if isinstance(one, OpenedModel):
                    refuse_writing_into(given, output)
        glossaries = _glossaries(glossary, tests, encoding, progress)
        against = _baseline_system(rival, baseline, tests, beam) if rival else None
        if rival and any(len(test.pairs) < FEW_SENTENCES for test in tests):
            progress.note(f"With under {FEW_SENTENCES} sentences, p-values cannot be trusted.")
        systems: list[System] = [opened] if isinstance(opened, TranslatedFile) else []
        if isinstance(opened, OpenedModel):
            _note_overlap(tests, valid, progress)
            for width, asked in by_width.items():
                turned = tuned(opened, width, asked, valid, progress)
                systems.append(ModelSystem(opened, width, turned, beam, samples, glossaries))

        results: list[Evaluation] = []
        with nullcontext() if output is None else open_output(Path(output)) as file:
            for run, theirs in _runs(systems, against, tests, scorer, progress):
                sentences = _sentences(run, theirs)
                result = _evaluation(run, theirs, sentences, glossaries.get(run.test.direction))
                results.append(replace(result, failures=tuple(thresholds.missed_by(result))))
                if file:
                    subject = result.corpus, result.direction, result.model, result.width
                    file.writelines(scored_lines(sentences, *subject))
    return results


@dataclass(frozen=True)
class _Run:
    system: System
    test: ScoredText
    outputs: list[str]
    scores: Scores
    comet: Comet | None


def _run(system: System, test: ScoredText, comet: Comet | None) -> _Run:
    outputs, references = system.translate(test), test.references
    scores = Scores(
        bleu=metrics.bleu(outputs, references, test.direction),
        chrf=metrics.chrf(outputs, references),
        ter=metrics.ter(outputs, references, test.direction),
        comet=comet.score(test.pairs, outputs) if comet else None,
    )
    return _Run(system, test, outputs, scores, comet)


def _runs(
    systems: Sequence[System],
    against: System | None,
    tests: Sequence[ScoredText],
    comet: Comet | None,
    progress: Progress,
) -> Iterator[tuple[_Run, _Run | None]]:
    for done, test in enumerate(tests):
        theirs = None
        for also, system in enumerate(systems):
            subject = f"{test.corpus.name}, {test.direction}"
            doing = f"Translating {subject}, at width {system.width}" if system.width else "Scoring"
            progress.status(doing, (done + also / len(systems)) / len(tests))
            theirs = theirs or (_run(against, test, comet) if against else None)
            yield _run(system, test, comet), theirs


def _open(
    given: str | Path | None, encoding: str | None, device: str, progress: Progress
) -> _Opened:
    if given and is_translations(given):
        return TranslatedFile(File(Path(given), encoding=encoding))
    return open_model(given, None, device, progress)


def _subjects(
    opened: _Opened,
    rival: _Opened | None,
    places: Sequence[str | Path],
    directions: Sequence[str],
    layout: Layout | None,
    progress: Progress,
) -> list[tuple[Corpus, str]]:
    """Each corpus with each direction to score it in."""
    known = opened.directions if isinstance(opened, OpenedModel) else ()
    asked = [model_direction(d, known) if known else spell_direction(d) for d in listed(directions)]
    subjects = [
        (corpus, direction)
        for place in dict.fromkeys(places)
        for corpus in [open_corpus(place, layout, asked, progress)]
        for direction in shared_directions(
            corpus, [*dict.fromkeys(asked or known or corpus.directions)]
        )
    ]
    for file in (one for one in (opened, rival) if isinstance(one, TranslatedFile)):
        served = file.serves([direction for _, direction in subjects])
        subjects = [subject for subject in subjects if asked or subject[1] in served]
        if len(subjects) > 1 and not file.is_scored:
            raise EdwardError(
                f"{file.file} can translate only one corpus, in one direction.\n"
                f"Name one of each, as in `direction={subjects[0][1]!r}`."
            )
    return subjects


def _glossaries(
    path: str | Path | None, tests: Sequence[ScoredText], encoding: str | None, progress: Progress
) -> Mapping[str, Glossary]:
    directions = dict.fromkeys(test.direction for test in tests)
    if path is None:
        return {}
    try:
        return {
            d: read_glossary(path, d, progress, encoding, len(directions) > 1) for d in directions
        }
    except EdwardError as error:
        if len(directions) == 1 or not Path(path).is_file():
            raise
        raise EdwardError(
            f"{error} If it is meant for one of {', '.join(directions)}, name that `direction`."
        ) from error


def _record(opened: _Opened, name: str | Path | None, progress: Progress) -> TrainedPairs:
    if isinstance(opened, TranslatedFile):
        return TrainedPairs()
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


def _note_overlap(tests: list[ScoredText], valid: Sequence[SamplePair], progress: Progress) -> None:
    """Without a test split, the pairs that are scored include the tenth that validates."""
    scored = [pair for test in tests for pair in test.pairs]
    if seen := sum(map(set(valid).__contains__, scored)):
        progress.note(
            f"auto is tuned on {seen:,} of the {len(scored):,} pairs that are scored, which "
            "flatters the scores. Give `tune_on` other sentences, or score a test split."
        )


def _baseline_system(
    opened: _Opened, baseline: str | Path | None, tests: list[ScoredText], beam: int
) -> System:
    if isinstance(opened, TranslatedFile):
        return opened
    if missing := [
        t.direction for t in tests if not matching_directions(t.direction, opened.directions)
    ]:
        raise EdwardError(
            f"the baseline {baseline} translates {', '.join(opened.directions)}, not "
            f"{missing[0]}.\nChoose what both translate with `direction`."
        )
    return ModelSystem(opened, opened.widths[-1], AS_TRAINED, beam)


def _sentences(run: _Run, theirs: _Run | None) -> list[Sentence]:
    chrfs = metrics.sentence_chrfs(run.outputs, run.test.references)
    sentences = [
        Sentence(source=pair.source, reference=pair.target, translation=output, chrf=chrf)
        for pair, output, chrf in zip(run.test.pairs, run.outputs, chrfs, strict=True)
    ]
    if not theirs:
        return sentences
    return [
        replace(ours, baseline=Rival(theirs.system.name, other.translation, other.chrf))
        for ours, other in zip(sentences, _sentences(theirs, None), strict=True)
    ]


def _evaluation(
    run: _Run, theirs: _Run | None, sentences: Sequence[Sentence], glossary: Glossary | None
) -> Evaluation:
    test = run.test
    result = Evaluation(
        corpus=test.corpus.name,
        part=test.part,
        direction=test.direction,
        model=run.system.name,
        width=run.system.width,
        sentences=len(test.pairs),
        **vars(run.scores),
        signature=metrics.bleu_signature(test.direction),
        active_experts=None,
        least_expert_share=None,
        trained_on=test.trained_on,
        overlap_known=test.overlap_known,
        baseline=_baseline(run, theirs) if theirs else None,
        worst=worst(sentences),
        most_different=most_different(sentences),
    )
    if glossary:
        right, terms = metrics.terms_kept(run.outputs, [s.source for s in sentences], glossary)
        result = replace(result, terms=terms, terms_kept=kept(right, terms))
    return _with_model(result, run.system, run) if isinstance(run.system, ModelSystem) else result


def _with_model(result: Evaluation, system: ModelSystem, run: _Run) -> Evaluation:
    """What only a model can tell, and of its experts only a checkpoint."""
    test = run.test
    result = replace(
        result,
        executed_with=system.translator.executed_with,
        dials=system.dials,
        training_pairs=system.opened.training_pairs.get(test.direction),
    )
    checkpoint = system.opened.checkpoint
    if not checkpoint:
        return result
    from edward.evaluate.routing import expert_use, overshoot  # Brings in torch.

    use = expert_use(checkpoint, test.pairs, system.width, system.dials)
    result = replace(result, active_experts=use.active_experts, least_expert_share=use.least_share)
    if not system.dials.changes_gates:
        return result
    uncapped = _run(replace(system, dials=system.dials.uncapped), test, run.comet).scores
    return replace(
        result,
        uncapped=uncapped,
        bleu_kept=kept(result.bleu, uncapped.bleu),
        chrf_kept=kept(result.chrf, uncapped.chrf),
        overshoot=overshoot(checkpoint, test.pairs, system.width, system.dials),
    )


def _baseline(ours: _Run, theirs: _Run) -> Baseline:
    test = ours.test
    return Baseline(
        **vars(theirs.scores),
        model=theirs.system.name,
        width=theirs.system.width,
        p_values=paired_bootstrap(ours.outputs, theirs.outputs, test.references, test.direction),
    )
