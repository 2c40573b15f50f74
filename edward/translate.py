"""`edward translate`, as a function."""

from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from edward.opened_model import open_model, while_translating
from edward.progress import SILENT, Progress
from edward_runtime.directions import find_direction

__all__ = ["translate"]


def translate(
    model: str | Path | None,
    lines: Iterable[str],
    *,
    direction: str | None = None,
    width: int | None = None,
    beam: int = 1,
    threads: int | None = None,
    device: str = "auto",
    read_ahead: int = 1024,
    progress: Progress = SILENT,
) -> Iterator[str]:
    """Yield one translation for each line, holding no more than `read_ahead` lines at a time."""
    with while_translating():
        opened = open_model(model, threads, device, progress)
        find_direction(direction, opened.directions)
        translator = opened.translator(opened.widths[-1] if width is None else width)
        stream = iter(lines)
        while chunk := list(islice(stream, read_ahead)):
            yield from translator.translate_batch(chunk, direction, beam)
