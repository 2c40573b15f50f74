"""Translate text, one line out for each line in."""

import argparse
import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import IO

from edward.cli import dials
from edward.cli.command import Outcome, add_beam, add_device, add_model, positive
from edward.cli.console import Console


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser, "MODEL", "a bundle, a checkpoint or 'starter'")
    add = parser.add_argument
    add("--direction", metavar="D", help="such as de-en; needed if the model has several")
    add("--width", type=positive, metavar="N", help="for a checkpoint (default: the widest)")
    add_beam(parser)
    add("--glossary", type=Path, metavar="FILE", help="a table of terms and their translations")
    add("--raw", action="store_true", help="give the model each line as it is")
    add("--threads", type=positive, metavar="N", help="default: 1 for a bundle, else all cores")
    add_device(parser)
    add("--input", type=Path, metavar="FILE", help="default: stdin")
    add("--output", type=Path, metavar="FILE", help="default: stdout")
    dials.add_arguments(parser)


def run(arguments: argparse.Namespace, console: Console) -> Outcome:
    from edward.translate import translate

    with ExitStack() as stack:
        stream = sys.stdin.buffer
        if arguments.input:
            stream = stack.enter_context(arguments.input.open("rb"))
        source = _Source(stream, str(arguments.input or "the input"))
        translations = translate(
            arguments.model,
            source,
            direction=arguments.direction,
            width=arguments.width,
            beam=arguments.beam,
            glossary=arguments.glossary,
            raw=arguments.raw,
            threads=arguments.threads,
            device=arguments.device,
            dials=dials.from_arguments(arguments),
            samples=arguments.samples,
            tune_on=arguments.tune_on,
            is_ready=source.is_ready,
            progress=console,
        )
        # On a terminal, the translations are their own progress.
        if arguments.output or arguments.json or not sys.stdout.isatty():
            translations = _with_progress(translations, source, console)
        if arguments.output:
            from edward.store.atomic import open_output

            with open_output(arguments.output) as file:
                lines = _write(translations, file)
            return Outcome({"output": arguments.output, "lines": lines}, "")
        if arguments.json:
            return Outcome({"translations": list(translations)}, "")
        _write(translations, sys.stdout.buffer)
        return Outcome(None, "")


class _Source:
    """The input's lines. Whoever types or pipes one at a time gets its answer at once."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._stream, self._name = stream, name
        self._arrived: deque[str] = deque()
        self.share_read: float | None = None

    def __iter__(self) -> Iterator[str]:
        from edward_runtime.text.lines import read_line_groups

        for group in read_line_groups(self._stream, self._name):
            with suppress(OSError, ZeroDivisionError):  # A pipe has no size.
                self.share_read = self._stream.tell() / os.fstat(self._stream.fileno()).st_size
            self._arrived.extend(group)
            while self._arrived:
                yield self._arrived.popleft()

    def is_ready(self) -> bool:
        return bool(self._arrived)


def _with_progress(translations: Iterable[str], source: _Source, console: Console) -> Iterator[str]:
    for count, translation in enumerate(translations, start=1):
        yield translation
        if count % 64 == 0:
            console.status(f"Translated {count:,} lines", source.share_read)


def _write(translations: Iterable[str], file: IO[bytes]) -> int:
    lines = 0
    for translation in translations:
        file.write(f"{translation}\n".encode())
        file.flush()
        lines += 1
    return lines
