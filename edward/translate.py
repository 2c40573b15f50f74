"""`edward translate`, as a function."""

from collections.abc import Callable, Iterable, Iterator
from operator import length_hint
from pathlib import Path

from edward.data.read.layout import Layout
from edward.inference.dials import AS_TRAINED, Dials
from edward.inference.opened_model import open_model, while_translating
from edward.progress import SILENT, Progress
from edward_runtime.directions import find_direction
from edward_runtime.text.glossary import Glossary

__all__ = ["Dials", "translate"]

# Enough to sort into batches of even length.
_MOST_LINES, _MOST_CHARACTERS = 1024, 1 << 16


def translate(
    model: str | Path | None,
    lines: Iterable[str],
    *,
    direction: str | None = None,
    width: int | None = None,
    beam: int = 1,
    glossary: str | Path | Glossary | None = None,
    encoding: str | None = None,
    raw: bool = False,
    threads: int | None = None,
    device: str = "auto",
    dials: Dials = AS_TRAINED,
    samples: int = 1,
    tune_on: str | Path | None = None,
    is_ready: Callable[[], bool] = lambda: True,
    progress: Progress = SILENT,
) -> Iterator[str]:
    """Yield one translation for each line, in bounded memory.

    Lines are read ahead and batched for as long as `is_ready` says that the next needs no wait.
    `encoding` is that of the files `glossary` and `tune_on`.
    """
    with while_translating():
        opened = open_model(model, threads, device, progress)
        if direction and direction not in opened.directions:
            from edward.data.read.languages import model_direction  # Brings in the CLDR.

            direction = model_direction(direction, opened.directions)
        direction = opened.directions[find_direction(direction, opened.directions)]
        if isinstance(glossary, str | Path):
            from edward.glossary import read_glossary  # Brings in the corpus readers.

            glossary = read_glossary(glossary, direction, progress, encoding)
        width = opened.widths[-1] if width is None else width
        if dials.has_auto or dials.changes_gates or tune_on is not None:
            from edward.evaluate.tuning import resolve_dials  # Brings in the corpus readers.

            dials = resolve_dials(
                opened, width, dials, tune_on, progress, Layout(encoding=encoding)
            )
        translator, seed = opened.translator(width, dials), opened.in_effect(width, dials).seed or 0
        for chunk in _chunks([lines] if isinstance(lines, str) else lines, is_ready):
            yield from translator.translate_batch(
                chunk, direction, beam, glossary=glossary, raw=raw, samples=samples, seed=seed
            )


def _chunks(lines: Iterable[str], is_ready: Callable[[], bool]) -> Iterator[list[str]]:
    chunk, characters = [], 0
    for line in lines:
        chunk.append(line)
        characters += length_hint(line)  # What is no text is refused with its chunk.
        if len(chunk) == _MOST_LINES or characters >= _MOST_CHARACTERS or not is_ready():
            yield chunk
            chunk, characters = [], 0
    yield chunk  # Even if empty, so that bad options are refused.
