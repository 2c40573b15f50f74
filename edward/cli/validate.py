"""Run a bundle beside the checkpoint that it came from."""

import argparse

from edward.cli import gate, layout
from edward.cli.command import MISSED_GATE, Outcome
from edward.cli.console import Console, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("bundle", metavar="BUNDLE")
    add("--checkpoint", metavar="CHECKPOINT", help="default: where it lay at the export")
    add("--corpus", metavar="CORPUS", help="default: the checkpoint's validation sample")
    gate.add_arguments(parser)
    layout.add_arguments(parser)


def run(arguments: argparse.Namespace, console: Console) -> Outcome:
    from edward_export import validate

    verdict = validate(
        arguments.bundle,
        checkpoint=arguments.checkpoint,
        corpus=arguments.corpus,
        layout=layout.from_arguments(arguments),
        gate=gate.from_arguments(arguments),
        progress=console,
    )
    if not verdict.passed:
        console.error(gate.explain_failure(arguments.bundle, verdict))
    text = table(["bundle", *gate.HEADER], [[arguments.bundle, *gate.cells(verdict)]])
    status = 0 if verdict.passed else MISSED_GATE
    return Outcome(verdict, f"{text}\n\n{gate.footnote(verdict)}", status)
