"""One model that is ready to run, with its text handling."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from threading import Event

from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_rules
from edward_runtime.errors import EdwardError
from edward_runtime.search.cache import SentenceCache
from edward_runtime.search.consensus import MAX_SAMPLES
from edward_runtime.search.random_numbers import check_seed
from edward_runtime.search.search import Search
from edward_runtime.text.glossary import Glossary
from edward_runtime.text.planner import Planner
from edward_runtime.text.rules import TextRules
from edward_runtime.translation import (
    PlannedTranslation,
    RawTranslation,
    SearchOptions,
    Translation,
)

MAX_BEAM = 64


@dataclass(frozen=True)
class Options:
    """Those of one call, which `Translator` explains."""

    beam: int
    format: str
    glossary: Glossary | None
    raw: bool
    cancel: Event | None
    samples: int
    seed: int

    def __post_init__(self) -> None:
        if not 1 <= self.beam <= MAX_BEAM:
            raise EdwardError(f"a beam of {self.beam} is out of range.\nChoose 1 to {MAX_BEAM}.")
        if not 1 <= self.samples <= MAX_SAMPLES:
            raise EdwardError(
                f"{self.samples} samples are out of range.\nChoose 1 to {MAX_SAMPLES}."
            )
        check_seed(self.seed)
        if self.format not in ("text", "html"):
            raise EdwardError(f"there is no format {self.format!r}.\nChoose text or html.")
        if self.raw and self.format != "text":
            raise EdwardError("a raw translation reads no HTML.\nLeave out one of the two.")
        if not isinstance(self.glossary, Glossary | None):
            raise TypeError("glossary takes a Glossary, such as Glossary({'Konto': 'account'})")


class Pack:
    def __init__(
        self,
        search: Search,
        directions: Sequence[str],
        rules: TextRules | None = None,
        cache: bool = False,
    ) -> None:
        """Without `rules`, every translation is raw."""
        self.search, self.directions, self._rules = search, tuple(directions), rules
        self._planners: dict[int, Planner] = {}
        self._cache = SentenceCache() if cache else None

    @classmethod
    def of(cls, bundle: Bundle, search: Search, cache: bool = False) -> "Pack":
        return cls(search, bundle.manifest.directions, load_rules(bundle), cache)

    def begin(self, direction: str, options: Options) -> Translation:
        index = self.directions.index(direction)
        search = replace(self.search, cancel=options.cancel) if options.cancel else self.search
        searching = SearchOptions(options.beam, options.samples, options.seed, self._cache)
        if options.raw or self._rules is None:
            if options.glossary:
                raise EdwardError("a raw translation uses no glossary.\nLeave out one of the two.")
            return RawTranslation(search, index, searching)
        if index not in self._planners:  # Two threads may each build it, which does no harm.
            self._planners[index] = Planner(
                self._rules, direction, search.vocabulary, search.longest_source
            )
        return PlannedTranslation(search, index, searching, self._planners[index], options.glossary)
