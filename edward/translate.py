"""`edward translate`, as a function."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from operator import length_hint
from pathlib import Path

from edward.data.read.layout import Layout
from edward.inference.dials import AS_TRAINED, Dials
from edward.inference.opened_model import open_model, while_translating
from edward.progress import SILENT, Progress
from edward.store.locations import holds_bundles
from edward_runtime.directions import find_direction, languages_of
from edward_runtime.errors import EdwardError, OtherLanguage
from edward_runtime.routes import AUTO, find_route, find_sides
from edward_runtime.text.document import Document
from edward_runtime.text.glossary import Glossary
from edward_runtime.translator import Translator

__all__ = ["Dials", "translate"]

# Enough to sort into batches of even length.
_MOST_LINES, _MOST_CHARACTERS = 1024, 1 << 16


def translate(
    model: str | Path | None,
    lines: Iterable[str | Document],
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
    on_other_language: Callable[[int, OtherLanguage], None] | None = None,
    progress: Progress = SILENT,
) -> Iterator[str]:
    """Yield one translation for each line, in bounded memory, or for each `Document`.

    Lines are read ahead and batched for as long as `is_ready` says that the next needs no wait.
    `encoding` is that of the files `glossary` and `tune_on`. With `auto`, a line in a language that
    no bundle has is an error, unless `on_other_language` takes its number; then it is copied.
    """
    with while_translating():
        if model and model != "starter" and holds_bundles(Path(model)):
            if width is not None or dials != AS_TRAINED or tune_on is not None:
                raise EdwardError(
                    f"the bundles in {model} run as they were exported.\n"
                    "Leave out `width` and the dials, or give one bundle's folder."
                )
            translator, seed = Translator.load(model, threads or 1, cache=False), 0
        else:
            opened = open_model(model, threads, device, progress)
            _spelled(direction, opened.directions)  # Refused before any tuning.
            width = opened.widths[-1] if width is None else width
            if dials.has_auto or dials.changes_gates or tune_on is not None:
                from edward.evaluate.tuning import resolve_dials  # Brings in the corpus readers.

                layout = Layout(encoding=encoding)
                dials = resolve_dials(opened, width, dials, tune_on, progress, layout)
            translator = opened.translator(width, dials)
            seed = opened.in_effect(width, dials).seed or 0
        for problem in (known_problems := translator.problems):
            progress.note(problem)
        direction = _spelled(direction, translator.directions)
        if isinstance(glossary, str | Path):
            from edward.glossary import read_glossary  # Brings in the corpus readers.

            glossary = read_glossary(glossary, _ends(direction, translator), progress, encoding)

        def translated(chunk: list[str | Document], number: int) -> list[str]:
            try:
                return translator.translate_batch(
                    chunk, direction, beam, glossary=glossary, raw=raw, samples=samples, seed=seed
                )
            except OtherLanguage as error:
                if half := len(chunk) // 2:
                    first, second = chunk[:half], chunk[half:]
                    return translated(first, number) + translated(second, number + half)
                if not on_other_language or not isinstance(line := chunk[0], str):
                    raise
                on_other_language(number, error)
                return [line]

        number = 1
        for chunk in _chunks([lines] if isinstance(lines, str) else lines, is_ready):
            yield from translated(chunk, number)
            number += len(chunk)
        for problem in translator.problems[len(known_problems) :]:
            progress.note(problem)


def _spelled(direction: str | None, known: Sequence[str]) -> str:
    """As a translator takes it. Here it may also be `German-English` or `deu-eng`."""
    if direction and not find_sides(direction, known):
        from edward.data.read.languages import spell_direction  # Brings in the CLDR.

        spelled = "" if direction.lower().startswith(AUTO) else spell_direction(direction)
        direction = spelled if find_sides(spelled, known) else direction
    if direction and find_sides(direction, known):
        return direction
    return known[find_direction(direction, known)]


def _ends(direction: str, translator: Translator) -> str:
    """The direction in the bundles' own names, by which a glossary's columns are found."""
    source, target = find_sides(direction, translator.directions) or (AUTO, "")
    if source == AUTO:
        raise EdwardError(
            "a glossary is for one source language.\nName it in `direction`, or use none."
        )
    route = find_route(source, target, translator.directions)
    return f"{languages_of(route[0])[0]}-{languages_of(route[-1])[1]}"


def _chunks(
    lines: Iterable[str | Document], is_ready: Callable[[], bool]
) -> Iterator[list[str | Document]]:
    chunk, characters = [], 0
    for line in lines:
        chunk.append(line)
        characters += length_hint(line)  # What is no text is refused with its chunk.
        if len(chunk) == _MOST_LINES or characters >= _MOST_CHARACTERS or not is_ready():
            yield chunk
            chunk, characters = [], 0
    yield chunk  # Even if empty, so that bad options are refused.
