"""What a run reads: corpora, and for a teacher or a rehearsal also files in one language."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from edward.data.read.corpus import Corpus, Layout, named_as_test_set, open_corpus
from edward.data.read.discovery import monolingual_language, named_split
from edward.data.read.files import File
from edward.data.read.languages import matching
from edward.progress import SILENT, Progress
from edward.store.lineage import Source
from edward.train.teacher import Lines
from edward_runtime.directions import languages_of


@dataclass(frozen=True)
class Monolingual:
    name: str
    language: str
    file: File


Text = Corpus | Monolingual


class Place(NamedTuple):
    """Where a text is, and how it is read: a parent's corpus has its own columns and encoding."""

    location: str
    layout: Layout | None
    directions: tuple[str, ...] = ()
    """They name the columns of a table that has no header."""

    def open(self, progress: Progress = SILENT) -> Text:
        return open_text(*self, progress)

    def resolved(self) -> "Place":
        return self._replace(location=str(Path(self.location).resolve()))


def open_text(
    location: str | Path, layout: Layout | None, directions: Sequence[str], progress: Progress
) -> Text:
    if language := monolingual_language(Path(location)):
        file = File(Path(location), encoding=layout.encoding if layout else None)
        if named_split(file.name.stem) == "test":
            raise named_as_test_set(str(location))
        return Monolingual(str(location), language, file)
    corpus = open_corpus(location, layout, directions, progress)
    corpus.refuse_test_set()
    return corpus


def lines_in(text: Text, language: str, *partners: str) -> Lines | None:
    """The training text in `language`. Of a corpus, that which a partner has too, if it can be."""
    if isinstance(text, Monolingual):
        return text.file.lines if matching(language, [text.language]) else None
    for direction in (f"{language}-{other}" for other in (*partners, *text.languages)):
        if text.gives(direction):
            return lambda: (source for source, _ in text.training_pairs("train", direction))
    return None


def identity(text: Text, directions: Sequence[str]) -> Source:
    """Of its training rows in a model's `directions`, before cleaning and whatever their format."""
    digest, size = hashlib.sha256(), 0
    for row in _rows(text, directions):
        digest.update(("\t".join(row) + "\n").encode(errors="replace"))
        size += 1
    named = Path(os.path.abspath(text.name))  # noqa: PTH100 - a link's target may be private.
    return Source(named.name, size, digest.hexdigest())


def _rows(text: Text, directions: Sequence[str]) -> Iterator[Sequence[str]]:
    if isinstance(text, Monolingual):
        yield from ([line] for line in text.file.lines())
        return
    # A teacher or a rehearsal may read one side of a corpus that has none of them.
    given = [direction for direction in directions if text.gives(direction)] or text.directions
    for way in sorted({"-".join(sorted(languages_of(direction))) for direction in given}):
        if text.gives(way, "train" if text.has("train") else None):
            yield from text.pairs("train", way)
