"""Firefox's models, by way of Mozilla's catalogue."""

import hashlib
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from edward.data.read.languages import language_tag, spell_direction
from edward.data.read.varieties import closest
from edward.importers.conversion import Conversion
from edward.importers.marian.downloads import download, download_folder
from edward.importers.marian.formats import read_unpacked
from edward.importers.marian.model_files import ModelFiles, convert_files
from edward.importers.refusal import Refusal
from edward.importers.terms import Terms
from edward.progress import Progress
from edward_runtime.bundle.documents import MAX_DOCUMENT_BYTES
from edward_runtime.directions import languages_of
from edward_runtime.errors import EdwardError

SCHEME = "firefox:"

_BUCKET = "https://storage.googleapis.com/moz-fx-translations-data--303e-prod-translations-data"
_CATALOGUE, _CATALOGUE_VARIABLE = f"{_BUCKET}/db/models.json", "EDWARD_FIREFOX_CATALOGUE"
_LARGEST_FILE = 1_000_000_000
_AUTHORS = "Mozilla, for Firefox Translations: https://github.com/mozilla/translations"
# The vocabulary of a model for Serbo-Croatian transliterates Cyrillic.
_READS = {"hbs": ["bs", "hr", "sr", "sr_Latn"]}


class _File(msgspec.Struct, rename="camel", frozen=True):
    path: str
    uncompressed_hash: str | None = None


class _Entry(msgspec.Struct, rename="camel"):
    source_language: str
    target_language: str
    files: dict[str, _File | None]
    architecture: str | None = None
    release_status: str | None = None

    @property
    def pairs(self) -> list[tuple[str, str]]:
        sources = _READS.get(self.source_language, [self.source_language])
        target = language_tag(self.target_language) or self.target_language
        return [(language_tag(source) or source, target) for source in sources]


class _Catalogue(msgspec.Struct, rename="camel"):
    base_url: str
    models: dict[str, list[_Entry]]


def convert(name: str, asked: Sequence[str], progress: Progress) -> Conversion:
    pair, _, kind = name[len(SCHEME) :].partition(":")
    direction, catalogue = spell_direction(pair), _read_catalogue(progress)
    entries = [entry for entries in catalogue.models.values() for entry in entries]
    source, target = _own_pair(entries, direction)
    entry = _of_kind([e for e in entries if (source, target) in e.pairs], direction, kind.lower())
    files = _fetch(catalogue.base_url, entry, progress)
    digest = hashlib.sha256(read_unpacked(files.weights)).hexdigest()
    origin = f"Firefox's {entry.architecture} model for {source}-{target}, SHA-256 {digest[:12]}"
    terms = Terms(origin, "MPL-2.0", _AUTHORS)
    return convert_files(files, asked or [direction], {source: ""}, {target: ""}, terms)


def _read_catalogue(progress: Progress) -> _Catalogue:
    """Afresh; without a connection, as it was the last time."""
    address = os.environ.get(_CATALOGUE_VARIABLE) or _CATALOGUE
    file = download_folder(address) / "models.json"
    try:
        download(address, file, MAX_DOCUMENT_BYTES, progress)
    except EdwardError:
        if not file.exists():
            raise
        progress.note(f"{address} cannot be reached. Using the catalogue of the last import.")
    try:
        return msgspec.json.decode(file.read_bytes(), type=_Catalogue)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        file.unlink()
        raise Refusal(
            f"{address} is not Firefox's catalogue ({error})",
            f"Check the connection and {_CATALOGUE_VARIABLE}",
        ) from error


def _own_pair(entries: Sequence[_Entry], direction: str) -> tuple[str, str]:
    pairs = sorted({pair for entry in entries for pair in entry.pairs})
    first, second = languages_of(direction)
    source = closest(first, (own for own, other in pairs if closest(second, [other])))
    target = closest(second, (other for own, other in pairs if own == source))
    if source and target:
        return source, target
    lists = {
        "Into English, it has": [own for own, other in pairs if other == "en"],
        "From English, it has": [other for own, other in pairs if own == "en"],
        "It also has": ["-".join(pair) for pair in pairs if "en" not in pair],
    }
    listing = [f"{title} {', '.join(names)}.\n" for title, names in lists.items() if names]
    raise Refusal(f"Firefox has no model for {direction}", f"{''.join(listing)}Choose one of these")


def _of_kind(entries: Sequence[_Entry], direction: str, kind: str) -> _Entry:
    """With no kind named, the released one; of two, the one that Firefox gives to phones."""
    released = [entry for entry in entries if (entry.release_status or "").startswith("Release")]
    fitting = [entry for entry in entries if entry.architecture == kind] if kind else released
    if fitting:
        return min(fitting, key=lambda e: (e not in released, "Desktop" in str(e.release_status)))
    names = dict.fromkeys(f"{SCHEME}{direction}:{entry.architecture}" for entry in entries)
    cause = f"this pair has no {kind} model" if kind else "Firefox ships no model for this pair yet"
    raise Refusal(cause, f"Choose {' or '.join(names)}")


def _fetch(base_url: str, entry: _Entry, progress: Progress) -> ModelFiles:
    listed = {role: file for role, file in entry.files.items() if file}
    sides = (
        ("srcVocab", "trgVocab") if listed.keys() >= {"srcVocab", "trgVocab"} else ("vocab",) * 2
    )
    if not listed.keys() >= {"model", *sides}:
        raise Refusal("the catalogue lacks its weights or its vocabulary", "Choose another kind")
    # A model that is published anew gets a new folder, and so its new vocabulary too.
    folder = download_folder(f"{base_url} {listed['model']}")

    def fetched(role: str) -> Path:
        url, file = f"{base_url.rstrip('/')}/{listed[role].path}", folder / f"{role}.gz"
        expected = listed[role].uncompressed_hash
        if file.exists() and _is_sound(file, expected):
            return file
        download(url, file, _LARGEST_FILE, progress)
        if not _is_sound(file, expected):
            shutil.rmtree(folder)
            raise Refusal(
                f"{url} arrived damaged, or with another hash than the catalogue states",
                "Try again later",
            )
        return file

    shortlist = fetched("lexicalShortlist") if "lexicalShortlist" in listed else None
    return ModelFiles(fetched("model"), (fetched(sides[0]), fetched(sides[1])), None, shortlist)


def _is_sound(file: Path, sha256: str | None) -> bool:
    """Where the catalogue has no hash, gzip's own checksum must do."""
    try:
        content = read_unpacked(file)
    except EdwardError:
        return False
    return hashlib.sha256(content).hexdigest() == sha256.lower() if sha256 else bool(content)
