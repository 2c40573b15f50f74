import os
import sys
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO, Literal

from edward.cli.command import BAD_INPUT, Command, Outcome, refuse_overwriting
from edward.cli.console import Console
from edward.cli.options import choice, option, positive, switch
from edward.cli.shared_flags import (
    BEAM,
    DEVICE,
    ENCODING,
    SAMPLES,
    TUNE_ON,
    UNTRAINED_WIDTH,
    DialFlags,
    default_model,
)
from edward.store.locations import refuse_writing_into
from edward_runtime.errors import EdwardError, OtherLanguage


class Translate(DialFlags, Command):
    """Translate text, one line out for each line in; or HTML, Markdown or subtitles."""

    model: str = default_model("MODEL", "a bundle, a folder of them, a checkpoint or 'starter'")
    direction: str = option("--direction D", "such as de-en or auto-en; needed if it has several")
    width: int = option("--width N", "for a checkpoint (default: the widest)", positive)
    untrained_width: bool = UNTRAINED_WIDTH
    beam: int = BEAM
    samples: int = SAMPLES
    glossary: str = option("--glossary FILE", "a table of terms and their translations")
    raw: bool = switch("--raw", "give the model each line as it is")
    threads: int = option("--threads N", "default: 1 for a bundle, else all cores", positive)
    device: str = DEVICE
    input: str = option("--input FILE", "default: stdin")
    output: str = option("--output FILE", "default: stdout")
    format: Literal["text", "html", "markdown", "subtitles"] = choice(
        "--format", "default: by the suffix of --input, else text"
    )
    encoding: str = ENCODING
    tune_on: str = TUNE_ON

    def run(self, console: Console) -> Outcome:
        from edward.documents import format_of, read_file
        from edward.translate import translate

        self._check_streams()
        format, left = format_of(self.input, self.format), _LeftAlone(console)
        if self.raw and format != "text":
            raise EdwardError(f"--raw would damage {format}.\nLeave it out, or add --format text.")
        with Path(self.input).open("rb") if self.input is not None else nullcontext() as file:
            stream, name = file or sys.stdin.buffer, self.input or "the input"
            source, ending = _Source(stream, name, self.encoding), "\n" if format == "text" else ""
            translations = translate(
                self.model,
                source if format == "text" else [read_file(stream, name, format, self.encoding)],
                **self.keywords(Translate, "input", "output", "format", "untrained_width"),
                dials=self.dials(self.untrained_width),
                is_ready=source.is_ready,
                on_other_language=left.add,
                progress=console,
            )
            # On a terminal, the translations are their own progress.
            on_screen = self.output is None and not self.json and sys.stdout.isatty()
            translations = _with_progress(translations, source, console, on_screen)
            if self.output is not None:
                from edward.store.atomic import open_output

                with open_output(Path(self.output)) as out:
                    lines = _write(translations, out, ending)
                return Outcome({"output": self.output, "lines": lines}, "", left.status)
            if self.json:
                return Outcome({"translations": list(translations)}, "", left.status)
            _write(translations, sys.stdout.buffer, ending)
            return Outcome(None, "", left.status)

    def _check_streams(self) -> None:
        if self.input is None and sys.__stdin__ is None:
            raise EdwardError("stdin is closed.\nName a file with --input.")
        if self.output is None and sys.__stdout__ is None:
            raise EdwardError("stdout is closed.\nName a file with --output.")
        refuse_overwriting(self.output or 1, self.input or 0, self.glossary, self.tune_on)
        if self.output is not None:
            refuse_writing_into(self.model, self.output)


class _LeftAlone:
    """Reports the lines in a language that no bundle has."""

    def __init__(self, console: Console) -> None:
        self._console, self.status = console, 0

    def add(self, number: int, error: OtherLanguage) -> None:
        language = repr(error.language) if error.language else "an unknown language"
        self._console.note(f"Line {number} is in {language}, which no bundle has: it is copied.")
        self.status = BAD_INPUT


class _Source:
    """The input's lines. Whoever types or pipes one at a time gets its answer at once."""

    def __init__(self, stream: IO[bytes], name: str, encoding: str | None) -> None:
        self._stream, self._name, self._encoding = stream, name, encoding
        self._arrived: deque[str] = deque()
        self.share_read: float | None = None

    def __iter__(self) -> Iterator[str]:
        from edward_runtime.text.lines import read_line_groups

        for group in read_line_groups(self._stream, self._name, self._encoding):
            with suppress(OSError, ZeroDivisionError):  # A pipe has no size.
                self.share_read = self._stream.tell() / os.fstat(self._stream.fileno()).st_size
            self._arrived.extend(group)
            while self._arrived:
                yield self._arrived.popleft()

    def is_ready(self) -> bool:
        return bool(self._arrived)


def _with_progress(
    translations: Iterable[str], source: _Source, console: Console, on_screen: bool
) -> Iterator[str]:
    for count, translation in enumerate(translations, start=1):
        if on_screen:
            console.clear()
        yield translation
        if count % 64 == 0 and not on_screen:
            console.status(f"Translated {count:,} lines", source.share_read)


def _write(translations: Iterable[str], file: IO[bytes], ending: str) -> int:
    lines = 0
    for translation in translations:
        file.write(f"{translation}{ending}".encode())
        file.flush()
        lines += len(f"{translation}{ending}".removesuffix("\n").split("\n"))
    return lines
