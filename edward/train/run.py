"""`edward train`, as a function."""

import math
import secrets
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from msgspec.structs import replace

from edward.accelerators import choose_device
from edward.checkpoint import Description
from edward.data.batches import BatchStream
from edward.data.layout import Layout
from edward.data.vocabulary import learn_vocabulary
from edward.lists import listed
from edward.locations import RUNS, find_model, is_checkpoint, newest_run
from edward.memory import explain_out_of_memory
from edward.model.transformer import Transformer
from edward.model.upcycling import upcycled_weights
from edward.progress import SILENT, Progress
from edward.storage import check_replaceable, locked
from edward.train.config import TrainConfig
from edward.train.lanes import Map, parallel_lanes
from edward.train.learner import Learner
from edward.train.loop import Loop
from edward.train.plan import Plan, Request, cannot_resume, plan_new, plan_resumed
from edward.train.run_folder import RunFolder, RunState, Score, own_files, read_state
from edward.train.settings import file_settings
from edward_runtime.errors import EdwardError

_LESS_MEMORY = (
    "Lower train.batch_tokens, as in --set train.batch_tokens=1024, and raise train.accumulate "
    "to keep the size of an update; on a CPU, also lower OMP_NUM_THREADS. A run that has saved "
    "goes on from its weights with --init."
)


@dataclass(frozen=True)
class TrainResult:
    checkpoint: Path
    steps: int
    tokens_per_second: float
    """Target tokens, over the time spent on updates."""
    active_experts: float
    best_step: int
    """The step whose weights the checkpoint keeps, and which `valid` scores."""
    valid: tuple[Score, ...]


def train(
    *corpora: str | Path,
    directions: Sequence[str] = (),
    layout: Layout | None = None,
    preset: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    init: str | Path | None = None,
    teachers: Sequence[str | Path] = (),
    steps: int | None = None,
    minutes: float | None = None,
    device: str = "auto",
    seed: int | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> TrainResult:
    """Train an elastic model into the checkpoint `out`. With no corpus, fine-tune the starter."""
    overrides = (file_settings(Path(config)) if config else {}) | dict(settings or {})
    flags = {"train.steps": steps, "train.seed": seed}
    overrides |= {key: value for key, value in flags.items() if value is not None}
    teachers = [teachers] if isinstance(teachers, str | Path) else teachers
    request = Request(
        corpora, listed(directions), preset, overrides, init, layout, teachers, device
    )
    where = choose_device(device)
    folder = Path(out) if out else _default_folder(resume)

    with locked(folder), explain_out_of_memory(_LESS_MEMORY):
        state = _state_to_resume(folder, resume, overwrite, progress)
        if state:
            plan = plan_resumed(request, folder, state, progress)
        elif resume and not corpora:
            raise EdwardError(f"{folder} has no run to resume.\nCheck the path after --out.")
        else:
            plan = plan_new(request, folder, progress)
        budget = _budget(plan.config.train, steps, minutes)
        if state and state.step >= budget[0]:
            progress.note("It has no steps left: extend it with --steps or --minutes.")
        with parallel_lanes(plan.config.train.accumulate, where) as lanes:
            loop = _prepare(plan, folder, state, where, lanes, progress)
            progress.note(f"Training {', '.join(plan.text.directions)} on {where} into {folder}.")
            kept = loop.run(*budget)
    state = loop.state
    speed, active = state.tokens / state.seconds, loop.recent_means()[2]
    return TrainResult(folder, state.step, speed, active, kept.step, kept.scores)


def _default_folder(resume: bool) -> Path:
    if resume:
        if newest := newest_run():
            return newest
        raise EdwardError(f"there is no run under ./{RUNS} to resume.\nName one with --out.")
    # Runs that are started together need different names before either has a folder.
    return RUNS / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def _state_to_resume(
    folder: Path, resume: bool, overwrite: bool, progress: Progress
) -> RunState | None:
    if resume and overwrite:
        raise EdwardError("--resume and --overwrite contradict each other.\nChoose one.")
    if resume and is_checkpoint(folder):
        state = read_state(folder)
        progress.note(f"Resuming {folder} from step {state.step:,}.")
        return state
    if own_files(folder) and not overwrite:
        raise EdwardError(
            f"{folder} already holds a checkpoint.\n"
            "Go on with --resume, replace it with --overwrite, or choose another --out."
        )
    check_replaceable(folder, "checkpoint", own_files)
    if resume:
        progress.note(f"{folder} has nothing to resume yet.")
    return None


def _budget(config: TrainConfig, steps: int | None, minutes: float | None) -> tuple[float, float]:
    """The last step and the seconds to spend. A time limit alone lifts the config's steps."""
    if minutes is not None and not 0 < minutes < math.inf:
        raise EdwardError(f"cannot train for {minutes} minutes.\nGive a number above zero.")
    last = math.inf if minutes and not steps else config.steps
    cooled = config.cooldown_start + config.cooldown_steps if config.cooldown_steps else math.inf
    if steps and steps > cooled:
        raise EdwardError(
            f"the learning rate has cooled to zero at step {cooled:,}, before step {steps:,}.\n"
            "Move train.cooldown_start, or train on from these weights with --init."
        )
    return min(last, cooled), minutes * 60 if minutes else math.inf


def _prepare(
    plan: Plan,
    out: Path,
    resumed: RunState | None,
    device: torch.device,
    lanes: Map,
    progress: Progress,
) -> Loop:
    config, text, parent = plan.config, plan.text, plan.parent
    progress.status("Reading the corpus")
    state = RunState(
        config=config,
        corpora=tuple(str(Path(corpus).resolve()) for corpus in plan.request.corpora),
        directions=tuple(text.directions),
        fingerprint=text.fingerprint(),
        init_sha256=parent.sha256 if parent else None,
        layout=plan.request.layout,
        teachers=tuple(str(find_model(model).resolve()) for model in plan.request.teachers),
    )
    if resumed:
        if resumed.fingerprint != state.fingerprint:
            raise cannot_resume(
                out, f"the text of its corpus{' or teachers' if state.teachers else ''} has changed"
            )
        state = replace(
            resumed,
            config=config,
            corpora=state.corpora,
            layout=state.layout,
            teachers=state.teachers,
        )
    sample = text.validation_sample(config.train.valid_sentences)

    if parent:
        vocabulary, description = parent.vocabulary, parent.description
        # An export validates every direction, also those that this run leaves aside.
        sample += [pair for pair in parent.sample if pair.direction not in state.directions]
    else:
        progress.status("Learning the vocabulary")
        vocabulary = learn_vocabulary(text.sentences(), config.model.vocabulary_size)
        description = Description(directions=state.directions, model=config.model)
    shape = replace(config.model, vocabulary_size=len(vocabulary))
    credits = [*description.credits, *(line for t in plan.teachers for line in t.credits())]
    description = replace(description, model=shape, credits=tuple(dict.fromkeys(credits)))

    progress.status("Tokenising")
    examples = text.tokenize(vocabulary, description.directions, shape.max_length, progress)
    stream = BatchStream(
        examples,
        vocabulary,
        config.augment,
        config.train.batch_tokens,
        shape.max_length,
        config.train.seed,
    )

    torch.manual_seed(config.train.seed)
    model = Transformer(shape, len(description.directions))
    if parent and shape.experts != parent.model.config.experts:
        model.load_state_dict(upcycled_weights(parent.model, model))
    elif parent:
        model.load_state_dict(parent.model.state_dict())
    folder = RunFolder(out, description, vocabulary, sample, exists=resumed is not None)
    loop = Loop(Learner(model.to(device), config.train, lanes), stream, folder, state, progress)
    if resumed:
        loop.restore()
    return loop
