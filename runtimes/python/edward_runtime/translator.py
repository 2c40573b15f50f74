"""Text in, text out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Event

from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.finding import bundles_in, load_from
from edward_runtime.bundle.loading import load_search
from edward_runtime.catalogue import MEMORY_LIMIT, Catalogue
from edward_runtime.detection import UNKNOWN, detect
from edward_runtime.errors import EdwardError, OtherLanguage
from edward_runtime.pack import Options, Pack
from edward_runtime.routes import AUTO, find_route, find_sides, languages_in, parse_tag
from edward_runtime.search.roster import Roster
from edward_runtime.search.search import Search
from edward_runtime.text.glossary import Glossary
from edward_runtime.text.lines import MAX_LINE_BYTES
from edward_runtime.text.vocabulary import utf8
from edward_runtime.translation import Translation


class Translator:
    """Translates with a bundle or several. Make one with `Translator.load`; threads may share it.

    Its methods take the same options:

    - `direction` is such as `de-en`, `de-AT-en-US` or `auto-en`. One that no bundle has goes
      through English. It may be left out if there is only one.
    - `beam` is the size of the search; 1 is greedy.
    - `glossary` fixes how terms are translated.
    - `raw` gives each line to the model as it is, with no text handling.
    - `cancel`, once set from any thread, makes the call raise `Cancelled` within a token.
    - `samples` above 1 adds drawn translations to the search's own, and gives their consensus.
    - `seed` decides what is drawn.
    """

    def __init__(self, packs: Pack | Catalogue) -> None:
        self._catalogue = Catalogue.of(packs) if isinstance(packs, Pack) else packs
        self.directions = self._catalogue.directions
        self._languages = languages_in(self.directions)

    @classmethod
    def load(
        cls,
        bundle: str | Path,
        threads: int = 1,
        *,
        roster: Roster | None = None,
        memory_limit: int = MEMORY_LIMIT,
        cache: bool = True,
    ) -> "Translator":
        """Check a bundle's folder or zip against its manifest, and get ready to run it.

        Of a folder of bundles, each is checked and loaded on first use, and past `memory_limit`
        bytes the least recently used are unloaded. A `roster` takes the place of the one that a
        bundle was exported with. With `cache`, recent sentences are not translated again.
        """
        if not isinstance(roster, Roster | None):
            raise TypeError("roster takes a Roster, such as Roster(8, temperature=0.1)")
        if memory_limit < 0:
            raise EdwardError(f"`memory_limit` is {memory_limit}.\nGive a number of bytes.")

        def pack(opened: Bundle) -> Pack:
            return Pack.of(opened, load_search(opened, threads, roster), cache)

        load = partial(load_from, load=pack)
        paths = bundles_in(Path(bundle))
        return cls(Catalogue.read(paths, load, memory_limit) if paths else load(Path(bundle)))

    @classmethod
    def of(cls, bundle: Bundle, search: Search) -> "Translator":
        """A bundle's directions and text handling, around a search that runs its model."""
        return cls(Pack.of(bundle, search))

    @property
    def problems(self) -> tuple[str, ...]:
        """Why each bundle that is left out cannot be used. Most damage shows at first use."""
        return self._catalogue.problems

    @property
    def search(self) -> Search:
        """That of the first direction."""
        source, _, target = self.directions[0].partition("-")
        return self._catalogue.open(source, target)[0][0].search

    @property
    def executed_with(self) -> str:
        """The engine that runs the model, with its version."""
        return self.search.backend.name

    def detect(self, text: str) -> str | None:
        """The text's language, such as "de", whether or not a bundle has it; or None."""
        language = detect(_checked(text), self._languages)
        return None if language == UNKNOWN else language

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
        options = Options(beam, glossary, raw, cancel, samples, seed)
        source, target = self._sides(direction)
        texts = [_checked(text, f"text {n}") for n, text in enumerate(lines, 1)]
        groups: dict[str | None, list[int]] = {} if source == AUTO else {source: []}
        for at, text in enumerate(texts):
            name = f"text {at + 1}" if len(texts) > 1 else "the text"
            groups.setdefault(self._source_of(text, source, target, name), []).append(at)
        for language, places in groups.items():
            group = [texts[at] for at in places]
            for translation in self._begin(language, target, options):
                group = translation.of_texts(group)
            for at, text in zip(places, group, strict=True):
                texts[at] = text
        return texts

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
        options = Options(beam, glossary, raw, cancel, samples, seed)
        source, target = self._sides(direction)
        language = self._source_of(_checked(text), source, target)
        return _streamed(text, self._begin(language, target, options))

    def _sides(self, direction: str | None) -> tuple[str, str]:
        """The source, which may be `AUTO`, and the target."""
        if direction is None and len(self.directions) == 1:
            direction = self.directions[0]
        if sides := find_sides(direction or "", self.directions):
            return sides
        fact = "no direction was given" if direction is None else f"unknown direction {direction!r}"
        raise EdwardError(self._refusal(fact, "Choose one of them."))

    def _source_of(self, text: str, source: str, target: str, name: str = "the text") -> str | None:
        """None if the text is to stay as it is."""
        if source != AUTO:
            return source
        language = detect(text, self._languages)
        if language in (None, parse_tag(target).language):
            return None
        if find_route(language, target, self.directions):
            return language
        known = None if language == UNKNOWN else language
        fact = f"{name} is in {repr(known) if known else 'an unknown language'}"
        raise OtherLanguage(self._refusal(fact, "Add a bundle, or name the source."), known)

    def _refusal(self, fact: str, way_out: str) -> str:
        message = f"{fact}: this model translates {', '.join(self.directions)}.\n{way_out}"
        return "\n\n".join([message, *self.problems])

    def _begin(self, source: str | None, target: str, options: Options) -> list[Translation]:
        """One translation, or two that meet in English, or none."""
        translations = []
        for pack, direction in self._catalogue.open(source, target) if source else []:
            if translations and options.glossary:
                options = replace(options, glossary=options.glossary.keeping)
            translations.append(pack.begin(direction, options))
        return translations


def _streamed(text: str, translations: list[Translation]) -> Iterator[str]:
    for translation in translations[:-1]:
        [text] = translation.of_texts([text])
    yield from translations[-1].stream(text) if translations else filter(None, [text])


def _checked(text: str, name: str = "the text") -> str:
    if not isinstance(text, str):
        raise TypeError(
            f"{name} is of type {type(text).__name__}, and only a str can be translated"
        )
    utf8(text)  # Refused here, where the message can say at which character.
    if max(map(len, text.split("\n"))) > MAX_LINE_BYTES:
        raise EdwardError("a line of the text is longer than the limit of 1 MB.\nSplit it.")
    return text
