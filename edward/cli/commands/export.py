from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from edward.cli.command import BAD_INPUT, MISSED_GATE, Command, Outcome
from edward.cli.commands import gate
from edward.cli.console import Console
from edward.cli.options import choice, listing, option, paths, positive, switch
from edward.cli.shared_flags import TUNE_ON, DialFlags, GateFlags, LayoutFlags, default_model
from edward.cli.tables import megabytes, table

if TYPE_CHECKING:
    from edward_export import Exported


class Export(DialFlags, GateFlags, LayoutFlags, Command):
    """Export a checkpoint, and prove that it translates alike."""

    checkpoint: str = default_model("CHECKPOINT", "a checkpoint or 'starter'")
    widths: list[str] = listing(
        "--width N,…|all",
        "any width in the trained range (default: the widest)",
        lambda text: text if text == "all" else positive(text),
    )
    targets: list[str] = listing(
        "--target T,…|all", "onnx (default), native, executorch, coreml, litert"
    )
    precisions: list[str] = listing("--precision P,…|all", "int8 (default), int4, fp16, fp32")
    tflite_runtime: bool = switch("--tflite-runtime", "litert: also run on tflite-runtime 2.14")
    directions: list[str] = listing("--direction D,…", "keep only these (default: all)")
    routing: Literal["auto", "sparse", "dense"] = choice(
        "--routing", "default: auto, by the size of an expert"
    )
    shortlist: int = option("--shortlist N", "score only N likely words for a sentence", positive)
    trim_vocabulary: list[str] = paths(
        "--trim-vocabulary CORPUS,…", "drop the pieces that text like this does without"
    )
    validate_on: list[str] = paths(
        "--validate-on CORPUS,…", "default: the checkpoint's sample, or packaged text"
    )
    no_validate: bool = switch("--no-validate", "skip the gate")
    tune_on: str = TUNE_ON
    archive: bool = switch("--archive", "also write each bundle as one reproducible zip")
    out: str = option("--out DIR", "the bundle, or the parent of several (default: ./bundles)")

    def run(self, console: Console) -> Outcome:
        from edward_export import export

        options = self.keywords(Export, "no_validate")
        for name in ("widths", "targets", "precisions"):
            if "all" in options.get(name, ()):
                options[name] = "all"
        bundles = export(
            self.checkpoint,
            **options,
            validate=not self.no_validate,
            dials=self.dials(),
            layout=self.layout,
            gate=self.gate,
            progress=console,
        )
        for bundle in bundles:
            if bundle.error:
                console.error(f"{_name(bundle)}: {bundle.error}")
            elif bundle.validation and not bundle.validation.passed:
                gate.show_failure(_name(bundle), bundle.validation, console)
        status = 0
        if not all(bundle.path for bundle in bundles):
            status = BAD_INPUT if any(bundle.error for bundle in bundles) else MISSED_GATE
        summary = table(["bundle", "size", *gate.HEADER], _rows(bundles))
        notes = "\n".join(dict.fromkeys(_notes(bundles)))
        return Outcome({"bundles": bundles}, f"{notes}\n\n{summary}".lstrip("\n"), status)


def _name(bundle: "Exported") -> str:
    return f"width {bundle.width}, {bundle.target} {bundle.precision}"


def _rows(bundles: Sequence["Exported"]) -> Iterator[list[object]]:
    for bundle in bundles:
        name = bundle.path or f"({_name(bundle)}: not written)"
        if bundle.error:
            yield from gate.rows([name, "-"], None, "ERROR")
        else:
            yield from gate.rows([name, megabytes(bundle.bytes)], bundle.validation)


def _notes(bundles: Sequence["Exported"]) -> Iterator[str]:
    for bundle in bundles:
        if delegation := bundle.delegation:
            yield (
                f"{bundle.target} {bundle.precision}: {delegation.backend} took "
                f"{delegation.matmul_share:.1%} of the matmul weights. "
                f"Fell back: {', '.join(delegation.fallbacks) or 'nothing'}."
            )
    for bundle in bundles:
        if bundle.validation:
            yield f"{bundle.target}: {gate.footnote(bundle.validation)}"
    for bundle in bundles:
        if archive := bundle.archive:
            yield f"Wrote {archive.path}. Its manifest's SHA-256 is {archive.manifest_sha256}."
