"""Working out what a call to `train` asks for, and refusing what cannot be, before any work."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from msgspec import structs

from edward.data.prepare.cleaning import FIRST_RULES, cleaned
from edward.data.prepare.training_data import TrainingText
from edward.data.read.corpus import Corpus, Layout, open_corpus
from edward.data.read.languages import (
    matching,
    matching_directions,
    model_direction,
    spell_direction,
)
from edward.inference.opened_model import open_model
from edward.progress import Progress
from edward.store.checkpoint import Checkpoint, load_checkpoint
from edward.store.lineage import Generation, Source
from edward.store.locations import SAMPLE_CORPUS
from edward.train.ancestry import has_all_data_of, texts_left_of
from edward.train.distillation import lessons_for, offered_directions, pairs_folder
from edward.train.run_folder import RunState
from edward.train.settings.config import Config
from edward.train.settings.layers import Settings, build_config, preset_settings, settings_of
from edward.train.teacher import Teacher
from edward.train.texts import Place, Text, identity, open_text
from edward_runtime.directions import languages_of
from edward_runtime.errors import EdwardError

# The packaged sample is 200 pairs: more steps would only learn it by heart.
_SAMPLE_STEPS = 30
_TEACHERS_CACHE = "teacher-cache"
_MOST_WEIGHT = 10_000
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
_RECIPE = ("train.pairing", "train.consistency", "train.even_units")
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
    weights: Sequence[float] = ()
    rehearse: Sequence[str | Path] = ()

    @property
    def rehearsed(self) -> list[Place]:
        return [Place(str(location), self.layout) for location in self.rehearse]


@dataclass(frozen=True)
class Plan:
    config: Config
    text: TrainingText
    uncleaned: TrainingText
    """What a resumed run is recognised by."""
    request: Request
    """With the corpora, layout and teachers that apply, whether given or not."""
    teachers: Sequence[Teacher]
    parent: Checkpoint | None
    """Where the vocabulary, the weights and the first directions come from."""
    generation: Generation | None = None
    """The run's entry in the lineage, unless it is resumed."""
    rehearsed_model: str | Path | None = None
    """The checkpoint that the run began with, if it rehearses."""
    rehearsed: Sequence[Place] = ()

    @property
    def directions(self) -> tuple[str, ...]:
        """The model's: its parent's, and then those that this run adds."""
        inherited = self.parent.directions if self.parent else ()
        return tuple(dict.fromkeys([*inherited, *self.text.directions]))

    @property
    def extends(self) -> bool:
        return self.parent is not None and self.directions != self.parent.directions


def plan_new(request: Request, out: Path, progress: Progress) -> Plan:
    init, preset, defaults = request.init, request.preset, {}
    if request.teachers and not request.corpora:
        raise EdwardError(
            "a teacher needs text to translate.\nGive a corpus, or a file such as news.en."
        )
    if not request.corpora and not preset:
        init, defaults = init or "starter", {"train.steps": _SAMPLE_STEPS}
        progress.note(f"No corpus given: fine-tuning {init} on the packaged sample.")
    if request.rehearse and not init:
        raise EdwardError(
            "a new model has nothing to rehearse.\nGive `init`, or leave out `rehearse`."
        )
    for corpus in (*request.corpora, *request.rehearse) if request.teachers else ():
        if Path(corpus).resolve().is_relative_to(pairs_folder(out)):
            raise EdwardError(
                f"{corpus} would be replaced by the pairs that this run saves.\n"
                "Choose another `out`."
            )
    request = replace(request, corpora=request.corpora or [SAMPLE_CORPUS], init=init)
    parent = load_checkpoint(init) if init else None
    base = preset_settings(preset or ("finetune" if parent else "starter")) | defaults
    config = _new_config(base, request, parent)
    material = _open(request, config, parent, out, progress)
    if parent and (new := [one for one in material.directions if one not in parent.directions]):
        if not preset:
            config = _new_config(preset_settings("extend"), request, parent)
        if config.train.only_repairs:
            raise EdwardError(
                f"train.only_repairs freezes all that {', '.join(new)} would have to learn.\n"
                "Add directions in a run of their own, with `preset='extend'`."
            )
        progress.note(f"Adding {', '.join(new)} to {', '.join(parent.directions)}.")
    plan = _plan(request, config, material, parent, progress)
    progress.status("Reading the corpus")
    generation = Generation(
        parent=Source(parent.name, parent.parameters, parent.sha256) if parent else None,
        teachers=tuple(teacher.identity() for teacher in plan.teachers),
        corpora=tuple(dict.fromkeys(identity(text, plan.directions) for text in material.texts)),
    )
    plan = replace(plan, generation=generation)
    if not (parent and config.train.rehearsal) or config.train.only_repairs:
        if request.rehearse:
            raise EdwardError(
                "`rehearse` has no use where train.rehearsal is 0 or only repairs are trained.\n"
                "Leave one of them out."
            )
        return plan
    return _rehearsing(plan, parent, generation, progress)


def _rehearsing(plan: Plan, parent: Checkpoint, run: Generation, progress: Progress) -> Plan:
    request, own = plan.request, {corpus.sha256 for corpus in run.corpora}
    trains_all = {*parent.directions} <= {*plan.text.directions}
    if trains_all and has_all_data_of(parent, run.corpora) and not request.rehearse:
        progress.note(f"{parent.name} was trained on this text alone, so nothing is rehearsed.")
        return plan
    places, sources = [], []
    distinct = {place.location: place for place in request.rehearsed or texts_left_of(parent)}
    for place in distinct.values():
        found = identity(place.open(progress), plan.directions)
        # A direction that the run leaves aside has to be rehearsed, even on the run's own corpus.
        if request.rehearse or not trains_all or found.sha256 not in own:
            places.append(place)
            sources.append(found)
    on = ", ".join(place.location for place in places) or "text that it writes itself"
    progress.note(f"Rehearsing what {parent.name} knows, on {on}.")
    return replace(
        plan,
        generation=structs.replace(run, rehearsed=tuple(sources)),
        rehearsed_model=request.init,
        rehearsed=places,
    )


def _new_config(base: Settings, request: Request, parent: Checkpoint | None) -> Config:
    if not parent:
        return build_config(base | request.settings)
    inherited = _model_settings(Config(model=parent.description.model))
    if parent.model.config.experts and parent.model.config.narrowing == "repair":
        # Trained on by the paper's recipe, its widths would be tied together again.
        recipe = preset_settings("starter")
        base = {key: recipe[key] for key in _RECIPE} | base
    config = build_config(base | inherited | request.settings)
    free = _SHAPELESS if parent.model.config.experts else _SHAPELESS | _UPCYCLING
    if config.model.positions == "learned":
        free = free - {"model.max_length"}
    if changed := _differences(inherited, _model_settings(config), free):
        raise EdwardError(
            f"the model of {request.init} is fixed, but {changed}.\n"
            "Leave that setting out, or train a new model with `preset`."
        )
    if config.train.only_repairs and set(config.model.depths) - set(parent.model.config.depths):
        raise EdwardError(
            "train.only_repairs freezes all that a new exit would have to learn.\n"
            "Add model.depths in a run of its own, with `preset='finetune'`."
        )
    return config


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
    if state.rehearsed_model:
        free = free | {"train.rehearsal"}
    if changed := _differences(stored, settings_of(config), free):
        raise cannot_resume(out, changed)
    asked = {tuple(matching_directions(d, state.directions)) for d in request.directions}
    if asked and asked != {(direction,) for direction in state.directions}:
        raise cannot_resume(out, f"it was trained on {', '.join(state.directions)}")
    if request.weights and tuple(request.weights) != state.weights:
        raise cannot_resume(out, "its corpora had other weights")
    request = replace(
        request,
        corpora=request.corpora or state.corpora,
        directions=state.directions,
        layout=request.layout or state.layout,
        teachers=request.teachers or state.teachers,
        weights=state.weights,
    )
    plan = _plan(request, config, _open(request, config, parent, out, progress), parent, progress)
    if state.rehearsed_model and not config.train.rehearsal:
        return plan
    places = request.rehearsed or state.rehearsed
    recorded = {text.sha256 for run in parent.description.lineage[-1:] for text in run.rehearsed}
    if (state.rehearsed_model or places) and recorded != {
        identity(place.open(progress), plan.directions).sha256 for place in places
    }:
        raise cannot_resume(out, "the text to rehearse is not what it was")
    model = state.rehearsed_model and (request.init or state.rehearsed_model)
    return replace(plan, rehearsed_model=model, rehearsed=places)


def cannot_resume(out: Path, cause: str) -> EdwardError:
    return EdwardError(
        f"{out} cannot be resumed: {cause}.\n"
        f"Undo the change, or start a new run from its weights with `init={str(out)!r}`."
    )


@dataclass(frozen=True)
class _Material:
    texts: Sequence[Text]
    teachers: Sequence[Teacher]
    directions: Sequence[str]


def _open(
    request: Request, config: Config, parent: Checkpoint | None, out: Path, progress: Progress
) -> _Material:
    teachers = [
        Teacher(
            open_model(model, torch.get_num_threads(), request.device, progress),
            config.train.teacher_beam,
            out.resolve().parent / _TEACHERS_CACHE,
            progress,
        )
        for model in dict.fromkeys(request.teachers)
    ]
    opened = open_text if teachers else open_corpus
    texts = [opened(one, request.layout, request.directions, progress) for one in request.corpora]
    known, wanted = parent.directions if parent else (), list(request.directions)
    for text in () if wanted else texts:
        # A corpus in many languages adds none to a model that already has some of its directions.
        offered = offered_directions(text, teachers)
        wanted += [one for one in offered if matching_directions(one, known)] or offered
    return _Material(texts, teachers, list(dict.fromkeys(_named(one, known) for one in wanted)))


def _named(direction: str, known: Sequence[str]) -> str:
    """As the model names it. If it is new, with the model's names for the languages that it has."""
    if matching_directions(direction, known):
        return model_direction(direction, known)
    languages = dict.fromkeys(language for one in known for language in languages_of(one))
    sides = languages_of(spell_direction(direction))
    named = [next(iter(matching(side, languages)), side) for side in sides]
    return "-".join(named if named[0] != named[1] else sides)


def _plan(
    request: Request,
    config: Config,
    material: _Material,
    parent: Checkpoint | None,
    progress: Progress,
) -> Plan:
    texts, teachers, directions = material.texts, material.teachers, material.directions
    if teachers:
        lessons = lessons_for(texts, directions, teachers)
        for one in lessons:
            progress.note(f"{one.direction} learns from {one.text.name}, {one.method(config)}.")
        unjudged = structs.replace(config, clean=FIRST_RULES)
        raw = [corpus for lesson in lessons for corpus in lesson.corpora(unjudged, progress)]
        corpora = [corpus for lesson in lessons for corpus in lesson.corpora(config, progress)]
    else:
        raw = [text for text in texts if isinstance(text, Corpus)]
        corpora = [cleaned(corpus, config.clean, progress) for corpus in raw]
    is_sided = config.model.source_vocabulary_size or (parent and parent.vocabulary.segmenters)
    uncleaned = TrainingText(raw, directions, not (teachers or is_sided), bool(teachers))
    weights = _weights(request.weights, texts)
    text = replace(uncleaned, corpora=corpora, weights=weights, clean=config.clean)
    return Plan(config, text, uncleaned, request, teachers, parent)


def _weights(weights: Sequence[float], texts: Sequence[Text]) -> dict[str, float]:
    if weights and len(weights) != len(texts):
        raise EdwardError(
            f"`weights` has {len(weights)} for {len(texts)} corpora.\n"
            "Give one for each corpus, in their order."
        )
    for weight in weights:
        if not 1 / _MOST_WEIGHT <= weight <= _MOST_WEIGHT:
            raise EdwardError(
                f"a corpus cannot have the weight {weight:g}.\n"
                f"Give `weights` from {1 / _MOST_WEIGHT:g} to {_MOST_WEIGHT:,}."
            )
    return {text.name: weight for text, weight in zip(texts, weights, strict=False)}


def _model_settings(config: Config) -> Settings:
    return {key: value for key, value in settings_of(config).items() if key.startswith("model.")}


def _differences(before: Mapping[str, object], after: Mapping[str, object], free: set[str]) -> str:
    return ", ".join(
        f"{key} was {value} and is now {after[key]}"
        for key, value in before.items()
        if key not in free and after[key] != value
    )
