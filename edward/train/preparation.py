"""From a plan to a loop that is ready for its first update."""

import dataclasses
from functools import partial
from pathlib import Path

import torch
from msgspec.structs import replace

from edward.data.prepare.batches import BatchStream
from edward.data.prepare.lexicon import learn_lexicons
from edward.data.prepare.overlap import TrainedPairs, read_trained_pairs
from edward.data.prepare.tokenized import TrainingSet
from edward.data.prepare.vocabulary import learn_vocabulary
from edward.data.read.corpus import SamplePair
from edward.model.transformer import Transformer
from edward.model.weights import inherited_weights
from edward.progress import Progress
from edward.store.checkpoint import Description, read_lexicons
from edward.store.locations import find_model
from edward.train.learner import Learner
from edward.train.loop import Loop
from edward.train.plan import Plan, cannot_resume
from edward.train.run_folder import RunFolder, RunState
from edward.train.strategies.eager import Strategy
from edward.train.strategies.lanes import Map
from edward.train.strategies.processes import Processes
from edward_runtime.errors import EdwardError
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
    config, text, parent = plan.config, plan.text, plan.parent
    progress.status("Reading the corpus")
    # This also has the teachers translate, so the other processes find all in their cache.
    state = _first_state(plan, processes.once(plan.uncleaned.fingerprint), out, resumed)
    trained = read_trained_pairs(parent.path) if parent else TrainedPairs(is_complete=True)
    sample = _sample(plan, trained, progress)
    text = dataclasses.replace(text, reserved=[(pair.source, pair.target) for pair in sample])
    vocabulary = parent.vocabulary if parent else _new_vocabulary(plan, processes, progress)

    progress.status("Tokenising")
    directions = parent.directions if parent else text.directions
    max_length = config.model.max_length
    examples = text.tokenize(vocabulary, directions, max_length, progress)
    stream = BatchStream(
        examples,
        vocabulary,
        config.augment,
        config.train.batch_tokens,
        max_length,
        config.train.seed,
        config.train.temperature,
    )

    lexicons = []
    if not resumed:
        earlier = read_lexicons(parent.path) if parent else None
        learn = partial(learn_lexicons, text, vocabulary, directions, earlier, progress)
        lexicons = processes.once(learn)

    description = _description(plan, vocabulary, examples)
    learner = Learner(_first_model(plan, description).to(device), config.train, lanes, strategy)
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
        teachers=tuple(str(find_model(model).resolve()) for model in plan.request.teachers),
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
    )


def _description(plan: Plan, vocabulary: Vocabulary, examples: TrainingSet) -> Description:
    sources = 0 if vocabulary.is_shared else len(vocabulary.source)
    shape = replace(
        plan.config.model, vocabulary_size=len(vocabulary), source_vocabulary_size=sources
    )
    fresh = Description(directions=tuple(plan.text.directions), model=shape)
    base = plan.parent.description if plan.parent else fresh
    credits = [*base.credits, *(line for teacher in plan.teachers for line in teacher.credits())]
    pairs = dict(base.training_pairs)
    for index, size in examples.sizes.items():
        # Fine-tuning on a few pairs makes no direction low in resources, nor an unknown one known.
        direction = base.directions[index]
        if not plan.parent or direction in pairs:
            pairs[direction] = max(size, pairs.get(direction, 0))
    return replace(base, model=shape, credits=tuple(dict.fromkeys(credits)), training_pairs=pairs)


def _first_model(plan: Plan, description: Description) -> Transformer:
    torch.manual_seed(plan.config.train.seed)
    model, parent = Transformer(description.model, len(description.directions)), plan.parent
    if parent:
        model.load_state_dict(inherited_weights(parent.model, model))
    return model
