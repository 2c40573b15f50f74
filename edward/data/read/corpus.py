"""A corpus: parallel text in any format that we read, with its languages and splits."""

from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from pathlib import Path
from typing import Protocol
from unicodedata import normalize

from edward.data.read.columns import Hints
from edward.data.read.discovery import find_splits, named_split
from edward.data.read.dropped import Dropped
from edward.data.read.files import File
from edward.data.read.formats.aligned import AlignedFiles
from edward.data.read.formats.record import Pair
from edward.data.read.languages import language_tag, matching, short_name
from edward.data.read.layout import Layout
from edward.data.read.records import RecordFiles
from edward.progress import SILENT, Progress
from edward_runtime.directions import base_language, languages_of
from edward_runtime.errors import EdwardError

__all__ = ["Corpus", "Layout", "Pair", "SamplePair", "open_corpus", "shared_directions"]

_HELD_OUT_OF_256 = 26


@dataclass(frozen=True)
class SamplePair:
    direction: str
    source: str
    target: str


class Split(Protocol):
    @property
    def files(self) -> Sequence[File]: ...

    @property
    def languages(self) -> Set[str]: ...

    @property
    def language_pairs(self) -> Set[tuple[str, str]]:
        """Each source and target that it gives."""

    def pairs(self, source: str, target: str, dropped: Dropped) -> Iterator[Pair]: ...


@dataclass(frozen=True)
class Corpus:
    name: str
    splits: Mapping[str | None, Split]
    """A corpus without splits has the one key None."""
    named_as: str | None = None
    """"test" or "valid", if it has no splits and its files' name says that it is one."""

    @cached_property
    def languages(self) -> list[str]:
        return sorted({short_name(tag, self._tags) for tag in self._tags})

    @cached_property
    def directions(self) -> list[str]:
        """Between two varieties of one language only if one of them has no other partner."""
        pairs = [(a, b) for a, b in self._language_pairs if a != b]
        across = [(a, b) for a, b in pairs if base_language(a) != base_language(b)]
        paired = {tag for pair in across for tag in pair}
        pairs = across + [pair for pair in pairs if not paired.issuperset(pair)]
        return sorted("-".join(short_name(tag, self._tags) for tag in pair) for pair in pairs)

    def refuse_test_set(self) -> None:
        """Nothing but one, by its files' names, which a folder or a zip of any name may hold."""
        if self.named_as == "test" or set(self.splits) == {"test"}:
            raise named_as_test_set(self.name)

    def has(self, split: str) -> bool:
        return split in self.splits

    def gives(self, direction: str, split: str | None = None) -> bool:
        """Whether it has both languages, by whatever names; anywhere, or in `split`."""
        sources, targets = (matching(language, self._tags) for language in languages_of(direction))
        parts = [part for name, part in self.splits.items() if split in (None, name)]
        return sources != targets and any(
            a in sources and b in targets for part in parts for a, b in part.language_pairs
        )

    def pairs(
        self, split: str | None, direction: str, dropped: Dropped | None = None
    ) -> Iterator[Pair]:
        """Source and target of each pair in `split`, or in the whole of a corpus without splits.

        Entries that give no pair, such as fuzzy ones, are counted in `dropped`.
        """
        part = self.splits.get(None) or self.splits.get(split)
        if part is None:
            raise EdwardError(
                f"{self.name} has no {split} split.\nAdd one, or name a split that it has, as in "
                f"{Path(self.name) / str([*self.splits][-1])}."
            )
        return part.pairs(*languages_of(direction), Dropped() if dropped is None else dropped)

    def training_pairs(
        self, split: str, direction: str, dropped: Dropped | None = None
    ) -> Iterator[Pair]:
        """The train or valid split. Where there is no valid split, a tenth is held out."""
        if self.has("valid"):
            return self.pairs(split, direction, dropped)
        side, wanted = deciding_side(direction), split == "valid"
        pairs = self.pairs("train", direction, dropped)
        return (pair for pair in pairs if is_held_out(pair[side]) == wanted)

    def test_pairs(self, direction: str) -> Iterator[Pair]:
        """Those of its test split, if it has one."""
        return self.pairs("test", direction) if self.gives(direction, "test") else iter(())

    @cached_property
    def _tags(self) -> set[str]:
        return {tag for part in self.splits.values() for tag in part.languages}

    @cached_property
    def _language_pairs(self) -> set[tuple[str, str]]:
        return {pair for part in self.splits.values() for pair in part.language_pairs}


def open_corpus(
    location: str | Path,
    layout: Layout | None = None,
    directions: Sequence[str] = (),
    progress: Progress = SILENT,
) -> Corpus:
    """A folder or zip of splits, a prefix such as `data/test`, or a file with both languages.

    If there is just one of `directions`, it names the columns of a file that does not.
    """
    hints = Hints(layout or Layout(), directions, progress)
    found = find_splits(Path(location), hints.layout.encoding)
    splits: dict[str | None, Split] = {
        split: AlignedFiles(files.sides, hints) if files.sides else RecordFiles(files.shards, hints)
        for split, files in found.items()
    }
    corpus = Corpus(str(location), splits, named_split(found[None].stem) if None in found else None)
    if not corpus.directions:
        raise EdwardError(
            f"found no pairs at {location}, only text in {', '.join(corpus.languages)}.\n"
            "Add its translation, as train.en is to train.de."
        )
    return corpus


def shared_directions(corpus: Corpus, wanted: Sequence[str]) -> list[str]:
    """Those of `wanted` that the corpus has; at least one."""
    shared = [direction for direction in wanted if corpus.gives(direction)]
    if not shared:
        raise EdwardError(
            f"{corpus.name} has text in {', '.join(corpus.languages)}, which does not give "
            f"{' or '.join(wanted)}.\nChoose another corpus or `direction`, or name its `columns`."
        )
    return shared


def named_as_test_set(name: str) -> EdwardError:
    return EdwardError(
        f"{name} is named as a test set, and learning or tuning on it would spoil its scores.\n"
        "Give a train or valid split, or rename it if it is no test set."
    )


def deciding_side(direction: str) -> int:
    """The side whose text decides a pair's split: English, or else the first in the alphabet.

    One side, so that all translations of a sentence stay together, also a corrected one.
    """
    tags = [language_tag(language) or language for language in languages_of(direction)]
    return min((0, 1), key=lambda side: (base_language(tags[side]) != "en", tags[side]))


def is_held_out(text: str) -> bool:
    """By the text alone, so that it stays on its side as a corpus grows or changes format."""
    return blake2b(comparable(text).encode(), digest_size=8).digest()[0] < _HELD_OUT_OF_256


def comparable(text: str) -> str:
    """Without the differences of case, spacing and form that make no other sentence of it."""
    return " ".join(normalize("NFKC", text).casefold().split())
