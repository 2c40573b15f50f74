"""Preview, count and convert a corpus."""

import argparse

from edward.cli import layout
from edward.cli.command import Outcome
from edward.cli.console import Console, table

_PREVIEW_CHARACTERS = 48


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("corpus", metavar="CORPUS", help="a folder, a prefix, or a file with both languages")
    add("--direction", metavar="D", help="such as de-en (default: the two languages that it has)")
    add("--output", metavar="FILE.jsonl", help="write the pairs that are kept")
    layout.add_arguments(parser)


def run(arguments: argparse.Namespace, console: Console) -> Outcome:
    from edward.corpus import corpus
    from edward.data.prepare.cleaning import describe_dropped

    report = corpus(
        arguments.corpus,
        direction=arguments.direction,
        layout=layout.from_arguments(arguments),
        output=arguments.output,
        progress=console,
    )
    rows = [[_shortened(text) for text in pair] for pair in report.preview]
    splits = ", ".join(f"{count:,} {split}" for split, count in report.splits.items())
    lines = [
        table(report.direction.split("-"), rows, text_columns=2),
        "",
        f"{report.pairs:,} pairs: {splits}. Dropped: {describe_dropped(report.dropped)}.",
    ]
    if arguments.output:
        lines.append(f"Written to {arguments.output}.")
    return Outcome(report, "\n".join(lines))


def _shortened(text: str) -> str:
    return text if len(text) <= _PREVIEW_CHARACTERS else f"{text[: _PREVIEW_CHARACTERS - 1]}…"
