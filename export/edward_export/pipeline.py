"""An export as its steps: plan, cut, quantise, lower, package, gate."""

import traceback
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

from edward.data.read.layout import Layout
from edward.inference.dials import AS_TRAINED, Dials
from edward.inference.memory import explain_out_of_memory
from edward.lists import Locations, locations
from edward.progress import SILENT, Progress
from edward.store.atomic import locked, staged
from edward.store.checkpoint import Checkpoint, load_checkpoint
from edward.store.origin import remember_origin
from edward_export.bundle.archive import Archive, has_archive, write_archive
from edward_export.bundle.packaging import own_files, package, write_documents
from edward_export.gate.limits import TRIMMING_LOSS, Gate
from edward_export.gate.sample import choose_sample, unseen_sample
from edward_export.gate.validation import Validator
from edward_export.gate.verdict import Verdict
from edward_export.plan import ExportOptions, kept_directions, plan
from edward_export.quantise import quantise
from edward_export.quantise.sensitivity import is_small
from edward_export.spec import BundleSpec
from edward_export.targets.conversion import lower
from edward_export.variant.cut import cut
from edward_export.variant.shortlist import stored_lexicons
from edward_export.variant.trimming import trim
from edward_export.variant.usage import read_usage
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

    @classmethod
    def unwritten(cls, spec: BundleSpec, error: str | None = None) -> "Exported":
        made = (spec.target.name, spec.width, spec.precision, spec.routing)
        return cls(None, *made, error=error, shortlist=spec.shortlist, dials=spec.dials)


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
    trim_vocabulary: Locations = None,
    tflite_runtime: bool = False,
    validate: bool = True,
    validate_on: Locations = None,
    layout: Layout | None = None,
    gate: Gate | None = None,
    archive: bool = False,
    out: str | Path | None = None,
    progress: Progress = SILENT,
) -> list[Exported]:
    """Write one bundle for each width, target and precision; by default the widest."""
    options = ExportOptions(
        widths=widths,
        targets=targets,
        precisions=precisions,
        directions=directions,
        routing=routing,
        shortlist=shortlist,
        dials=dials,
        tune_on=tune_on,
        trim_vocabulary=trim_vocabulary,
        tflite_runtime=tflite_runtime,
        validate=validate,
        validate_on=validate_on,
        layout=layout,
        gate=gate or Gate(),
        archive=archive,
        out=out,
    )
    source = load_checkpoint(checkpoint, progress)
    specs = plan(source, options, progress)
    exporter = Exporter.of(source, options, progress)
    if shortlist and shortlist >= (words := len(exporter.model.vocabulary)):
        progress.note(f"No shortlist: there are only {words:,} words to score.")
        specs = plan(source, replace(options, shortlist=None), SILENT)  # Nor may a name claim one.

    results = []
    for number, (folder, spec) in enumerate(specs.items(), 1):
        count = f"{number} of {len(specs)}, " if len(specs) > 1 else ""
        try:
            built = exporter.build(spec, folder, progress.about(f"Exporting {count}{spec}"))
            # An earlier export's archive must not stay beside a bundle that has changed.
            if built.path and (archive or has_archive(folder)):
                built = replace(built, archive=write_archive(folder))
            results.append(built)
        except Exception as error:  # Whatever it is, it need not befall the other bundles.
            if len(specs) == 1:
                raise
            results.append(Exported.unwritten(spec, describe_error(error, progress)))
    return results


@dataclass(frozen=True)
class Exporter:
    """Builds the bundles of one checkpoint."""

    source: Checkpoint
    model: Checkpoint
    """`source`, with its vocabulary trimmed if that was asked for."""
    validator: Validator | None

    @classmethod
    def of(cls, source: Checkpoint, options: ExportOptions, progress: Progress) -> "Exporter":
        directions, layout = kept_directions(source, options.directions), options.layout
        model, sample, unseen = source, None, None
        if options.validate:
            sample = choose_sample(source, directions, options.validate_on, layout, progress)
        if corpora := locations(options.trim_vocabulary):
            usage = read_usage(source.vocabulary, directions, corpora, layout, progress)
            unseen = unseen_sample(source, directions, sample, usage)
            progress.status("Trying the smaller vocabulary")
            limit = options.gate.max_chrf_loss
            model = trim(source, usage, unseen.pairs, TRIMMING_LOSS if limit is None else limit)
            progress.note(
                f"Keeping {len(model.vocabulary):,} of {len(source.vocabulary):,} pieces: the "
                f"{len(usage.targets):,} of the corpus, and what other text needs."
            )
        validator = Validator(source, sample, options.gate, unseen) if sample else None
        return cls(source, model, validator)

    @cached_property
    def _lexicons(self) -> Mapping[str, Lexicon]:
        return stored_lexicons(self.source, self.model.vocabulary)

    def build(self, spec: BundleSpec, out: Path, progress: Progress) -> Exported:
        """One bundle, which takes the place of `out` unless it fails its gate."""
        spec.target.require()
        try:
            with locked(out), staged(out, "bundle", own_files) as folder:
                result = self._write(spec, folder, progress)
                if result.validation and not result.validation.passed:
                    raise _Rejected("; ".join(result.validation.failures))
        except _Rejected as failures:
            if not (safer := _with_less_in_int4(self.model, spec)):
                return result
            progress.note(
                f"At {result.bytes / 1e6:.2f} MB, {spec} failed its gate ({failures}). Trying "
                "again with all of its attention and vocabulary in int8. A larger `validate_on` "
                "judges with less noise."
            )
            return self.build(safer, out, progress)
        remember_origin(self.source)
        return replace(result, path=out)

    @explain_out_of_memory("Choose narrower `widths`.")
    def _write(self, spec: BundleSpec, folder: Path, progress: Progress) -> Exported:
        progress.status("cutting")
        variant = cut(self.model, spec)
        variant = quantise(variant, spec, spec.vocabulary_of(self.model), progress)
        lowered = lower(variant, spec, folder, progress)
        del variant  # The gate needs the room.
        bundle = package(
            folder, self.model, spec, lowered, self._lexicons if spec.shortlist else {}
        )
        verdict = self.validator.run(bundle, progress) if self.validator else None
        size = write_documents(bundle, verdict.figures() if verdict else None).bytes
        return replace(
            Exported.unwritten(spec), bytes=size, validation=verdict, delegation=lowered.delegation
        )


def describe_error(error: Exception, progress: Progress) -> str:
    """For work that goes on after it. The traceback is there for whoever asks."""
    progress.noise("".join(traceback.format_exception(error)))
    return str(error) if isinstance(error, EdwardError) else repr(error)


class _Rejected(Exception):
    """Leaves the staging block without putting the bundle in place."""


def _with_less_in_int4(model: Checkpoint, spec: BundleSpec) -> BundleSpec | None:
    may_help = spec.precision == "int4" and is_small(model.model.config)
    safer = replace(spec, int4_experts_only=True)
    return safer if may_help and safer != spec else None
