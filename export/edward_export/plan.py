"""From an export's options to one spec for each bundle. What can be refused is refused here."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Literal

from edward.data.read.languages import model_direction
from edward.data.read.layout import Layout
from edward.evaluate.tuning import resolve_dials
from edward.inference.dials import AS_TRAINED, Dials
from edward.lists import Locations, listed, locations, refuse_empty_names
from edward.progress import Progress
from edward.store.atomic import check_replaceable
from edward.store.checkpoint import Checkpoint
from edward.store.locations import BUNDLES, is_bundle
from edward_export.bundle.archive import archive_path
from edward_export.bundle.packaging import own_files
from edward_export.gate.limits import Gate
from edward_export.spec import BundleSpec, wants_roster
from edward_export.targets import TARGETS, Target, find_target
from edward_export.variant.shortlist import check_shortlist
from edward_runtime.bundle.bundle import read_manifest
from edward_runtime.errors import EdwardError

_ROUTINGS = ("auto", "sparse", "dense")


@dataclass(frozen=True, kw_only=True)
class ExportOptions:
    """The keywords of `export`."""

    widths: Sequence[int] | Literal["all"] = ()
    targets: Sequence[str] | Literal["all"] = ("onnx",)
    precisions: Sequence[str] | Literal["all"] = ("int8",)
    directions: Sequence[str] = ()
    routing: str = "auto"
    shortlist: int | None = None
    dials: Dials = AS_TRAINED
    tune_on: str | Path | None = None
    trim_vocabulary: Locations = None
    tflite_runtime: bool = False
    validate: bool = True
    validate_on: Locations = None
    layout: Layout | None = None
    gate: Gate = field(default_factory=Gate)
    archive: bool = False
    out: str | Path | None = None


def plan(source: Checkpoint, options: ExportOptions, progress: Progress) -> dict[Path, BundleSpec]:
    """Each bundle by its folder. Options that cannot work are refused together."""
    config, refusals = source.model.config, list[str]()
    with _collecting(refusals):
        _check_options(options)
    with _collecting(refusals):
        formats = choose_formats(options, progress)
    with _collecting(refusals):
        asked = config.widths if options.widths == "all" else options.widths or config.widths[-1:]
        widths = list(dict.fromkeys(map(config.check_width, asked)))
    with _collecting(refusals):
        _check_dials(options.dials, source)
    with _collecting(refusals):
        directions = kept_directions(source, options.directions)
        if options.shortlist is not None:
            check_shortlist(source, directions, options.shortlist)
    if refusals:
        raise EdwardError("\n".join(refusals))

    specs = [
        BundleSpec(
            width,
            directions,
            target.routing(options.routing, config, width),
            target,
            precision,
            options.shortlist,
            options.dials,
            options.tflite_runtime and target.name == "litert",
        )
        for width, (target, precision) in product(widths, formats)
    ]
    folders = _folders(source, specs, options)
    for folder in folders:
        _check_folder(folder, options)
    dials = {
        width: resolve_dials(
            source, width, options.dials, options.tune_on, progress, options.layout
        )
        for width in widths
    }
    return {
        folder: replace(spec, dials=dials[spec.width])
        for folder, spec in zip(folders, specs, strict=True)
    }


def kept_directions(source: Checkpoint, asked: Sequence[str]) -> tuple[str, ...]:
    """In the checkpoint's order and spelling; all of them if none is asked for."""
    named = {model_direction(direction, source.directions) for direction in listed(asked)}
    return tuple(own for own in source.directions if own in named) or source.directions


def choose_formats(options: ExportOptions, progress: Progress) -> list[tuple[Target, str]]:
    """Each target in each precision that it has. Whatever was asked for by name must occur."""
    targets, precisions, routing = options.targets, options.precisions, options.routing
    if routing not in _ROUTINGS:
        raise EdwardError(f"unknown routing {routing!r}.\nChoose from {', '.join(_ROUTINGS)}.")
    formats, candidates = [], []
    for target in dict.fromkeys(map(find_target, TARGETS if targets == "all" else listed(targets))):
        if options.tflite_runtime and target.name == "litert":
            older = tuple(p for p in target.precisions if p != "int4")
            target = replace(target, precisions=older, sparse_from=None)
        wanted = target.precisions if precisions == "all" else dict.fromkeys(listed(precisions))
        own = [precision for precision in wanted if precision in target.precisions]
        if problem := _obstacle(target, options):
            own = []
        else:
            candidates.append(target)
            problem = _no_precision([target], [p for p in wanted if p not in own])
        if not own and targets != "all":
            raise EdwardError(problem)
        if len(own) < len(wanted):
            progress.note("Left out: " + problem.partition("\n")[0])
        formats += [(target, precision) for precision in own]

    made = {precision for _, precision in formats}
    if precisions != "all" and (unmade := [p for p in listed(precisions) if p not in made]):
        raise EdwardError(_no_precision(candidates, unmade))
    if options.tflite_runtime and all(target.name != "litert" for target, _ in formats):
        raise EdwardError("`tflite_runtime` is for the litert target.\nAdd `targets=litert`.")
    return formats


def _obstacle(target: Target, options: ExportOptions) -> str | None:
    if options.routing == "sparse" and not target.sparse_from:
        return (
            f"{_spelled(target)} has no branch, and so no sparse routing.\n"
            "Leave out `routing`: dense routing is in the graph too, and translates alike."
        )
    if options.routing == "dense" and target.is_own:
        return (
            f"the {target.name} engine runs only the chosen experts, and so has no dense routing.\n"
            "Leave out `routing`: sparse routing translates alike."
        )
    if wants_roster(options.dials) and not target.has_roster:
        return (
            f"a {target.name} bundle has no graph for a roster of experts.\n"
            "Leave out `roe`, `roe_temperature` and `seed`, or choose `targets=onnx`."
        )
    return None


def _spelled(target: Target) -> str:
    return target.name if target in TARGETS.values() else f"{target.name} with `tflite_runtime`"


def _no_precision(targets: Sequence[Target], precisions: Sequence[str]) -> str:
    names = " or ".join(dict.fromkeys(map(_spelled, targets)))
    known = dict.fromkeys(precision for target in targets for precision in target.precisions)
    return (
        f"there is no precision {' or '.join(map(repr, precisions))} for {names}.\n"
        f"Choose from {', '.join(known)}."
    )


def _check_options(options: ExportOptions) -> None:
    corpora = (*locations(options.trim_vocabulary), *locations(options.validate_on))
    refuse_empty_names(*corpora, options.tune_on, options.out)
    if not options.validate and (options.validate_on or options.gate != Gate()):
        raise EdwardError(
            "`validate=False` leaves nothing for the gate's options.\nDrop one of them."
        )


def _check_dials(dials: Dials, source: Checkpoint) -> None:
    dials.check(source.model.config)
    if wants_roster(dials) and not source.model.config.experts:
        raise EdwardError(
            "this model is dense, and so has no roster of experts.\n"
            "Leave out `roe_temperature` and `seed`."
        )


def _folders(source: Checkpoint, specs: Sequence[BundleSpec], options: ExportOptions) -> list[Path]:
    out = Path(options.out or BUNDLES)
    if options.out and len(specs) == 1:
        return [out]
    if is_bundle(out):
        raise EdwardError(f"{out} is a bundle, so it cannot hold several.\nChoose another `out`.")
    folders = []
    for spec in specs:
        parts = [source.name, str(spec.width), spec.target.name, spec.precision]
        parts += spec.directions if spec.directions != source.directions else ()
        parts += {options.routing} - {"auto"}
        parts += spec.labels()
        parts += ["trimmed"] if options.trim_vocabulary else ()
        parts += ["tflite-runtime"] if spec.tflite_runtime else ()
        folders.append(out / "-".join(parts))
    return folders


def _check_folder(folder: Path, options: ExportOptions) -> None:
    if options.archive:
        archive_path(folder)
    check_replaceable(folder, "bundle", own_files)
    if not options.validate and own_files(folder) and read_manifest(folder).validation:
        raise EdwardError(
            f"{folder} passed its gate, and only a bundle that also passes may replace it.\n"
            "Drop `validate=False`, or choose another `out`."
        )


@contextmanager
def _collecting(refusals: list[str]) -> Iterator[None]:
    try:
        yield
    except EdwardError as refusal:
        refusals.append(str(refusal))
