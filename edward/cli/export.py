"""Cut a checkpoint to a width, export it, and prove that the export translates alike."""

import argparse

from edward.cli import gate, layout
from edward.cli.command import MISSED_GATE, Outcome, add_model, listing, positive
from edward.cli.console import Console, megabytes, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser, "CHECKPOINT", "a checkpoint or 'starter'")
    add = parser.add_argument
    add(
        "--width",
        **listing(lambda text: text if text == "all" else positive(text)),
        metavar="N,…|all",
        help="any width in the trained range (default: the narrowest)",
    )
    add("--target", **listing(), metavar="T,…|all", help="onnx (default)")
    add("--precision", **listing(), metavar="P,…", help="int8 (default) or fp32")
    add("--direction", **listing(), metavar="D,…", help="keep only these (default: all)")
    add("--routing", choices=["auto", "sparse", "dense"], default="auto", help="default: auto")
    proof = parser.add_mutually_exclusive_group().add_argument
    proof("--validate-on", metavar="CORPUS", help="default: the checkpoint's validation sample")
    proof("--no-validate", action="store_true", help="skip the gate")
    add("--out", metavar="DIR", help="the bundle, or the parent of several (default: ./bundles)")
    gate.add_arguments(parser)
    layout.add_arguments(parser)


def run(arguments: argparse.Namespace, console: Console) -> Outcome:
    from edward_export import export

    bundles = export(
        arguments.model,
        widths="all" if "all" in arguments.width else arguments.width,
        targets="all" if "all" in arguments.target else arguments.target or ["onnx"],
        precisions=arguments.precision or ["int8"],
        directions=arguments.direction,
        routing=arguments.routing,
        validate=not arguments.no_validate,
        validate_on=arguments.validate_on,
        layout=layout.from_arguments(arguments),
        gate=gate.from_arguments(arguments),
        out=arguments.out,
        progress=console,
    )
    rows = []
    for bundle in bundles:
        what = f"width {bundle.width}, {bundle.target} {bundle.precision}"
        if bundle.validation and not bundle.validation.passed:
            console.error(gate.explain_failure(what, bundle.validation))
        name = bundle.path or f"({what}: not written)"
        rows.append([name, megabytes(bundle.bytes), *gate.cells(bundle.validation)])
    text = table(["bundle", "size", *gate.HEADER], rows)
    if bundles[0].validation:
        text += f"\n\n{gate.footnote(bundles[0].validation)}"
    written = all(bundle.path for bundle in bundles)
    return Outcome({"bundles": bundles}, text, 0 if written else MISSED_GATE)
