"""Finding a corpus's files, and the split that each belongs to, by their names."""

import re
from collections import Counter, defaultdict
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

_NOT_LANGUAGES = {"md", "log", "zip", "ids", "bak", "idx", "bin", "py", "sh", "tar", "tgz"}
_NOT_LANGUAGES |= {"pdf", "yml", "zst", "xls", "ods", "pot", "mo", "tmp", "old", "sgm", "doc"}
_SHARD = re.compile(r"-\d+-of-\d+(-\w+)?$")
_FOR_SCORING = re.compile(
    r"(?:news(?:discuss)?|wmt|general|flores|dev)?(?:(?P<test>te?st|eval|evaluation)|"
    r"valid|validation|val|dev)(?:set|data)?"
)
_WHAT_TO_GIVE = (
    "Give a folder with files such as train.de and train.en, a prefix such as data/test for "
    "data/test.de and data/test.en, or a file that holds both languages: TSV, CSV, xlsx, "
    "JSON, Parquet, TMX, XLIFF, PO, WMT's XML or a zip."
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
        return not self.sides and self.files[0].name.suffix.lower() in (".txt", ".json", ".xml")


def named_split(stem: str) -> str | None:
    """ "test" for a name such as `newstest2014`, and "valid" for one such as `ui-dev`."""
    words = _words(stem)
    if "train" in words or not (found := list(filter(None, map(_FOR_SCORING.fullmatch, words)))):
        return None
    return "test" if any(match["test"] for match in found) else "valid"


def find_splits(location: Path, encoding: str | None = None) -> dict[str | None, FileSet]:
    """By split. A corpus without splits has the one key None."""
    file = File(location, encoding=encoding)
    if location.is_file() and file.name.suffix.lower() in FORMATS:
        around = _file_sets(location.parent, encoding) if _side(file) or _loose_side(file) else []
        own = [each for each in around if file in each.sides.values() and len(each.sides) > 1]
        return {None: _only(own) if own else FileSet(file.name.stem, shards=[file])}
    sets = _file_sets(location, encoding)
    splits: dict[str | None, FileSet] = {
        split: _only(found) for split in SPLITS if (found := _named(SPLITS[split], sets))
    }
    if splits:
        return splits
    beside = _file_sets(location.parent, encoding)
    found = (
        [each for each in sets if len(each.sides) > 1 or (each.shards and not each.is_vague)]
        or [each for each in beside if each.stem == location.name]
        or _named(SPLITS.get(location.name, ()), beside)
        or [each for each in sets if each.shards and each.shards[0].name.suffix.lower() != ".txt"]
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
    side = (_side(File(location)) or _loose_side(File(location))) if location.is_file() else None
    return language_tag(side[1]) if side else None


def _file_sets(place: Path, encoding: str | None) -> list[FileSet]:
    if not (place.is_dir() or (place.is_file() and place.suffix.lower() == ".zip")):
        return []
    aligned: dict[str, FileSet] = {}
    whole: dict[tuple[str, str], list[File]] = defaultdict(list)
    files = files_in(place, encoding)
    loose = {file: side for file in files if not _side(file) and (side := _loose_side(file))}
    partners = Counter(stem for stem, _ in loose.values())
    for file in files:
        if side := loose[file] if file in loose and partners[loose[file][0]] > 1 else _side(file):
            stem, suffix = side
            each = aligned.setdefault(stem, FileSet(stem.rstrip("_-") or place.resolve().stem))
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


def _loose_side(file: File) -> tuple[str, str] | None:
    """The same of `de.txt` or `train_de.txt`, unless that is a table, as `news_de_en.txt` is."""
    if file.name.suffix.lower() != ".txt":
        return None
    name = file.name.stem
    for cut in (0, *(separator.end() for separator in re.finditer("[_-]", name))):
        if language_named(name[cut:]):
            names_two = any(len(w) == 2 and language_named(w) for w in _words(name[:cut])[-1:])
            is_table = names_two or b"\t" in file.head().lstrip().partition(b"\n")[0]
            return None if is_table else (name[:cut], name[cut:])
    return None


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
