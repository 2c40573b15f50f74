"""`edward export`, as a function."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from edward.checkpoint import Checkpoint, load_checkpoint
from edward.data.languages import model_direction
from edward.data.layout import Layout
from edward.lists import listed
from edward.memory import explain_out_of_memory
from edward.progress import SILENT, Progress
from edward.storage import check_replaceable, locked, staged
from edward_export.gate import Gate, Verdict
from edward_export.orders import Order, choose_formats, place_orders
from edward_export.packaging import own_files, write_documents, write_model
from edward_export.trimming import trim
from edward_export.validation import Sample, choose_sample, run_gate
from edward_runtime.bundle import read_manifest
from edward_runtime.errors import EdwardError
from edward_runtime.manifest import Delegation


@dataclass(frozen=True)
class Exported:
    path: Path | None
    """None if the bundle failed its gate or could not be built, and so was not put in place."""
    target: str
    width: int
    precision: str
    routing: str
    bytes: int = 0
    validation: Verdict | None = None
    delegation: Delegation | None = None
    error: str | None = None
    """Why this one of several bundles could not be built."""


class _Rejected(Exception):
    """Leaves the staging block without putting the bundle in place."""


def export(
    checkpoint: str | Path | None = None,
    *,
    widths: Sequence[int] | Literal["all"] = (),
    targets: Sequence[str] | Literal["all"] = ("onnx",),
    precisions: Sequence[str] | Literal["all"] = ("int8",),
    directions: Sequence[str] = (),
    routing: str = "auto",
    trim_vocabulary: str | Path | None = None,
    tflite_runtime: bool = False,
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
    formats = choose_formats(targets, precisions, routing, tflite_runtime, progress)
    source = load_checkpoint(checkpoint, progress)
    asked = {model_direction(direction, source.directions) for direction in listed(directions)}
    kept = tuple(own for own in source.directions if own in asked) or source.directions
    if "" in (trim_vocabulary, validate_on, out):
        raise EdwardError("a corpus or --out has an empty name.\nIs a shell variable unset?")
    trimmed = bool(trim_vocabulary)
    orders = list(place_orders(source, widths, kept, routing, trimmed, formats, out))
    for order in orders:
        _check_place(order.out, validate)
    sample = choose_sample(source, kept, validate_on, layout, progress) if validate else None
    model = trim(source, kept, trim_vocabulary, layout, progress) if trim_vocabulary else source

    results = []
    for number, order in enumerate(orders, 1):
        count = f"{number} of {len(orders)}, " if len(orders) > 1 else ""
        try:
            with explain_out_of_memory("Lower --width."):
                about = progress.about(f"Exporting {count}{order}")
                results.append(_fulfil(order, model, source, sample, gate, about))
        except Exception as error:  # Whatever it is, it need not befall the other bundles.
            if len(orders) == 1:
                raise
            progress.noise(traceback.format_exc())
            cause = str(error) if isinstance(error, EdwardError) else repr(error)
            results.append(replace(_unwritten(order), error=cause))
    return results


def _check_place(out: Path, validating: bool) -> None:
    check_replaceable(out, "bundle", own_files)
    if not validating and own_files(out) and read_manifest(out).validation:
        raise EdwardError(
            f"{out} passed its gate, and only a bundle that also passes may replace it.\n"
            "Drop --no-validate, or choose another --out."
        )


def _fulfil(
    order: Order,
    model: Checkpoint,
    source: Checkpoint,
    sample: Sample | None,
    gate: Gate,
    progress: Progress,
) -> Exported:
    """`model` is `source`, with its vocabulary trimmed if that was asked for."""
    try:
        with locked(order.out), staged(order.out, "bundle", own_files) as folder:
            bundle = write_model(folder, model, order.spec, order.format, progress)
            verdict = run_gate(bundle, source, sample, gate, progress) if sample else None
            result = replace(
                _unwritten(order),
                bytes=write_documents(bundle, verdict.figures() if verdict else None).bytes,
                validation=verdict,
                delegation=bundle.manifest.delegation,
            )
            if verdict and not verdict.passed:
                raise _Rejected
    except _Rejected:
        return result
    return replace(result, path=order.out)


def _unwritten(order: Order) -> Exported:
    spec, format = order.spec, order.format
    return Exported(None, format.target.name, spec.width, format.precision, spec.routing)
