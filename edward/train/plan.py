"""Working out what a call to `train` asks for, and refusing what cannot be, before any work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch

from edward.data.prepare.cleaning import cleaned
from edward.data.prepare.training_data import TrainingText
from edward.data.read.corpus import Layout, open_corpus
from edward.data.read.languages import matching_directions, model_direction, spell_direction
from edward.inference.opened_model import open_model
from edward.progress import Progress
from edward.store.checkpoint import Checkpoint, load_checkpoint
from edward.store.locations import SAMPLE_CORPUS
from edward.train.distillation import distilled_text, offered_directions, open_text
from edward.train.run_folder import RunState
from edward.train.settings.config import Config
from edward.train.settings.layers import Settings, build_config, preset_settings, settings_of
from edward.train.teacher import Teacher
from edward_runtime.errors import EdwardError

# The packaged sample is 200 pairs: more steps would only learn it by heart.
_SAMPLE_STEPS = 30
_TEACHERS_CACHE = "teacher-cache"
_SHAPELESS = {"model.dropout", "model.jitter", "model.max_length", "model.depths"}
_UPCYCLING = {
    "model.experts",
    "model.router",
    "model.top_k",
    "model.shared",
    "model.shared_damping",
}
_UPCYCLING |= {"model.least_threshold", "model.greatest_threshold"}
_BOOKKEEPING = {"train.steps", "train.log_every", "train.checkpoint_every", "train.validate_every"}
_BOOKKEEPING |= {"train.routing", "train.cuda_graphs"}  # They change the speed alone.
_COOLDOWN = {"train.cooldown_start", "train.cooldown_steps"}


@dataclass(frozen=True)
class Request:
    corpora: Sequence[str | Path]
    directions: Sequence[str]
    preset: str | None
    settings: Settings
    init: str | Path | None
    layout: Layout | None = None
    teachers: Sequence[str | Path] = ()
    device: str = "auto"


@dataclass(frozen=True)
class Plan:
    config: Config
    text: TrainingText
    uncleaned: TrainingText
    request: Request
    """With the corpora, layout and teachers that apply, whether given or not."""
    teachers: Sequence[Teacher]
    parent: Checkpoint | None
    """Where the vocabulary, the weights and the list of directions come from."""


def plan_new(request: Request, out: Path, progress: Progress) -> Plan:
    init, preset, defaults = request.init, request.preset, {}
    if request.teachers and not request.corpora:
        raise EdwardError(
            "a teacher needs text to translate.\nGive a corpus, or a file such as news.en."
        )
    if not request.corpora and not preset:
        init, defaults = init or "starter", {"train.steps": _SAMPLE_STEPS}
        progress.note(f"No corpus given: fine-tuning {init} on the packaged sample.")
    parent = load_checkpoint(init) if init else None
    base = preset_settings(preset or ("finetune" if parent else "starter")) | defaults
    if parent:
        inherited = _model_settings(Config(model=parent.description.model))
        config = build_config(base | inherited | request.settings)
        free = _SHAPELESS if parent.model.config.experts else _SHAPELESS | _UPCYCLING
        if config.model.positions == "learned":
            free = free - {"model.max_length"}
        if changed := _differences(inherited, _model_settings(config), free):
            raise EdwardError(
                f"the model of {init} is fixed, but {changed}.\n"
                "Leave that setting out, or train a new model with `preset`."
            )
        if config.train.only_repairs and set(config.model.depths) - set(parent.model.config.depths):
            raise EdwardError(
                "train.only_repairs freezes all that a new exit would have to learn.\n"
                "Add model.depths in a run of its own, with `preset='finetune'`."
            )
    else:
        config = build_config(base | request.settings)
    request = replace(request, corpora=request.corpora or [SAMPLE_CORPUS])
    return _plan(request, config, parent, out, progress)


def plan_resumed(request: Request, out: Path, state: RunState, progress: Progress) -> Plan:
    """Whatever the request leaves out is as it was; whatever it gives must be as it was."""
    stored, parent = settings_of(state.config), load_checkpoint(out)
    preset = preset_settings(request.preset) if request.preset else {}
    if request.init and load_checkpoint(request.init).sha256 != state.init_sha256:
        raise cannot_resume(out, f"it did not start from {request.init} as that is now")
    if state.init_sha256:
        preset = {key: value for key, value in preset.items() if not key.startswith("model.")}
    config = build_config(stored | preset | request.settings)

    # A cooldown may be planned or moved for as long as it has not begun.
    trains = (state.config.train, config.train)
    cooling = any(train.cooldown_steps and train.cooldown_start < state.step for train in trains)
    free = _BOOKKEEPING if cooling else _BOOKKEEPING | _COOLDOWN
    if changed := _differences(stored, settings_of(config), free):
        raise cannot_resume(out, changed)
    asked = {tuple(matching_directions(d, state.directions)) for d in request.directions}
    if asked and asked != {(direction,) for direction in state.directions}:
        raise cannot_resume(out, f"it was trained on {', '.join(state.directions)}")
    request = replace(
        request,
        corpora=request.corpora or state.corpora,
        directions=state.directions,
        layout=request.layout or state.layout,
        teachers=request.teachers or state.teachers,
    )
    return _plan(request, config, parent, out, progress)


def cannot_resume(out: Path, cause: str) -> EdwardError:
    return EdwardError(
        f"{out} cannot be resumed: {cause}.\n"
        f"Undo the change, or start a new run from its weights with `init={str(out)!r}`."
    )


def _plan(
    request: Request, config: Config, parent: Checkpoint | None, out: Path, progress: Progress
) -> Plan:
    teachers = [
        Teacher(
            open_model(model, torch.get_num_threads(), request.device, progress),
            config.train.teacher_beam,
            out.resolve().parent / _TEACHERS_CACHE,
            progress,
        )
        for model in dict.fromkeys(request.teachers)
    ]
    reading = (request.layout, request.directions, progress)
    if teachers:
        texts = [open_text(location, *reading) for location in request.corpora]
        offered = [one for text in texts for one in offered_directions(text, teachers)]
        directions = _directions(request.directions, offered, parent)
        uncleaned = text = distilled_text(texts, directions, teachers, progress)
    else:
        corpora = [open_corpus(location, *reading) for location in request.corpora]
        offered = [one for corpus in corpora for one in corpus.directions]
        is_sided = config.model.source_vocabulary_size or (parent and parent.vocabulary.segmenters)
        directions = _directions(request.directions, offered, parent)
        uncleaned = TrainingText(corpora, directions, not is_sided)
        text = replace(uncleaned, corpora=[cleaned(one, config.clean, progress) for one in corpora])
    return Plan(config, replace(text, clean=config.clean), uncleaned, request, teachers, parent)


def _directions(asked: Sequence[str], offered: list[str], parent: Checkpoint | None) -> list[str]:
    if not parent:
        return list(dict.fromkeys(map(spell_direction, asked or offered)))
    known = [one for one in offered if matching_directions(one, parent.directions)]
    return list(
        dict.fromkeys(model_direction(d, parent.directions) for d in asked or known or offered)
    )


def _model_settings(config: Config) -> Settings:
    return {key: value for key, value in settings_of(config).items() if key.startswith("model.")}


def _differences(before: Mapping[str, object], after: Mapping[str, object], free: set[str]) -> str:
    return ", ".join(
        f"{key} was {value} and is now {after[key]}"
        for key, value in before.items()
        if key not in free and after[key] != value
    )
