"""Finding a model among the files that Marian, Mozilla, translateLocally or Opus-MT leave."""

import re
from collections.abc import Sequence
from pathlib import Path

import msgspec

from edward.data.read.languages import language_named, spell_direction
from edward.importers.conversion import Conversion
from edward.importers.directions import stated_languages
from edward.importers.marian.model_files import ModelFiles, convert_files
from edward.importers.refusal import Refusal
from edward.importers.terms import read_terms
from edward.progress import Progress
from edward.store.checkpoint import reading
from edward_runtime.bundle.documents import read_small_file
from edward_runtime.directions import languages_of

_WEIGHTS = r"(?!lex|.*shortlist|.*\.(optimizer|orig)\.npz).*\.(bin|npz)"
_SHORTLIST = r"(lex|.*shortlist).*"
_SIDES = ("src|source", "trg|tgt|target")
_PAIR = re.compile(r"\.(?=en|..en)([a-z]{2})([a-z]{2})\.")  # In Mozilla's names.


class _Metadata(msgspec.Struct, rename="camel"):
    """Mozilla's metadata.json, or translateLocally's model_info.json."""

    source_language: str | None = None
    target_language: str | None = None
    src_tags: dict[str, str] = {}
    trg_tag: str | None = None


def is_model(path: Path) -> bool:
    """Whether this is a file of Marian's weights, or a folder that has one and is not the hub's."""
    if not path.is_dir():
        return path.is_file() and path in _files(path.parent, _WEIGHTS, every=True)
    return bool(_files(path, _WEIGHTS)) and not any(
        (path / name).exists() for name in ("config.json", "pytorch_model.bin")
    )


def convert(path: Path, asked: Sequence[str], progress: Progress) -> Conversion:
    folder, found = (path, _files(path, _WEIGHTS)) if path.is_dir() else (path.parent, [path])
    if len(found) > 1:
        raise Refusal(f"it holds several models: {_names(found)}", "Give the file of one of them")
    source, target = _stated(found[0])
    hints = languages_of(spell_direction(asked[0])) if asked else (source, target)
    # Several of Mozilla's models may share a folder. A vocabulary may have the reverse pair.
    pair, every = _pair(found[0]), _files(folder, r".*\.spm")
    own, reverse = ([f for f in every if pair and _pair(f) == one] for one in (pair, pair[::-1]))
    vocabularies = _one_for_each_side(own or reverse or every, hints)
    if not vocabularies:
        raise Refusal("it has no .spm file", "Put its SentencePiece vocabulary beside it")
    tables = _one_for_each_side(_files(folder, r".*vocab.*\.ya?ml"), hints)

    shortlists = _files(folder, _SHORTLIST)
    binary = [
        f for f in _files(folder, _SHORTLIST + r"\.bin") if not pair or _pair(f) in (pair, ())
    ]
    if shortlists and len(binary) != 1:
        progress.note(
            f"Left out {_names(shortlists)}: a shortlist must be one lex.*.bin, of this model."
        )
    files = ModelFiles(found[0], vocabularies, tables, binary[0] if len(binary) == 1 else None)
    sources, targets = stated_languages(source), stated_languages(target)
    return convert_files(files, asked, sources, targets, read_terms(folder))


def _files(folder: Path, pattern: str, every: bool = False) -> list[Path]:
    """Gzipped or not. Unless `every`, one that has been unpacked counts once."""
    matches = re.compile(rf"(?!\.){pattern}(\.gz)?", re.I).fullmatch
    found = [file for file in sorted(folder.iterdir()) if matches(file.name) and file.is_file()]
    return [file for file in found if every or file.with_suffix("") not in found]


def _stated(weights: Path) -> tuple[str | None, str | None]:
    """The source and target language, if the metadata or Mozilla's name for the weights say."""
    for name in ("metadata.json", "model_info.json"):
        if (weights.parent / name).is_file():
            with reading(weights.parent / name) as file:
                facts = msgspec.json.decode(read_small_file(file), type=_Metadata)
            if target := facts.target_language or facts.trg_tag:
                return facts.source_language or "+".join(facts.src_tags), target
    source, target = _pair(weights) or (None, None)
    return source, target


def _pair(file: Path) -> tuple[str, ...]:
    match = _PAIR.search(file.name)
    return match.groups() if match and all(map(language_named, match.groups())) else ()


def _one_for_each_side(
    files: Sequence[Path], languages: Sequence[str | None]
) -> tuple[Path, Path] | None:
    """By names such as srcvocab.enja.spm, target.spm or vocab.de.spm."""
    if len(files) < 2:
        return (files[0], files[0]) if files else None
    by_word = [[f for f in files if re.search(words, f.name, re.I)] for words in _SIDES]
    by_language = [
        [
            f
            for f in files
            if language and language in map(language_named, re.split("[._-]", f.name))
        ]
        for language in languages
    ]
    for sources, targets in (by_word, by_language):
        if len(sources) == len(targets) == 1 and sources != targets:
            return sources[0], targets[0]
    raise Refusal(
        f"it is not clear which side each of {_names(files)} is for",
        "Keep one, or two whose names start with source and target. If they are named by "
        "language, give the direction, as in `directions=['de-en']`",
    )


def _names(files: Sequence[Path]) -> str:
    return ", ".join(file.name for file in files)
