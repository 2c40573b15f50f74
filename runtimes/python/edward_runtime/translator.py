"""Text in, text out."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path
from threading import Event

from msgspec import structs

from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.finding import bundles_in, load_from
from edward_runtime.bundle.loading import load_search
from edward_runtime.catalogue import MEMORY_LIMIT, Catalogue
from edward_runtime.details import Details, Sentence, chained
from edward_runtime.detection import UNKNOWN, detect, plausibility
from edward_runtime.errors import EdwardError, OtherLanguage
from edward_runtime.pack import Options, Pack
from edward_runtime.routes import AUTO, find_sides, languages_in, parse_tag
from edward_runtime.search.roster import Roster
from edward_runtime.search.search import Search
from edward_runtime.text.document import Document, read_document
from edward_runtime.text.glossary import Glossary
from edward_runtime.text.lines import MAX_LINE_BYTES
from edward_runtime.text.marked import Marked
from edward_runtime.text.vocabulary import utf8
from edward_runtime.translation import Translation


class Translator:
    """Translates with a bundle or several. Make one with `Translator.load`; threads may share it.

    Its methods take the same options:

    - `direction` is such as `de-en`, `de-AT-en-US` or `auto-en`. One that no bundle has goes
      through English. It may be left out if there is only one.
    - `beam` is the size of the search; 1 is greedy.
    - `format` is "text", or "html" for a page or a fragment.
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

    def detect(self, text: str, *, format: str = "text") -> str | None:
        """The text's language, such as "de", whether or not a bundle has it; or None."""
        language = self._detect(_read(text, format))
        return None if language == UNKNOWN else language

    def translate(
        self,
        text: str | Document,
        direction: str | None = None,
        beam: int = 1,
        *,
        format: str = "text",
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
            format=format,
            glossary=glossary,
            raw=raw,
            cancel=cancel,
            samples=samples,
            seed=seed,
        )
        return translation

    def translate_batch(
        self,
        lines: Iterable[str | Document],
        direction: str | None = None,
        beam: int = 1,
        *,
        format: str = "text",
        glossary: Glossary | None = None,
        raw: bool = False,
        cancel: Event | None = None,
        samples: int = 1,
        seed: int = 0,
    ) -> list[str]:
        """One translation for each of `lines`, and much faster than one call for each."""
        if isinstance(lines, str | bytes):
            raise TypeError("translate_batch takes a list of texts; for one, call translate")
        options = Options(beam, format, glossary, raw, cancel, samples, seed)
        source, target = self._sides(direction)
        documents = [_read(text, format, raw, f"text {n}") for n, text in enumerate(lines, 1)]
        groups: dict[str | None, list[int]] = {} if source == AUTO else {source: []}
        for at, document in enumerate(documents):
            name = f"text {at + 1}" if len(documents) > 1 else "the text"
            groups.setdefault(self._source_of(document, source, target, name), []).append(at)
        pages = [document.page for document in documents]
        for language, places in groups.items():
            if hops := self._begin(language, target, options):
                texts = iter(_through(hops, [t for at in places for t in documents[at].texts]))
                for at in places:
                    own = list(islice(texts, len(documents[at].texts)))
                    pages[at] = "".join(documents[at].write(own))
        return pages

    def stream(
        self,
        text: str | Document,
        direction: str | None = None,
        beam: int = 1,
        *,
        format: str = "text",
        glossary: Glossary | None = None,
        raw: bool = False,
        cancel: Event | None = None,
        samples: int = 1,
        seed: int = 0,
    ) -> Iterator[str]:
        """The translation as it is written, in pieces of whole characters. None is taken back."""
        options = Options(beam, format, glossary, raw, cancel, samples, seed)
        source, target = self._sides(direction)
        document = _read(text, format, raw)
        hops = self._begin(self._source_of(document, source, target), target, options)
        return filter(None, _streamed(hops, document) if hops else [document.page])

    def translate_detailed(
        self,
        text: str | Document,
        direction: str | None = None,
        beam: int = 1,
        *,
        format: str = "text",
        glossary: Glossary | None = None,
        raw: bool = False,
        cancel: Event | None = None,
        samples: int = 1,
        seed: int = 0,
    ) -> Details:
        """The translation, with each sentence's ranges, confidence and a beam's alternatives."""
        options = Options(beam, format, glossary, raw, cancel, samples, seed)
        source, target = self._sides(direction)
        document = _read(text, format, raw)
        if not (language := self._source_of(document, source, target)):
            return Details(document.page, ())
        first, *others = self._begin(language, target, options)
        translations, details = first.in_detail(document.texts)
        details = [*map(partial(_doubted, language), document.texts, details)]
        for hop in others:
            translations, onward = hop.in_detail(translations)
            details = [*map(chained, details, onward)]
        return details[0] if document.is_plain else _in_page(document, details, translations)

    def _sides(self, direction: str | None) -> tuple[str, str]:
        """The source, which may be `AUTO`, and the target."""
        if direction is None and len(self.directions) == 1:
            direction = self.directions[0]
        if sides := find_sides(direction or "", self.directions):
            return sides
        fact = "no direction was given" if direction is None else f"unknown direction {direction!r}"
        raise EdwardError(self._refusal(fact, "Choose one of them."))

    def _detect(self, document: Document) -> str | None:
        return detect("\n".join(each.text for each in document.texts), self._languages)

    def _source_of(
        self, document: Document, source: str, target: str, name: str = "the text"
    ) -> str | None:
        """None if the text is to stay as it is."""
        if source != AUTO:
            return source
        language = self._detect(document)
        if language in (None, parse_tag(target).language):
            return None
        if self._catalogue.serves(language, target):
            return language
        known = None if language == UNKNOWN else language
        fact = f"{name} is in {repr(known) if known else 'an unknown language'}"
        raise OtherLanguage(self._refusal(fact, "Add a bundle, or name the source."), known)

    def _refusal(self, fact: str, way_out: str) -> str:
        message = f"{fact}: this model translates {', '.join(self.directions)}.\n{way_out}"
        return "\n\n".join([message, *self.problems])

    def _begin(self, source: str | None, target: str, options: Options) -> list[Translation]:
        """One translation, or two that meet in English, or none."""
        hops: list[Translation] = []
        for pack, direction in self._catalogue.open(source, target) if source else []:
            if hops and options.glossary:
                options = replace(options, glossary=options.glossary.keeping)
            hops.append(pack.begin(direction, options))
        return hops


def _read(text: str | Document, format: str, raw: bool = False, name: str = "the text") -> Document:
    if isinstance(text, Document):
        return text
    if not isinstance(text, str):
        raise TypeError(
            f"{name} is of type {type(text).__name__}, and only a str can be translated"
        )
    utf8(text)  # Refused here, where the message can say at which character.
    if format == "text" and max(map(len, text.split("\n"))) > MAX_LINE_BYTES:
        raise EdwardError("a line of the text is longer than the limit of 1 MB.\nSplit it.")
    return Document(text) if raw else read_document(text, format)


def _through(hops: list[Translation], texts: list[Marked]) -> list[Marked]:
    for hop in hops:
        texts = hop.of_marked(texts)
    return texts


def _streamed(hops: list[Translation], document: Document) -> Iterator[str]:
    if document.is_plain:
        yield from hops[-1].stream(_through(hops[:-1], document.texts)[0].text)
    else:
        yield from document.write(_through(hops, [text])[0] for text in document.texts)


def _doubted(language: str, source: Marked, details: Details) -> Details:
    """Less sure of each sentence that looks like another language."""
    sentences = []
    for each in details.sentences:
        confidence = each.confidence * plausibility(source.text[slice(*each.source)], language)
        sentences.append(structs.replace(each, confidence=confidence))
    return Details(details.text, tuple(sentences))


def _in_page(document: Document, details: list[Details], translations: list[Marked]) -> Details:
    """An alternative has no tags, and so a paragraph with tags has no alternatives."""
    found = [(number, each) for number, own in enumerate(details) for each in own.sentences]
    spots = [(number, each.source, each.target) for number, each in found]
    sentences = []
    for (number, each), ranges in zip(found, document.locate(translations, spots), strict=True):
        paragraph = document.paragraphs[number]
        others = () if paragraph.marks else each.alternatives
        written = tuple("".join(document.cells(paragraph, Marked(other))) for other in others)
        sentences.append(Sentence(*ranges, each.confidence, written))
    sentences.sort(key=lambda each: each.source[0])
    return Details("".join(document.write(translations)), tuple(sentences))
