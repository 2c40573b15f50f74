"""A corpus: parallel text in line-aligned files, plain or gzipped."""

import gzip
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from hashlib import blake2b
from itertools import permutations, zip_longest
from pathlib import Path
from typing import IO, cast

import numpy as np

from edward_runtime.directions import LANGUAGE_PATTERN, languages_of
from edward_runtime.errors import EdwardError
from edward_runtime.lines import read_lines

SPLITS = ("train", "valid", "test")
Pair = tuple[str, str]

_NOT_LANGUAGES = {"gz", "txt", "md", "log", "tsv", "csv", "zip", "tmx", "ids", "bak"}


@dataclass(frozen=True)
class SamplePair:
    direction: str
    source: str
    target: str


@dataclass(frozen=True)
class Corpus:
    name: str
    files: Mapping[str | None, Mapping[str, Path]]
    """By split, then language. A corpus without splits has the one key None."""

    @property
    def languages(self) -> list[str]:
        return sorted({language for sides in self.files.values() for language in sides})

    @property
    def directions(self) -> list[str]:
        return [f"{source}-{target}" for source, target in permutations(self.languages, 2)]

    def has(self, split: str) -> bool:
        return split in self.files

    def pairs(self, split: str, direction: str) -> Iterator[Pair]:
        """Source and target of each pair in `split`, or in the whole of a corpus without splits."""
        sides = self.files.get(None) or self.files.get(split)
        if sides is None:
            raise EdwardError(
                f"{self.name} has no {split} split.\nAdd {split}.{self.languages[0]} and its "
                f"partner, or name a split, as in {Path(self.name) / str(next(iter(self.files)))}."
            )
        for language in languages_of(direction):
            if language not in sides:
                raise EdwardError(
                    f"{next(iter(sides.values()))} has no partner in {language}.\n"
                    f"Add a file of the same name that ends in .{language}."
                )
        return _aligned(*(sides[language] for language in languages_of(direction)))

    def training_pairs(self, split: str, direction: str) -> Iterator[Pair]:
        """The train or valid split. Where there is no valid split, a tenth is held out."""
        if self.has("valid"):
            return self.pairs(split, direction)
        pairs = self.pairs("train", direction)
        return (pair for pair in pairs if _is_held_out(pair) == (split == "valid"))


def open_corpus(location: str | Path) -> Corpus:
    """A folder of splits (`train.de`, `train.en`, ...), or a prefix such as `data/test`."""
    path = Path(location)
    files: dict[str | None, dict[str, Path]] = {}
    if path.is_dir():
        files = {split: sides for split in SPLITS if (sides := _sides(path / split))}
    if not files and (sides := _sides(path)):
        files = {None: sides}
    corpus = Corpus(str(location), files)
    if len(corpus.languages) < 2:
        found = f"only text in {corpus.languages[0]}" if corpus.languages else "no corpus"
        raise EdwardError(
            f"found {found} at {location}.\nGive a folder with files such as train.de and "
            "train.en, or a prefix such as data/test for data/test.de and data/test.en."
        )
    return corpus


def shared_directions(corpus: Corpus, wanted: Sequence[str]) -> list[str]:
    """Those of `wanted` that the corpus has; at least one."""
    shared = [direction for direction in wanted if direction in corpus.directions]
    if not shared:
        raise EdwardError(
            f"{corpus.name} has text in {', '.join(corpus.languages)}, which does not give "
            f"{' or '.join(wanted)}.\nChoose another corpus or --direction."
        )
    return shared


def _sides(prefix: Path) -> dict[str, Path]:
    pattern = re.compile(rf"{re.escape(prefix.name)}\.({LANGUAGE_PATTERN})(\.gz)?")
    sides: dict[str, Path] = {}
    for path in sorted(prefix.parent.iterdir()) if prefix.parent.is_dir() else ():
        match = pattern.fullmatch(path.name)
        if match and match[1] not in _NOT_LANGUAGES:
            if match[1] in sides:
                raise EdwardError(f"both {sides[match[1]]} and {path} exist.\nKeep one of them.")
            sides[match[1]] = path
    return sides


def _is_held_out(pair: Pair) -> bool:
    # By the text alone, so that a pair stays on its side in either direction and as a corpus grows.
    return blake2b("\n".join(sorted(pair)).encode(), digest_size=8).digest()[0] < 26


def _lines(path: Path) -> Iterator[str]:
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as file:
            yield from read_lines(cast(IO[bytes], file), str(path))
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise EdwardError(f"cannot read {path}: {cause}.\nCheck or restore the file.") from error


def _aligned(source: Path, target: Path) -> Iterator[Pair]:
    for first, second in zip_longest(_lines(source), _lines(target)):
        if first is None or second is None:
            raise _misaligned(source, target)
        yield first, second


def _misaligned(source: Path, target: Path) -> EdwardError:
    first, second = (np.log1p(np.fromiter(map(len, _lines(p)), float)) for p in (source, target))
    shared = min(len(first), len(second))
    # Before the fault the files agree line by line from the top, and after it from the bottom.
    from_top = np.abs(first[:shared] - second[:shared])
    from_bottom = np.abs(first[len(first) - shared :] - second[len(second) - shared :])
    line = int(np.argmin(np.cumsum([0.0, *(from_top - from_bottom)]))) + 1
    return EdwardError(
        f"{source} has {len(first):,} lines but {target} has {len(second):,}.\n"
        f"Their lengths stop matching near line {line:,}; look there for a lost or split line."
    )
