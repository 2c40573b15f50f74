"""From a plan to a loop that is ready for its first update."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path

import torch
from msgspec.structs import replace

from edward.data.prepare.batches import BatchStream
from edward.data.prepare.lexicon import learn_lexicons
from edward.data.prepare.overlap import TrainedPairs, read_trained_pairs
from edward.data.prepare.tokenized import TrainingSet
from edward.data.prepare.training_data import TrainingText
from edward.data.prepare.vocabulary import learn_vocabulary
from edward.data.read.corpus import SamplePair
from edward.model.transformer import Transformer
from edward.model.weights import inherited_weights
from edward.progress import Progress
from edward.store.checkpoint import Description, load_checkpoint, read_lexicons
from edward.store.locations import STARTER, is_checkpoint
from edward.train.ancestry import descended
from edward.train.distillation import pairs_folder, save_pairs
from edward.train.extension import can_grow, extended_lexicon, extended_vocabulary, extended_weights
from edward.train.learner import Learner
from edward.train.loop import Loop
from edward.train.novelty import added_rates, extensions, piece_rates
from edward.train.plan import Plan, cannot_resume
from edward.train.rehearsal import Rehearsal, real_sentences
from edward.train.run_folder import RunFolder, RunState
from edward.train.strategies.eager import Strategy
from edward.train.strategies.lanes import Map
from edward.train.strategies.processes import Processes
from edward_runtime.errors import EdwardError
from edward_runtime.search.shortlist import Lexicon
from edward_runtime.text.vocabulary import Vocabulary


def prepare_loop(
    plan: Plan,
    out: Path,
    resumed: RunState | None,
    device: torch.device,
    strategy: type[Strategy],
    lanes: Map,
    processes: Processes,
    progress: Progress,
) -> Loop:
    config, parent = plan.config, plan.parent
    progress.status("Reading the corpus")
    # This also has the teachers translate, so the other processes find all in their cache.
    state = _first_state(plan, processes.once(plan.uncleaned.fingerprint), out, resumed)
    trained = read_trained_pairs(parent.path) if parent else TrainedPairs(is_complete=True)
    sample = _sample(plan, trained, progress)
    if not resumed:
        state.parent_sample = _parent_sample(plan, sample)
    reserved = [(pair.source, pair.target) for pair in (*sample, *state.parent_sample)]
    text = dataclasses.replace(plan.text, reserved=reserved)
    rehearsal = _rehearsal(plan, text, state, out)
    vocabulary = _vocabulary(plan, text, rehearsal, processes, progress)

    progress.status("Tokenising")
    max_length = config.model.max_length
    examples = text.tokenize(vocabulary, plan.directions, max_length, progress)
    stream = BatchStream(
        examples,
        vocabulary,
        config.augment,
        config.train.batch_tokens,
        max_length,
        config.train.seed,
        config.train.temperature,
    )

    lexicons, description = [], _description(plan, vocabulary, examples)
    if plan.generation:
        lexicons = processes.once(lambda: _lexicons(plan, text, vocabulary, progress))
        description = descended(description, plan.generation, plan.teachers)
        if plan.teachers:
            processes.once(lambda: save_pairs(text, pairs_folder(out)))
            saved = ", ".join(str(pairs_folder(out) / one) for one in text.directions)
            progress.note(f"Saved the pairs that it learns from in {saved}.")

    model = _first_model(plan, description, vocabulary, lexicons).to(device)
    if parent and plan.extends:
        state.extensions = extensions(parent.model, model)
    # Old pieces hurry only where a rehearsal guards them, and no new direction borrows them.
    if rehearsal and not state.extensions:
        rates = piece_rates(examples, vocabulary, config.train.novel_rate)
    else:
        rates = added_rates(state.extensions, config.train.novel_rate)
    learner = Learner(model, config.train, lanes, strategy, rehearsal, rates)
    trained = trained.adding(examples.hashed())
    folder = RunFolder(
        out, description, vocabulary, sample, lexicons, trained, bool(resumed), processes
    )
    loop = Loop(learner, stream, folder, state, progress, processes)
    if resumed:
        loop.restore()
    learner.strategy.launch()
    return loop


def _sample(plan: Plan, trained: TrainedPairs, progress: Progress) -> list[SamplePair]:
    """What this run and later exports validate on, also in the directions that it leaves aside."""
    own = plan.text.validation_sample(plan.config.train.valid_sentences, trained.pairs)
    covered = {pair.direction for pair in own}
    inherited = [p for p in plan.parent.sample if p.direction not in covered] if plan.parent else []
    for direction in (direction for direction in plan.text.directions if direction not in covered):
        fact = f"model was trained on all of the corpus's {direction} validation pairs before"
        if not any(pair.direction == direction for pair in inherited):
            raise EdwardError(f"the {fact}.\nGive the corpus a valid split of other pairs.")
        progress.note(f"The {fact}, so it is validated on its own sample.")
    return own + inherited


def _parent_sample(plan: Plan, sample: Sequence[SamplePair]) -> tuple[SamplePair, ...]:
    """What shows forgetting: the parent's own, in each direction that is validated on another."""
    if not plan.parent:
        return ()
    validated = {pair for pair in sample if pair.direction in plan.text.directions}
    kept: list[SamplePair] = []
    for direction in plan.parent.directions:
        pairs = [pair for pair in plan.parent.sample if pair.direction == direction]
        if validated.isdisjoint(pairs):
            kept += pairs[: plan.config.train.valid_sentences]
    return tuple(kept)


def _rehearsal(plan: Plan, text: TrainingText, state: RunState, out: Path) -> Rehearsal | None:
    if not (place := state.rehearsed_model):
        return None
    parent = plan.parent if plan.generation else None
    if not parent and is_checkpoint(STARTER if place == "starter" else Path(place)):
        parent = load_checkpoint(place)
    if not parent or parent.sha256 != state.init_sha256:
        raise EdwardError(
            f"{out} rehearses {place}, which has changed or moved from there.\n"
            "Name its new place with `init`, or go on without it: "
            "`settings={'train.rehearsal': 0}`."
        )
    texts = [place.open() for place in plan.rehearsed]
    # On the run's own sentences, the parent would contradict what an old direction is to learn.
    own = text if {*parent.directions}.isdisjoint(text.directions) else None
    scored = [(pair.source, pair.target) for pair in parent.sample]
    held_out = dataclasses.replace(text, reserved=[*text.reserved, *scored]).held_out(True)
    return Rehearsal(parent, real_sentences(parent, texts, own), held_out, plan.config.train)


def _vocabulary(
    plan: Plan,
    text: TrainingText,
    rehearsal: Rehearsal | None,
    processes: Processes,
    progress: Progress,
) -> Vocabulary:
    if not (parent := plan.parent):
        return _new_vocabulary(plan, processes, progress)
    if not plan.extends:
        return parent.vocabulary
    progress.status("Extending the vocabulary")
    writer = rehearsal or Rehearsal(
        parent, real_sentences(parent, (), text), text.held_out(True), plan.config.train
    )
    grown = processes.once(
        lambda: extended_vocabulary(parent, plan.directions, text, writer.text())
    )
    if added := len(grown) - len(parent.vocabulary) or len(grown.source) - len(
        parent.vocabulary.source
    ):
        progress.note(f"The vocabulary has {added:,} new pieces.")
    elif not can_grow(grown):
        progress.note(f"The vocabulary of {parent.name} is of a kind that takes no new pieces.")
    return grown


def _lexicons(
    plan: Plan, text: TrainingText, vocabulary: Vocabulary, progress: Progress
) -> list[Lexicon]:
    stored = read_lexicons(plan.parent.path) if plan.parent else {}
    earlier = {direction: extended_lexicon(own, vocabulary) for direction, own in stored.items()}
    return learn_lexicons(text, vocabulary, plan.directions, earlier, progress)


def _new_vocabulary(plan: Plan, processes: Processes, progress: Progress) -> Vocabulary:
    def learned(size: int, *sides: int) -> bytes:
        return processes.once(lambda: learn_vocabulary(plan.text.sentences(sides), size).serialized)

    progress.status("Learning the vocabulary")
    model = plan.config.model
    if not model.source_vocabulary_size:
        return Vocabulary(learned(model.vocabulary_size, 0, 1))
    source = learned(model.source_vocabulary_size, 0)
    return Vocabulary(learned(model.vocabulary_size, 1), source_serialized=source)


def _first_state(plan: Plan, fingerprint: str, out: Path, resumed: RunState | None) -> RunState:
    # Given weights compete with those that follow, unless they lack an exit that is asked for.
    competes = plan.parent and {*plan.config.model.depths} <= {*plan.parent.model.config.depths}
    state = RunState(
        config=plan.config,
        corpora=tuple(str(Path(corpus).resolve()) for corpus in plan.request.corpora),
        directions=tuple(plan.text.directions),
        fingerprint=fingerprint,
        init_sha256=plan.parent.sha256 if plan.parent else None,
        layout=plan.request.layout,
        teachers=tuple(map(_place, plan.request.teachers)),
        weights=tuple(plan.request.weights),
        rehearsed_model=_place(plan.rehearsed_model) if plan.rehearsed_model else None,
        rehearsed=tuple(place.resolved() for place in plan.rehearsed),
        validated_step=-1 if competes else 0,
    )
    if not resumed:
        return state
    if resumed.fingerprint != fingerprint:
        raise cannot_resume(
            out, f"the text of its corpus{' or teachers' if state.teachers else ''} has changed"
        )
    return replace(
        resumed,
        config=state.config,
        corpora=state.corpora,
        layout=state.layout,
        teachers=state.teachers,
        rehearsed_model=state.rehearsed_model,
        rehearsed=state.rehearsed,
    )


def _place(model: str | Path) -> str:
    """The starter is found by its name, wherever EDWARD is installed."""
    return "starter" if model == "starter" else str(Path(model).resolve())


def _description(plan: Plan, vocabulary: Vocabulary, examples: TrainingSet) -> Description:
    sources = 0 if vocabulary.is_shared else len(vocabulary.source)
    shape = replace(
        plan.config.model, vocabulary_size=len(vocabulary), source_vocabulary_size=sources
    )
    base = (
        plan.parent.description
        if plan.parent
        else Description(directions=plan.directions, model=shape)
    )
    pairs = dict(base.training_pairs)
    for index, size in examples.sizes.items():
        # Fine-tuning on a few pairs makes no direction low in resources, nor an unknown one known.
        direction = plan.directions[index]
        if direction in pairs or not (plan.parent and direction in plan.parent.directions):
            pairs[direction] = max(size, pairs.get(direction, 0))
    return replace(
        base,
        directions=plan.directions,
        model=shape,
        prefixes=vocabulary.prefixes,
        target_prefixes=vocabulary.target_prefixes,
        training_pairs=pairs,
    )


def _first_model(
    plan: Plan, description: Description, vocabulary: Vocabulary, lexicons: Sequence[Lexicon]
) -> Transformer:
    torch.manual_seed(plan.config.train.seed)
    model, parent = Transformer(description.model, len(description.directions)), plan.parent
    if parent:
        weights = inherited_weights(parent.model, model)
        if plan.extends:
            by_direction = dict(zip(plan.directions, lexicons, strict=True))
            weights = extended_weights(weights, parent, vocabulary, by_direction)
        model.load_state_dict(weights)
    return model
