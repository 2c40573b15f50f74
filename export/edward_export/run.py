"""`edward export`, as a function."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Literal

from edward.checkpoint import Checkpoint, load_checkpoint
from edward.data.languages import model_direction
from edward.data.layout import Layout
from edward.lists import listed
from edward.locations import BUNDLES
from edward.memory import explain_out_of_memory
from edward.progress import SILENT, Progress
from edward.storage import check_replaceable, locked, staged
from edward_export.gate import Gate, Verdict
from edward_export.packaging import own_files, write_documents, write_model
from edward_export.targets import TARGETS, load_target
from edward_export.validation import Sample, choose_sample, run_gate
from edward_export.variant import VariantSpec
from edward_runtime.bundle import read_manifest
from edward_runtime.errors import EdwardError

_ROUTINGS = ("auto", "sparse", "dense")


@dataclass(frozen=True)
class Exported:
    path: Path | None
    """None if the bundle failed its gate, and so was not put in place."""
    target: str
    width: int
    precision: str
    routing: str
    bytes: int
    validation: Verdict | None


@dataclass(frozen=True)
class _Order:
    spec: VariantSpec
    target: str
    precision: str
    out: Path


class _Rejected(Exception):
    """Leaves the staging block without putting the bundle in place."""


def export(
    checkpoint: str | Path | None = None,
    *,
    widths: Sequence[int] | Literal["all"] = (),
    targets: Sequence[str] | Literal["all"] = ("onnx",),
    precisions: Sequence[str] = ("int8",),
    directions: Sequence[str] = (),
    routing: str = "auto",
    validate: bool = True,
    validate_on: str | Path | None = None,
    layout: Layout | None = None,
    gate: Gate | None = None,
    out: str | Path | None = None,
    progress: Progress = SILENT,
) -> list[Exported]:
    """Write one bundle for each width, target and precision; by default the narrowest width."""
    gate = gate or Gate()
    if not validate and (validate_on or gate != Gate()):
        raise EdwardError("--no-validate leaves nothing for the gate's options.\nDrop one of them.")
    if routing not in _ROUTINGS:
        raise EdwardError(f"unknown routing {routing!r}.\nChoose from {', '.join(_ROUTINGS)}.")
    source = load_checkpoint(checkpoint, progress)
    config = source.model.config
    asked = {model_direction(direction, source.directions) for direction in listed(directions)}
    kept = tuple(own for own in source.directions if own in asked) or source.directions
    matrix = list(
        dict.fromkeys(
            product(
                config.widths if widths == "all" else widths or config.widths[:1],
                TARGETS if targets == "all" else listed(targets),
                listed(precisions),
            )
        )
    )

    # Everything that can be refused is refused before the first bundle is built.
    orders = []
    for width, target, precision in matrix:
        spec = _spec(source, width, kept, target, precision, routing)
        extras = [*(kept if kept != source.directions else ()), *{routing} - {"auto"}]
        name = "-".join([source.name, str(width), target, precision, *extras])
        place = Path(out) if out and len(matrix) == 1 else Path(out or BUNDLES) / name
        _check_place(place, validate)
        orders.append(_Order(spec, target, precision, place))
    sample = choose_sample(source, kept, validate_on, layout, progress) if validate else None
    with explain_out_of_memory("Lower --width."):
        return [_fulfil(order, source, sample, gate, progress) for order in orders]


def _spec(
    source: Checkpoint,
    width: int,
    directions: tuple[str, ...],
    target_name: str,
    precision: str,
    routing: str,
) -> VariantSpec:
    target, config = load_target(target_name), source.model.config
    config.check_width(width)
    if precision not in target.PRECISIONS:
        raise EdwardError(
            f"the {target_name} target has no precision {precision!r}.\n"
            f"Choose from {', '.join(target.PRECISIONS)}."
        )
    chosen = target.default_routing(config, width) if routing == "auto" else routing
    return VariantSpec(width, directions, chosen)


def _check_place(out: Path, validating: bool) -> None:
    check_replaceable(out, "bundle", own_files)
    if not validating and own_files(out) and read_manifest(out).validation:
        raise EdwardError(
            f"{out} passed its gate, and only a bundle that also passes may replace it.\n"
            "Drop --no-validate, or choose another --out."
        )


def _fulfil(
    order: _Order, source: Checkpoint, sample: Sample | None, gate: Gate, progress: Progress
) -> Exported:
    spec, verdict = order.spec, None
    path: Path | None = order.out
    progress.status(f"Exporting width {spec.width} to {order.target} in {order.precision}")
    try:
        with locked(order.out), staged(order.out, "bundle", own_files) as folder:
            bundle = write_model(folder, source, spec, order.target, order.precision)
            if sample:
                verdict = run_gate(bundle, source, sample, gate, progress)
            size = write_documents(bundle, verdict.figures() if verdict else None).bytes
            if verdict and not verdict.passed:
                raise _Rejected
    except _Rejected:
        path = None
    return Exported(path, order.target, spec.width, order.precision, spec.routing, size, verdict)
