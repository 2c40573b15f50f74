"""Settling what a call to `train` asks for, and refusing what cannot be, before any work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from edward.checkpoint import Checkpoint, load_checkpoint
from edward.data.corpus import Layout, open_corpus
from edward.data.languages import matching_directions, model_direction, spell_direction
from edward.data.prepare import TrainingText
from edward.locations import SAMPLE_CORPUS
from edward.progress import Progress
from edward.train.config import Config
from edward.train.run_folder import RunState
from edward.train.settings import Settings, build_config, preset_settings, settings_of
from edward_runtime.errors import EdwardError

# The packaged sample is 200 pairs: more steps would only learn it by heart.
_SAMPLE_STEPS = 30
_SHAPELESS = {"model.dropout", "model.jitter", "model.max_length"}
_BOOKKEEPING = {"train.steps", "train.log_every", "train.checkpoint_every", "train.validate_every"}
_COOLDOWN = {"train.cooldown_start", "train.cooldown_steps"}


@dataclass(frozen=True)
class Request:
    corpora: Sequence[str | Path]
    directions: Sequence[str]
    preset: str | None
    settings: Settings
    init: str | Path | None
    layout: Layout | None = None


@dataclass(frozen=True)
class Plan:
    config: Config
    text: TrainingText
    layout: Layout | None
    parent: Checkpoint | None
    """Where the vocabulary, the weights and the list of directions come from."""


def plan_new(request: Request, progress: Progress) -> Plan:
    init, preset, defaults = request.init, request.preset, {}
    if not request.corpora and not preset:
        init, defaults = init or "starter", {"train.steps": _SAMPLE_STEPS}
        progress.note(f"No corpus given: fine-tuning {init} on the packaged sample.")
    parent = load_checkpoint(init) if init else None
    base = preset_settings(preset or ("finetune" if parent else "starter")) | defaults
    if parent:
        inherited = _model_settings(Config(model=parent.description.model))
        config = build_config(base | inherited | request.settings)
        if changed := _differences(inherited, _model_settings(config), _SHAPELESS):
            raise EdwardError(
                f"the model of {init} is fixed, but {changed}.\n"
                "Leave that setting out, or train a new model with --preset."
            )
    else:
        config = build_config(base | request.settings)
    corpora = request.corpora or [SAMPLE_CORPUS]
    text = _text(corpora, request.layout, request.directions, parent, progress)
    return Plan(config, text, request.layout, parent)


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
    layout = request.layout or state.layout
    text = _text(request.corpora or state.corpora, layout, state.directions, parent, progress)
    return Plan(config, text, layout, parent)


def cannot_resume(out: Path, cause: str) -> EdwardError:
    return EdwardError(
        f"{out} cannot be resumed: {cause}.\n"
        f"Undo the change, or start a new run from its weights with --init {out}."
    )


def _text(
    locations: Sequence[str | Path],
    layout: Layout | None,
    directions: Sequence[str],
    parent: Checkpoint | None,
    progress: Progress,
) -> TrainingText:
    corpora = [open_corpus(location, layout, directions, progress) for location in locations]
    if not directions:
        directions = [direction for corpus in corpora for direction in corpus.directions]
        if parent:
            known = [d for d in directions if matching_directions(d, parent.directions)]
            directions = known or directions
    directions = [
        model_direction(d, parent.directions) if parent else spell_direction(d) for d in directions
    ]
    return TrainingText(corpora, list(dict.fromkeys(directions)))


def _model_settings(config: Config) -> Settings:
    return {key: value for key, value in settings_of(config).items() if key.startswith("model.")}


def _differences(before: Mapping[str, object], after: Mapping[str, object], free: set[str]) -> str:
    return ", ".join(
        f"{key} was {value} and is now {after[key]}"
        for key, value in before.items()
        if key not in free and after[key] != value
    )
