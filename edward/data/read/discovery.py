"""Finding a corpus's files, and the split that each belongs to, by their names."""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from edward.data.read.files import File, files_in
from edward.data.read.formats import FORMATS
from edward.data.read.languages import language_named, language_tag
from edward_runtime.errors import EdwardError

SPLITS = {
    "train": ("train", "training"),
    "valid": ("valid", "validation", "dev", "val"),
    "test": ("test", "devtest"),
}
"""The names that each split goes by, the usual one first."""

_NOT_LANGUAGES = {"md", "log", "zip", "ids", "bak", "xml", "idx", "bin", "py", "sh", "tar", "tgz"}
_NOT_LANGUAGES |= {"pdf", "yml", "zst", "xls", "ods", "pot", "mo", "tmp", "old", "sgm", "doc"}
_SHARD = re.compile(r"-\d+-of-\d+(-\w+)?$")
_FOR_SCORING = re.compile(r"(news|dev)?(test|tst|valid|validation|val|dev|eval|evaluation)(set)?")
_WHAT_TO_GIVE = (
    "Give a folder with files such as train.de and train.en, a prefix such as data/test for "
    "data/test.de and data/test.en, or a file that holds both languages: TSV, CSV, xlsx, "
    "JSON Lines, Parquet, TMX, XLIFF, PO or a zip."
)


@dataclass
class FileSet:
    """The files that share a stem: a side for each language, or the shards of one file."""

    stem: str
    sides: dict[str, File] = field(default_factory=dict)
    shards: list[File] = field(default_factory=list)
    rivals: list[File] = field(default_factory=list)
    """Files that claim a place which another already has."""

    @property
    def files(self) -> list[File]:
        return [*self.sides.values(), *self.shards, *self.rivals]

    @property
    def is_vague(self) -> bool:
        """A stray README.txt or info.json is no corpus, unless it is asked for by name."""
        return not self.sides and self.files[0].name.suffix.lower() in (".txt", ".json")

    @property
    def is_for_scoring(self) -> bool:
        """Whether its name says so, as `test`, `newstest2014` and `ui-dev` do."""
        words = _words(self.stem)
        return "train" not in words and any(map(_FOR_SCORING.fullmatch, words))


def find_splits(location: Path) -> dict[str | None, FileSet]:
    """By split. A corpus without splits has the one key None."""
    file = File(location)
    if location.is_file() and file.name.suffix.lower() in FORMATS:
        return {None: FileSet(file.name.stem, shards=[file])}
    sets = _file_sets(location)
    splits: dict[str | None, FileSet] = {
        split: _only(found) for split in SPLITS if (found := _named(SPLITS[split], sets))
    }
    if splits:
        return splits
    beside = _file_sets(location.parent)
    found = (
        [each for each in sets if len(each.sides) > 1 or (each.shards and not each.is_vague)]
        or [each for each in beside if each.stem == location.name]
        or _named(SPLITS.get(location.name, ()), beside)
    )
    if found:
        return {None: _only(found)}
    for each in beside:
        if file in each.sides.values() and len(each.sides) > 1:
            raise EdwardError(
                f"{location} is one side of a corpus.\n"
                f"Give the prefix that its sides share: {location.parent / each.stem}."
            )
    raise EdwardError(f"found no corpus at {location}.\n{_WHAT_TO_GIVE}")


def monolingual_language(location: Path) -> str | None:
    """The language of a file such as `news.en.gz`; None for anything else."""
    side = _side(File(location)) if location.is_file() else None
    return language_tag(side[1]) if side else None


def _file_sets(place: Path) -> list[FileSet]:
    if not (place.is_dir() or (place.is_file() and place.suffix.lower() == ".zip")):
        return []
    aligned: dict[str, FileSet] = {}
    whole: dict[tuple[str, str], list[File]] = defaultdict(list)
    for file in files_in(place):
        if side := _side(file):
            stem, suffix = side
            each = aligned.setdefault(stem, FileSet(stem))
            if each.sides.setdefault(suffix, file) != file:
                each.rivals.append(file)
        elif file.name.suffix.lower() in FORMATS:
            whole[_SHARD.sub("", file.name.stem), file.name.suffix].append(file)
    sets = list(aligned.values())
    for (stem, _), shards in whole.items():
        unique = len({shard.name for shard in shards}) == len(shards)
        sets.append(FileSet(stem, shards=shards) if unique else FileSet(stem, rivals=shards))
    return sets


def _side(file: File) -> tuple[str, str] | None:
    """The stem and the language of `train.de`, or of `train.de.txt`."""
    is_text = file.name.suffix.lower() == ".txt"
    stem, _, suffix = (file.name.stem if is_text else file.name.name).rpartition(".")
    if not stem or suffix.lower() in _NOT_LANGUAGES or f".{suffix.lower()}" in FORMATS:
        return None
    return (stem, suffix) if (language_named if is_text else language_tag)(suffix) else None


def _named(names: tuple[str, ...], sets: list[FileSet]) -> list[FileSet]:
    """`train` itself if it is there, and not `train.bpe` too; else such as `opus.de-en-train`."""
    for name in names:
        if exact := [each for each in sets if each.stem.lower() == name]:
            return exact
    return [each for each in sets if set(names) & set(_words(each.stem)) and not each.is_vague]


def _only(sets: list[FileSet]) -> FileSet:
    # Line-aligned files win over a conversion of them that was saved alongside.
    if len({each.stem for each in sets}) == 1:
        sets = [each for each in sets if len(each.sides) > 1] or sets
    if len(sets) > 1 or sets[0].rivals:
        names = [str(each.files[0]) for each in sets] if len(sets) > 1 else sets[0].files
        raise EdwardError(
            f"there is more than one candidate: {', '.join(map(str, names[:6]))}.\n"
            "Name the one to read, or move the others away."
        )
    return sets[0]


def _words(stem: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", stem.lower())
