"""`edward train`, as a function."""

import math
import secrets
import time
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from edward.data.read.layout import Layout
from edward.inference.memory import explain_out_of_memory
from edward.lists import listed, locations
from edward.progress import SILENT, Progress
from edward.store.atomic import check_replaceable, locked
from edward.store.locations import RUNS, is_checkpoint, newest_run
from edward.train.distillation import pairs_folder
from edward.train.plan import Request, plan_new, plan_resumed
from edward.train.preparation import prepare_loop
from edward.train.run_folder import RunState, Score, Validation, own_files, read_state
from edward.train.settings.config import TrainConfig
from edward.train.settings.idle import idle_notes
from edward.train.settings.layers import file_settings
from edward.train.strategies import strategy_for, training_device
from edward.train.strategies.lanes import parallel_lanes
from edward.train.strategies.processes import joined
from edward_runtime.errors import EdwardError

_LESS_MEMORY = (
    "Lower train.batch_tokens, as in `settings={'train.batch_tokens': 1024}`, and raise "
    "train.accumulate to keep the size of an update; on a CPU, also lower OMP_NUM_THREADS. "
    "A run that has saved goes on from its weights with `init`."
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
    retained: tuple[Score, ...] = ()
    """The same weights on the sample of the checkpoint that was fine-tuned."""
    before: Validation | None = None
    """Both, at step 0."""


def train(
    *corpora: str | Path,
    directions: Sequence[str] = (),
    layout: Layout | None = None,
    preset: str | None = None,
    config: str | Path | None = None,
    settings: Mapping[str, object] | None = None,
    init: str | Path | None = None,
    teachers: Sequence[str | Path] = (),
    weights: Sequence[float] = (),
    rehearse: Sequence[str | Path] = (),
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
    with joined() as processes, explain_out_of_memory(_LESS_MEMORY), ExitStack() as held:
        progress = progress if processes.leads else SILENT
        overrides = (file_settings(Path(config)) if config else {}) | dict(settings or {})
        flags = {"train.steps": steps, "train.seed": seed}
        overrides |= {key: value for key, value in flags.items() if value is not None}
        teachers = locations(teachers)
        where = training_device(device, processes)
        for_teachers = "cpu" if where.type == "xla" else where.type
        request = Request(
            corpora,
            listed(directions),
            preset,
            overrides,
            init,
            layout,
            teachers,
            for_teachers,
            weights,
            locations(rehearse),
        )
        folder = processes.once(lambda: Path(out) if out else _default_folder(resume))
        if processes.leads:
            held.enter_context(locked(folder))

        state = processes.once(lambda: _state_to_resume(folder, resume, overwrite, progress))
        if teachers and pairs_folder(folder).exists() and not (state or overwrite):
            raise EdwardError(
                f"{pairs_folder(folder)} exists, and this run would save its pairs there.\n"
                "Replace them with `overwrite`, or choose another `out`."
            )
        if state:
            plan = plan_resumed(request, folder, state, progress)
        elif resume and not corpora:
            raise EdwardError(f"{folder} has no run to resume.\nCheck the path in `out`.")
        else:
            plan = plan_new(request, folder, progress)
        budget = _budget(plan.config.train, steps, minutes)
        if state and state.step >= budget[0]:
            progress.note("It has no steps left: extend it with `steps` or `minutes`.")
        strategy = strategy_for(where, plan.config.train, processes)
        for note in idle_notes(overrides, plan.config, strategy):
            progress.note(note)
        micro_batches = plan.config.train.accumulate
        if (shared := processes.rounded_up(micro_batches)) > micro_batches:
            progress.note(
                f"train.accumulate is {micro_batches}, but an update takes {shared} micro-batches, "
                f"so that each of the {processes.count} processes has as many."
            )
        passes = micro_batches * (2 if plan.rehearsed_model else 1)
        with parallel_lanes(1 if processes.launched else passes, where) as lanes:
            loop = prepare_loop(plan, folder, state, where, strategy, lanes, processes, progress)
            trained, name = ", ".join(plan.text.directions), loop.learner.strategy.name
            progress.note(f"Training {trained} on {name} into {folder}.")
            kept = loop.run(*budget)
    state = loop.state
    speed, active = state.tokens / state.seconds, loop.recent_mean("active_experts")
    return TrainResult(
        folder, state.step, speed, active, kept.step, kept.scores, kept.retained, state.first
    )


def _default_folder(resume: bool) -> Path:
    if resume:
        if newest := newest_run():
            return newest
        raise EdwardError(f"there is no run under ./{RUNS} to resume.\nName one with `out`.")
    # Runs that are started together need different names before either has a folder.
    return RUNS / f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def _state_to_resume(
    folder: Path, resume: bool, overwrite: bool, progress: Progress
) -> RunState | None:
    if resume and overwrite:
        raise EdwardError("`resume` and `overwrite` contradict each other.\nChoose one.")
    if resume and is_checkpoint(folder):
        state = read_state(folder)
        progress.note(f"Resuming {folder} from step {state.step:,}.")
        return state
    if own_files(folder) and not overwrite:
        raise EdwardError(
            f"{folder} already holds a checkpoint.\n"
            "Go on with `resume`, replace it with `overwrite`, or choose another `out`."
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
            "Move train.cooldown_start, or train on from these weights with `init`."
        )
    return min(last, cooled), minutes * 60 if minutes else math.inf
