"""From a plan to a loop that is ready for its first update."""

from functools import partial
from pathlib import Path

import torch
from msgspec.structs import replace

from edward.data.prepare.batches import BatchStream
from edward.data.prepare.lexicon import learn_lexicons
from edward.data.prepare.tokenized import TrainingSet
from edward.data.prepare.vocabulary import learn_vocabulary
from edward.model.transformer import Transformer
from edward.model.weights import inherited_weights
from edward.progress import Progress
from edward.store.checkpoint import Description, read_lexicons
from edward.store.locations import find_model
from edward.train.engines.eager import Engine
from edward.train.engines.lanes import Map
from edward.train.engines.processes import Processes
from edward.train.learner import Learner
from edward.train.loop import Loop
from edward.train.plan import Plan, cannot_resume
from edward.train.run_folder import RunFolder, RunState
from edward_runtime.text.vocabulary import Vocabulary


def prepare_loop(
    plan: Plan,
    out: Path,
    resumed: RunState | None,
    device: torch.device,
    engine: type[Engine],
    lanes: Map,
    processes: Processes,
    progress: Progress,
) -> Loop:
    config, text, parent = plan.config, plan.text, plan.parent
    progress.status("Reading the corpus")
    # This also has the teachers translate, so the other processes find all in their cache.
    state = _first_state(plan, processes.once(text.fingerprint), out, resumed)
    sample = text.validation_sample(config.train.valid_sentences)
    if parent:
        vocabulary = parent.vocabulary
        # An export validates every direction, also those that this run leaves aside.
        sample += [pair for pair in parent.sample if pair.direction not in state.directions]
    else:
        progress.status("Learning the vocabulary")
        size = config.model.vocabulary_size
        learned = processes.once(lambda: learn_vocabulary(text.sentences(), size).serialized)
        vocabulary = Vocabulary(learned)

    progress.status("Tokenising")
    directions, max_length = (
        parent.directions if parent else text.directions,
        config.model.max_length,
    )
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
    learner = Learner(_first_model(plan, description).to(device), config.train, lanes, engine)
    folder = RunFolder(out, description, vocabulary, sample, lexicons, bool(resumed), processes)
    loop = Loop(learner, stream, folder, state, progress, processes)
    if resumed:
        loop.restore()
    learner.engine.launch()
    return loop


def _first_state(plan: Plan, fingerprint: str, out: Path, resumed: RunState | None) -> RunState:
    state = RunState(
        config=plan.config,
        corpora=tuple(str(Path(corpus).resolve()) for corpus in plan.request.corpora),
        directions=tuple(plan.text.directions),
        fingerprint=fingerprint,
        init_sha256=plan.parent.sha256 if plan.parent else None,
        layout=plan.request.layout,
        teachers=tuple(str(find_model(model).resolve()) for model in plan.request.teachers),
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
    shape = replace(plan.config.model, vocabulary_size=len(vocabulary))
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
