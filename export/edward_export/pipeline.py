"""`edward export`, as a function."""

import traceback
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from edward.data.read.languages import model_direction
from edward.data.read.layout import Layout
from edward.evaluate.tuning import settle
from edward.inference.dials import AS_TRAINED, Dials
from edward.inference.memory import explain_out_of_memory
from edward.lists import listed
from edward.progress import SILENT, Progress
from edward.store.atomic import check_replaceable, locked, staged
from edward.store.checkpoint import Checkpoint, load_checkpoint
from edward_export.bundle.archive import Archive, archive_path, warn_if_stale, write_archive
from edward_export.bundle.writing import own_files, wants_roster, write_documents, write_model
from edward_export.gate.validation import Sample, choose_sample, run_gate
from edward_export.gate.verdict import Gate, Verdict
from edward_export.memo import recognise
from edward_export.plan import Order, Wishes, choose_formats, place_orders
from edward_export.quantise.sensitivity import is_small
from edward_export.variant.routing import faster_routing
from edward_export.variant.shortlist import renumbered, stored_lexicons
from edward_export.variant.trimming import trim
from edward_runtime.bundle.bundle import read_manifest
from edward_runtime.bundle.manifest import Delegation
from edward_runtime.errors import EdwardError
from edward_runtime.search.shortlist import Lexicon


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
    shortlist: int | None = None
    dials: Dials = AS_TRAINED
    """With what "auto" came to."""
    archive: Archive | None = None


@dataclass(frozen=True)
class _Job:
    """What every order of an export draws on."""

    source: Checkpoint
    model: Checkpoint
    """`source`, with its vocabulary trimmed if that was asked for."""
    lexicons: Sequence[Lexicon]
    sample: Sample | None
    gate: Gate
    archive: bool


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
    shortlist: int | None = None,
    dials: Dials = AS_TRAINED,
    tune_on: str | Path | None = None,
    trim_vocabulary: str | Path | None = None,
    tflite_runtime: bool = False,
    validate: bool = True,
    validate_on: str | Path | None = None,
    layout: Layout | None = None,
    gate: Gate | None = None,
    archive: bool = False,
    out: str | Path | None = None,
    progress: Progress = SILENT,
) -> list[Exported]:
    """Write one bundle for each width, target and precision; by default the narrowest width."""
    gate = gate or Gate()
    if not validate and (validate_on or gate != Gate()):
        raise EdwardError("--no-validate leaves nothing for the gate's options.\nDrop one of them.")
    formats = choose_formats(
        targets, precisions, routing, tflite_runtime, progress, wants_roster(dials)
    )
    source = recognise(load_checkpoint(checkpoint, progress))
    _check_dials(dials, source)
    asked = {model_direction(direction, source.directions) for direction in listed(directions)}
    kept = tuple(own for own in source.directions if own in asked) or source.directions
    if "" in (trim_vocabulary, validate_on, tune_on, out):
        raise EdwardError("a corpus or --out has an empty name.\nIs a shell variable unset?")
    lexicons = [] if shortlist is None else stored_lexicons(source, kept, shortlist)
    wishes = Wishes(kept, routing, bool(trim_vocabulary), shortlist, dials)

    def placed(wishes: Wishes) -> list[Order]:
        orders = list(place_orders(source, widths, wishes, formats, out))
        for order in orders:
            _check_place(order.out, validate, archive)
        return orders

    orders = placed(wishes)
    sample = choose_sample(source, kept, validate_on, layout, progress) if validate else None

    model = source
    if trim_vocabulary:
        model = recognise(trim(source, kept, trim_vocabulary, layout, progress))
        lexicons = [renumbered(each, source.vocabulary, model.vocabulary) for each in lexicons]
    if shortlist and shortlist >= len(model.vocabulary):
        progress.note(f"No shortlist: there are only {len(model.vocabulary):,} words to score.")
        orders = placed(replace(wishes, words=None))  # Nor may the name claim one.
    settled = {
        width: settle(source, width, dials, tune_on, progress, layout)
        for width in dict.fromkeys(order.spec.width for order in orders)
    }
    orders = [order.with_spec(dials=settled[order.spec.width]) for order in orders]
    return _fulfil_all(orders, _Job(source, model, lexicons, sample, gate, archive), progress)


def _check_dials(dials: Dials, source: Checkpoint) -> None:
    dials.check(source.model.config)
    if wants_roster(dials) and not source.model.config.experts:
        raise EdwardError(
            "this model is dense, and so has no roster of experts.\n"
            "Leave out --roe-temperature and --seed."
        )


def _fulfil_all(orders: Sequence[Order], job: _Job, progress: Progress) -> list[Exported]:
    results = []
    for number, order in enumerate(orders, 1):
        count = f"{number} of {len(orders)}, " if len(orders) > 1 else ""
        try:
            with explain_out_of_memory("Lower --width."):
                about = progress.about(f"Exporting {count}{order}")
                results.append(_fulfil_or_retry(order, job, about))
        except Exception as error:  # Whatever it is, it need not befall the other bundles.
            if len(orders) == 1:
                raise
            progress.noise(traceback.format_exc())
            cause = str(error) if isinstance(error, EdwardError) else repr(error)
            results.append(replace(_unwritten(order), error=cause))
    return results


def _check_place(out: Path, validating: bool, archiving: bool) -> None:
    if archiving:
        archive_path(out)
    check_replaceable(out, "bundle", own_files)
    if not validating and own_files(out) and read_manifest(out).validation:
        raise EdwardError(
            f"{out} passed its gate, and only a bundle that also passes may replace it.\n"
            "Drop --no-validate, or choose another --out."
        )


def _fulfil_or_retry(order: Order, job: _Job, progress: Progress) -> Exported:
    result = _fulfil(order, job, progress)
    has_second_way = order.format.precision == "int4" and is_small(job.model.model.config)
    if result.path or not (result.validation and has_second_way):
        return result
    progress.note(
        f"At {result.bytes / 1e6:.2f} MB, {order} failed its gate "
        f"({'; '.join(result.validation.failures)}). Trying again with all of its attention and "
        "vocabulary in int8. A larger --validate-on judges with less noise."
    )
    return _fulfil(replace(order, format=replace(order.format, cautious=True)), job, progress)


def _fulfil(order: Order, job: _Job, progress: Progress) -> Exported:
    model, sample = job.model, job.sample
    try:
        with locked(order.out), staged(order.out, "bundle", own_files) as folder:
            if order.measures_routing:
                faster = faster_routing(model, order.spec, order.format, folder, progress)
                order = order.with_spec(routing=faster)
            bundle = write_model(folder, model, order.spec, order.format, progress, job.lexicons)
            verdict = run_gate(bundle, job.source, sample, job.gate, progress) if sample else None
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
    if job.archive:
        return replace(result, path=order.out, archive=write_archive(order.out))
    warn_if_stale(order.out, progress)
    return replace(result, path=order.out)


def _unwritten(order: Order) -> Exported:
    spec, format = order.spec, order.format
    made = (format.target.name, spec.width, format.precision, spec.routing)
    return Exported(None, *made, shortlist=spec.words, dials=spec.dials)
