"""Translate text, one line out for each line in."""

import argparse
import sys
from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path
from typing import IO

from edward.cli.command import Outcome, add_beam, add_device, add_model, positive
from edward.cli.console import Console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser, "MODEL", "a bundle, a checkpoint or 'starter'")
    add = parser.add_argument
    add("--direction", metavar="D", help="such as de-en; needed if the model has several")
    add("--width", type=positive, metavar="N", help="for a checkpoint (default: the widest)")
    add_beam(parser)
    add("--threads", type=positive, metavar="N", help="default: 1 for a bundle, else all cores")
    add_device(parser)
    add("--input", type=Path, metavar="FILE", help="default: stdin")
    add("--output", type=Path, metavar="FILE", help="default: stdout")


def run(arguments: argparse.Namespace, console: Console) -> Outcome:
    from edward.translate import translate
    from edward_runtime.lines import read_lines

    with ExitStack() as stack:
        source = sys.stdin.buffer
        if arguments.input:
            source = stack.enter_context(arguments.input.open("rb"))
        translations = translate(
            arguments.model,
            read_lines(source, str(arguments.input or "the input")),
            direction=arguments.direction,
            width=arguments.width,
            beam=arguments.beam,
            threads=arguments.threads,
            device=arguments.device,
            read_ahead=1 if source.isatty() else 1024,
            progress=console,
        )
        if arguments.output:
            from edward.storage import open_output

            with open_output(arguments.output) as file:
                lines = _write(translations, file)
            return Outcome({"output": arguments.output, "lines": lines}, "")
        if arguments.json:
            return Outcome({"translations": list(translations)}, "")
        _write(translations, sys.stdout.buffer)
        return Outcome(None, "")


def _write(translations: Iterable[str], file: IO[bytes]) -> int:
    lines = 0
    for translation in translations:
        file.write(f"{translation}\n".encode())
        file.flush()
        lines += 1
    return lines
