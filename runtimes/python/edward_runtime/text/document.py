"""A page as the bare texts that a model reads, and the way back from their translations."""

from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence

from edward_runtime.errors import EdwardError
from edward_runtime.text.html import HtmlReader
from edward_runtime.text.line import Range
from edward_runtime.text.marked import Marked
from edward_runtime.text.messages import has_message
from edward_runtime.text.nodes import Kind, text_node
from edward_runtime.text.paragraphs import Mark, Paragraph, Spelling, paragraphs

MAX_PAGE_LENGTH = 5_000_000

Spot = tuple[int, Range, Range]
"""The number of a text, a stretch of it, and a stretch of its translation."""


class Document:
    """All of the page that is in no paragraph comes out as it is. Paragraphs may be nested."""

    def __init__(self, page: str, found: Iterable[Paragraph] | None = None) -> None:
        """Without `found`, the page is one plain text."""
        self.page, self.is_plain = page, found is None
        self.paragraphs = sorted(found or (), key=lambda one: (one.start, -one.end))
        self.texts = [Marked(page)] if self.is_plain else [one.marked for one in self.paragraphs]

    def write(self, translations: Iterable[Marked]) -> Iterator[str]:
        """The page in pieces. No translation is asked for before it is needed."""
        if self.is_plain:
            return (translation.text for translation in translations)
        return _Writer(self, iter(translations)).pieces()

    def locate(
        self, translations: Iterable[Marked], spots: Sequence[Spot]
    ) -> list[tuple[Range, Range]]:
        """Where each spot is in the page, and in what `write` gives."""
        if self.is_plain:
            return [(source, target) for _, source, target in spots]
        writer = _Writer(self, iter(translations))
        for _ in writer.pieces():
            pass
        return [
            (
                _located(source, self.paragraphs[number].starts, self.paragraphs[number].ends),
                _located(target, *writer.places[number]),
            )
            for number, source, target in spots
        ]

    def cells(self, paragraph: Paragraph, translation: Marked) -> list[str]:
        """What each character of a translation is written as."""
        return paragraph.spelling.cells(translation.text)

    def marks(self, paragraph: Paragraph, translation: Marked) -> list[Mark]:
        """What each range of a translation is marked with."""
        return paragraph.marks


def read_document(page: str, format: str = "text") -> Document:
    if format not in ("text", "html"):
        raise EdwardError(f"there is no format {format!r}.\nChoose text or html.")
    if format == "text" and not has_message(page):
        return Document(page)
    check_length(page)
    if format == "text":
        found = paragraphs([text_node([((0, len(page)), page)])], Spelling())
        return Document(page, found)
    reader = HtmlReader(page)
    reader.read(0, len(page))
    reader.end_paragraph()
    return Document(page, reader.paragraphs)


def check_length(page: str) -> None:
    if len(page) > MAX_PAGE_LENGTH:
        raise EdwardError("the document is longer than the limit of 5 MB.\nTranslate it in parts.")


def _located(stretch: Range, starts: Sequence[int], ends: Sequence[int]) -> Range:
    start, end = stretch
    if start < end:
        return starts[start], ends[end - 1]
    return (ends[start - 1],) * 2 if start else (starts[0],) * 2


class _Writer:
    def __init__(self, document: Document, translations: Iterator[Marked]) -> None:
        self._document, self._coming = document, translations
        self._starts = [paragraph.start for paragraph in document.paragraphs]
        self._translations: list[Marked] = []
        self._written: list[str] = []
        self._size = 0
        self.places: dict[int, tuple[array[int], array[int]]] = {}
        """For each text, where the characters of its translation start and end."""

    def pieces(self) -> Iterator[str]:
        at, number = 0, 0
        while at < len(self._document.page):
            # What stands before a paragraph does not wait for it.
            number = bisect_left(self._starts, at, number)
            end = self._starts[number] if number < len(self._starts) else len(self._document.page)
            end = end if end > at else self._document.paragraphs[number].end
            self._copy((at, end), number)
            yield "".join(self._written)
            at, self._written = end, []

    def _put(self, text: str) -> None:
        self._written.append(text)
        self._size += len(text)

    def _copy(self, stretch: Range, first: int) -> None:
        """With the translation of each paragraph in it, from the number `first` on."""
        (at, end), page, number = stretch, self._document.page, first
        while (number := bisect_left(self._starts, at, number)) < len(self._starts):
            if self._starts[number] >= end:
                break
            self._put(page[at : self._starts[number]])
            self._translate(number)
            at = self._document.paragraphs[number].end
        self._put(page[at:end])

    def _translate(self, number: int) -> None:
        while len(self._translations) <= number:
            self._translations.append(next(self._coming))
        paragraph, translation = self._document.paragraphs[number], self._translations[number]
        marks, (text, ranges) = self._document.marks(paragraph, translation), translation
        cells = self._document.cells(paragraph, translation)
        starts, ends = self.places[number] = array("I"), array("I")
        for mark, (at, _) in zip(marks, ranges, strict=True):
            if mark.kind == Kind.GAP and (space := text.find(" ", max(at - 1, 0), at + 1)) >= 0:
                cells[space] = ""

        def put_until(end: int) -> None:
            for cell in cells[len(starts) : end]:
                starts.append(self._size)
                self._put(cell)
                ends.append(self._size)

        def put_marks(siblings: list[int], end: int) -> None:
            """Whatever the ranges say, each mark is written once, and inside its parent."""
            for index in sorted(siblings, key=lambda index: (marks[index].is_open, ranges[index])):
                mark, (first, last) = marks[index], ranges[index]
                put_until(min(first, end))
                at, size = len(starts), self._size
                self._put(mark.tags[0])
                self._copy(mark.opening, number + 1)
                put_marks(mark.children, end if mark.is_open else min(last, end))
                self._copy(mark.closing, number + 1)
                self._put(mark.tags[1])
                if mark.kind == Kind.WORD and at < len(starts):
                    starts[at] = size
            put_until(end)

        self._put(paragraph.spelling.quote)
        put_marks(paragraph.roots, len(text))
        self._put(paragraph.spelling.quote)
