"""Which bundles an export makes. All that can be refused is refused before the first is built."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from edward.inference.dials import Dials
from edward.lists import listed
from edward.progress import Progress
from edward.store.checkpoint import Checkpoint
from edward.store.locations import BUNDLES, is_bundle
from edward_export.targets import TARGETS, Target, find_target
from edward_export.variant.cut import VariantSpec
from edward_runtime.errors import EdwardError

_ROUTINGS = ("auto", "sparse", "dense")


@dataclass(frozen=True)
class Format:
    """What a variant is lowered to."""

    target: Target
    precision: str
    tflite_runtime: bool = False
    calibrated: bool = True
    """Whether int4's errors are compensated. A bundle that is only timed can do without."""
    cautious: bool = False
    """Whether only the experts take int4, whatever that does to the size."""


@dataclass(frozen=True)
class Wishes:
    """What all the bundles of one export have in common."""

    directions: tuple[str, ...]
    routing: str
    trimmed: bool
    words: int | None
    dials: Dials

    def name_parts(self) -> Iterator[str]:
        yield from {self.routing} - {"auto"}
        dials, temperature = self.dials, self.dials.roe_temperature
        labelled = {
            "layers": dials.decoder_layers,
            "experts": dials.max_experts,
            "alpha": None if dials.alpha == "none" else dials.alpha,
            "roe": dials.roe,
            "t": "_".join(map(_short, temperature))
            if isinstance(temperature, tuple)
            else temperature,
            "seed": dials.seed,
            "shortlist": self.words,
        }
        for label, value in labelled.items():
            if value is not None:
                yield f"{label}{'-' if str(value).isalpha() else ''}{_short(value)}"
        if self.trimmed:
            yield "trimmed"


@dataclass(frozen=True)
class Order:
    spec: VariantSpec
    format: Format
    out: Path
    measures_routing: bool
    """Whether the spec's routing is only a first guess."""

    def with_spec(self, **changes: Any) -> "Order":
        return replace(self, spec=replace(self.spec, **changes))

    def __str__(self) -> str:
        return f"width {self.spec.width}, {self.format.target.name} {self.format.precision}"


def choose_formats(
    targets: Sequence[str] | Literal["all"],
    precisions: Sequence[str] | Literal["all"],
    routing: str,
    tflite_runtime: bool,
    progress: Progress,
    roster: bool = False,
) -> list[Format]:
    """Each target in each precision that it has. Whatever was asked for by name must occur."""
    if routing not in _ROUTINGS:
        raise EdwardError(f"unknown routing {routing!r}.\nChoose from {', '.join(_ROUTINGS)}.")
    formats, candidates = [], []
    for target in dict.fromkeys(map(find_target, TARGETS if targets == "all" else listed(targets))):
        if old_runtime := tflite_runtime and target.name == "litert":
            target = _for_tflite_runtime(target)
        wanted = target.precisions if precisions == "all" else dict.fromkeys(listed(precisions))
        own = [precision for precision in wanted if precision in target.precisions]
        if routing == "sparse" and not target.sparse_from:
            own, problem = [], _no_branch(target)
        elif roster and not target.has_roster:
            own, problem = [], _no_roster(target)
        else:
            candidates.append(target)
            problem = _no_precision([target], [p for p in wanted if p not in own])
        if not own and targets != "all":
            raise EdwardError(problem)
        if len(own) < len(wanted):
            progress.note("Left out: " + problem.partition("\n")[0])
        formats += [Format(target, precision, old_runtime) for precision in own]

    made = {format.precision for format in formats}
    if precisions != "all" and (unmade := [p for p in listed(precisions) if p not in made]):
        raise EdwardError(_no_precision(candidates, unmade))
    if tflite_runtime and not any(format.tflite_runtime for format in formats):
        raise EdwardError("--tflite-runtime is for the litert target.\nAdd --target litert.")
    return formats


def place_orders(
    source: Checkpoint,
    widths: Sequence[int] | Literal["all"],
    wishes: Wishes,
    formats: Sequence[Format],
    out: str | Path | None,
) -> Iterator[Order]:
    config, directions = source.model.config, wishes.directions
    chosen = dict.fromkeys(config.widths if widths == "all" else widths or config.widths[:1])
    alone = out and len(chosen) == len(formats) == 1
    if not alone and is_bundle(Path(out or BUNDLES)):
        raise EdwardError(
            f"{out or BUNDLES} is a bundle, so it cannot hold several.\nChoose another --out."
        )
    for width in map(config.check_width, chosen):
        for format in formats:
            parts = [source.name, str(width), format.target.name, format.precision]
            parts += directions if directions != source.directions else ()
            parts += wishes.name_parts()
            parts += ["tflite-runtime"] if format.tflite_runtime else ()
            place = Path(out or BUNDLES) / ("" if alone else "-".join(parts))
            target, is_open = format.target, wishes.routing == "auto"
            routing = target.default_routing(config, width) if is_open else wishes.routing
            spec = VariantSpec(width, directions, routing, wishes.words, wishes.dials)
            yield Order(
                spec, format, place, bool(is_open and config.experts and target.sparse_from)
            )


def _for_tflite_runtime(target: Target) -> Target:
    return replace(target, precisions=tuple(p for p in target.precisions if p != "int4"))


def _short(value: object) -> str:
    return f"{value:g}" if isinstance(value, float) else str(value)


def _no_roster(target: Target) -> str:
    return (
        f"a {target.name} bundle has no graph for a roster of experts.\n"
        "Leave out --roe, --roe-temperature and --seed, or choose --target onnx."
    )


def _no_branch(target: Target) -> str:
    return (
        f"the {target.name} converter has no branch, and so no sparse routing.\n"
        "Leave out --routing: dense routing is in the graph too, and translates alike."
    )


def _no_precision(targets: Sequence[Target], precisions: Sequence[str]) -> str:
    spelled = (
        t.name if t in TARGETS.values() else f"{t.name} with --tflite-runtime" for t in targets
    )
    names = " or ".join(dict.fromkeys(spelled))
    known = dict.fromkeys(precision for target in targets for precision in target.precisions)
    return (
        f"there is no precision {' or '.join(map(repr, precisions))} for {names}.\n"
        f"Choose from {', '.join(known)}."
    )
