"""Text in, text out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from threading import Event

from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_rules, load_search
from edward_runtime.directions import find_direction
from edward_runtime.errors import EdwardError
from edward_runtime.search.consensus import MAX_SAMPLES
from edward_runtime.search.random_numbers import check_seed
from edward_runtime.search.roster import Roster
from edward_runtime.search.search import Search
from edward_runtime.text.glossary import Glossary
from edward_runtime.text.lines import MAX_LINE_BYTES
from edward_runtime.text.planner import Planner
from edward_runtime.text.rules import TextRules
from edward_runtime.text.vocabulary import utf8
from edward_runtime.translation import (
    PlannedTranslation,
    RawTranslation,
    SearchOptions,
    Translation,
)

MAX_BEAM = 64


class Translator:
    """Translates with one bundle. Make one with `Translator.load`; threads may share it.

    Its methods take the same options:

    - `direction` may be left out if the bundle has only one.
    - `beam` is the size of the search; 1 is greedy.
    - `glossary` fixes how terms are translated.
    - `raw` gives each line to the model as it is, with no text handling.
    - `cancel`, once set from any thread, makes the call raise `Cancelled` within a token.
    - `samples` above 1 adds drawn translations to the search's own, and gives their consensus.
    - `seed` decides what is drawn.
    """

    def __init__(
        self, search: Search, directions: Sequence[str], rules: TextRules | None = None
    ) -> None:
        """Without `rules`, every translation is raw."""
        self.search, self._rules = search, rules
        self._planners: dict[int, Planner] = {}
        self.directions = tuple(directions)

    @classmethod
    def load(
        cls, bundle: str | Path, threads: int = 1, *, roster: Roster | None = None
    ) -> "Translator":
        """Check the bundle's files against its manifest, and get ready to run it.

        A `roster` takes the place of the one that the bundle was exported with, if any.
        """
        if not isinstance(roster, Roster | None):
            raise TypeError("roster takes a Roster, such as Roster(8, temperature=0.1)")
        opened = Bundle.open(bundle)
        return cls.of(opened, load_search(opened, threads, roster))

    @classmethod
    def of(cls, bundle: Bundle, search: Search) -> "Translator":
        """A bundle's directions and text handling, around a search that runs its model."""
        return cls(search, bundle.manifest.directions, load_rules(bundle))

    @property
    def executed_with(self) -> str:
        """The engine that runs the model, with its version."""
        return self.search.backend.name

    def translate(
        self,
        text: str,
        direction: str | None = None,
        beam: int = 1,
        *,
        glossary: Glossary | None = None,
        raw: bool = False,
        cancel: Event | None = None,
        samples: int = 1,
        seed: int = 0,
    ) -> str:
        """Anything from a word to a document. Its line breaks and spacing are kept."""
        [translation] = self.translate_batch(
            [text],
            direction,
            beam,
            glossary=glossary,
            raw=raw,
            cancel=cancel,
            samples=samples,
            seed=seed,
        )
        return translation

    def translate_batch(
        self,
        lines: Iterable[str],
        direction: str | None = None,
        beam: int = 1,
        *,
        glossary: Glossary | None = None,
        raw: bool = False,
        cancel: Event | None = None,
        samples: int = 1,
        seed: int = 0,
    ) -> list[str]:
        """One translation for each of `lines`, and much faster than one call for each."""
        if isinstance(lines, str | bytes):
            raise TypeError("translate_batch takes a list of texts; for one, call translate")
        translation = self._begin(
            direction, self._options(beam, samples, seed), glossary, raw, cancel
        )
        return translation.of_texts(
            [_checked(text, f"text {n}") for n, text in enumerate(lines, 1)]
        )

    def stream(
        self,
        text: str,
        direction: str | None = None,
        beam: int = 1,
        *,
        glossary: Glossary | None = None,
        raw: bool = False,
        cancel: Event | None = None,
        samples: int = 1,
        seed: int = 0,
    ) -> Iterator[str]:
        """The translation as it is written, in pieces of whole characters. None is taken back."""
        options = self._options(beam, samples, seed)
        return self._begin(direction, options, glossary, raw, cancel).stream(_checked(text))

    def _options(self, beam: int, samples: int, seed: int) -> SearchOptions:
        if not 1 <= beam <= MAX_BEAM:
            raise EdwardError(f"a beam of {beam} is out of range.\nChoose 1 to {MAX_BEAM}.")
        if not 1 <= samples <= MAX_SAMPLES:
            raise EdwardError(f"{samples} samples are out of range.\nChoose 1 to {MAX_SAMPLES}.")
        check_seed(seed)
        return SearchOptions(beam, samples, seed)

    def _begin(
        self,
        direction: str | None,
        options: SearchOptions,
        glossary: Glossary | None,
        raw: bool,
        cancel: Event | None,
    ) -> Translation:
        if not isinstance(glossary, Glossary | None):
            raise TypeError("glossary takes a Glossary, such as Glossary({'Konto': 'account'})")
        index = find_direction(direction, self.directions)
        search = replace(self.search, cancel=cancel) if cancel else self.search
        if raw or self._rules is None:
            if glossary:
                raise EdwardError("a raw translation uses no glossary.\nLeave out one of the two.")
            return RawTranslation(search, index, options)
        if index not in self._planners:  # Two threads may each build it, which does no harm.
            self._planners[index] = Planner(
                self._rules, self.directions[index], search.vocabulary, search.longest_source
            )
        return PlannedTranslation(search, index, options, self._planners[index], glossary)


def _checked(text: str, name: str = "the text") -> str:
    if not isinstance(text, str):
        raise TypeError(
            f"{name} is of type {type(text).__name__}, and only a str can be translated"
        )
    utf8(text)  # Refused here, where the message can say at which character.
    if max(map(len, text.split("\n"))) > MAX_LINE_BYTES:
        raise EdwardError("a line of the text is longer than the limit of 1 MB.\nSplit it.")
    return text
