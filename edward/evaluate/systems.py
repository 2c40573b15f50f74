"""What can be scored: a model, or a file of what another system translated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from edward.data.read.discovery import monolingual_language
from edward.data.read.files import File
from edward.data.read.formats import FORMATS
from edward.data.read.languages import matching, matching_directions, model_direction
from edward.evaluate.scored_text import ScoredText
from edward.evaluate.sentences import read_scored_lines
from edward.inference.dials import Dials
from edward.inference.opened_model import OpenedModel
from edward.store.json_lines import SUFFIXES
from edward_runtime.directions import languages_of
from edward_runtime.errors import EdwardError
from edward_runtime.text.glossary import Glossary
from edward_runtime.translator import Translator


@dataclass(frozen=True)
class ModelSystem:
    """A model with all that decides its translations."""

    opened: OpenedModel
    width: int
    dials: Dials
    beam: int
    samples: int = 1
    glossaries: Mapping[str, Glossary] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return self.opened.provenance.name

    @cached_property
    def translator(self) -> Translator:
        return self.opened.translator(self.width, self.dials)

    def translate(self, text: ScoredText) -> list[str]:
        return self.translator.translate_batch(
            [pair.source for pair in text.pairs],
            model_direction(text.direction, self.opened.directions),
            self.beam,
            glossary=self.glossaries.get(text.direction),
            samples=self.samples,
            seed=self.dials.seed or 0,
        )


@dataclass(frozen=True)
class TranslatedFile:
    """A translation a line, or the output of an earlier `evaluate`."""

    file: File
    width = None

    def __post_init__(self) -> None:
        """A table's rows would pass for translations, and make a baseline that any model beats."""
        if self.file.name.suffix.lower() in FORMATS.keys() - {".txt", *SUFFIXES}:
            raise EdwardError(
                f"{self.file} is neither a model nor plain text.\nGive a model's folder, a text "
                "file with a translation on each line, or the .jsonl of an earlier `output`."
            )

    @property
    def name(self) -> str:
        return self.file.path.name

    def serves(self, directions: Sequence[str]) -> list[str]:
        """Those that it may hold, as far as its name or its content says."""
        if self.is_scored:
            fitting = [one for one in directions if matching_directions(one, list(self._scored))]
        else:
            named = monolingual_language(self.file.path)
            fitting = [d for d in directions if named and matching(named, languages_of(d)[1:])]
        return fitting or list(directions)

    def translate(self, text: ScoredText) -> list[str]:
        if self.is_scored:
            own = matching_directions(text.direction, list(self._scored))
            known = self._scored[own[0]] if own else {}
            if missing := [pair for pair in text.pairs if pair.source not in known]:
                raise EdwardError(
                    f"{self.file} has no {text.direction} translation of {missing[0].source!r}.\n"
                    f"Give one that was made from all of {text.corpus.name}."
                )
            return [known[pair.source] for pair in text.pairs]
        lines = list(self.file.lines())
        while len(lines) > text.total and not lines[-1].strip():
            lines.pop()
        if len(lines) not in (text.total, text.places[-1] + 1):
            raise EdwardError(
                f"{self.file} has {len(lines):,} lines, but {text.corpus.name} has {text.total:,} "
                f"{text.direction} pairs to score.\nGive one translation for each, in their order."
            )
        return [lines[place] for place in text.places]

    @property
    def is_scored(self) -> bool:
        return self.file.name.suffix.lower() in SUFFIXES

    @cached_property
    def _scored(self) -> dict[str, dict[str, str]]:
        """Translations by direction and source. Of several widths, the widest."""
        scored: dict[str, dict[str, str]] = {}
        for line in sorted(read_scored_lines(self.file.path), key=lambda line: line.width or 0):
            scored.setdefault(line.direction, {})[line.source] = line.translation
        return scored


System = ModelSystem | TranslatedFile


def is_translations(given: str | Path | None) -> bool:
    """A model is a folder. What is not, such as a pipe, can only be text."""
    if given is None or given == "starter":
        return False
    path = Path(given)
    return path.exists() and not path.is_dir() and path.suffix not in (".zip", ".safetensors")
