"""Score a model on test corpora with BLEU, chrF and TER."""

import argparse

from edward.cli import layout
from edward.cli.command import Outcome, add_beam, add_device, listing, positive
from edward.cli.console import Console, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", metavar="MODEL", help="a bundle, a checkpoint or 'starter'")
    add("corpora", nargs="+", metavar="CORPUS", help="a folder of splits, a prefix, or a file")
    add("--direction", **listing(), metavar="D,…", help="default: all that both have")
    add("--width", **listing(positive), metavar="N,…", help="default: all trained widths")
    add_beam(parser)
    add("--limit", type=positive, metavar="N", help="score only the first N sentences")
    add_device(parser)
    layout.add_arguments(parser)


def run(arguments: argparse.Namespace, console: Console) -> Outcome:
    from edward.evaluate import evaluate

    results = evaluate(
        arguments.model,
        *arguments.corpora,
        directions=arguments.direction,
        layout=layout.from_arguments(arguments),
        widths=arguments.width,
        beam=arguments.beam,
        limit=arguments.limit,
        device=arguments.device,
        progress=console,
    )
    header = ["corpus", "direction", "width", "BLEU", "chrF", "TER", "active experts"]
    rows = [
        [
            result.corpus,
            result.direction,
            result.width,
            *(f"{score:.1f}" for score in (result.bleu, result.chrf, result.ter)),
            "-" if result.active_experts is None else f"{result.active_experts:.2f}",
        ]
        for result in results
    ]
    signatures = "\n".join(dict.fromkeys(f"BLEU: {result.signature}" for result in results))
    return Outcome({"results": results}, f"{table(header, rows, text_columns=2)}\n\n{signatures}")
