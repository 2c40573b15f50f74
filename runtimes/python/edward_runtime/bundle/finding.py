"""The bundles in a folder, and a bundle that is a zip."""

import shutil
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp
from typing import TypeVar
from zipfile import ZIP_STORED, BadZipFile, ZipFile

from edward_runtime.bundle.bundle import Bundle, read_manifest
from edward_runtime.bundle.documents import parse_document
from edward_runtime.bundle.manifest import FORMAT_VERSION, MANIFEST_FILE, Manifest
from edward_runtime.errors import EdwardError

T = TypeVar("T")


def is_archive(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def bundles_in(folder: Path, depth: int = 2) -> list[Path]:
    """None if it is itself a bundle. An export of several widths puts its bundles a level down."""
    found = []
    with suppress(OSError):
        for path in [] if _is_bundle(folder) else sorted(folder.glob("[!.]*")):
            if is_archive(path) or _is_bundle(path):
                found.append(path)
            elif depth > 1:
                found += bundles_in(path, depth - 1)
    return found


def _is_bundle(path: Path) -> bool:
    """Also one that has lost its manifest, so that it is reported."""
    try:
        return (path / MANIFEST_FILE).exists() or (path / "golden.jsonl").exists()
    except OSError:
        return False


def peek(path: Path) -> Manifest:
    """The manifest of a folder or a zip, whose other files stay unread."""
    if not is_archive(path):
        return read_manifest(path)
    with _archive(path) as archive:
        content = archive.read(MANIFEST_FILE)
    return parse_document(content, path / MANIFEST_FILE, Manifest, FORMAT_VERSION)


def load_from(path: Path, load: Callable[[Bundle], T]) -> T:
    """The engines read files, so a zip is unpacked for as long as what `load` gives is alive."""
    if not is_archive(path):
        return load(Bundle.open(path))
    folder = mkdtemp(prefix="edward-")
    try:
        with _archive(path) as archive:
            archive.extractall(folder)
        loaded = load(Bundle.open(folder))
    except BaseException as error:
        shutil.rmtree(folder)
        if isinstance(error, EdwardError):
            raise EdwardError(str(error).replace(folder, str(path))) from error
        raise
    weakref.finalize(loaded, shutil.rmtree, folder, ignore_errors=True)
    return loaded


@contextmanager
def _archive(path: Path) -> Iterator[ZipFile]:
    try:
        with ZipFile(path) as archive:
            entries = archive.infolist()
            is_stored = all(each.compress_type == ZIP_STORED for each in entries)
            if MANIFEST_FILE not in archive.namelist() or not is_stored:
                raise EdwardError(
                    f"{path} is no bundle's archive, or it was zipped anew.\n"
                    "Unpack it, or use the archive that the export writes."
                )
            yield archive
    except (BadZipFile, EOFError, OSError, RuntimeError, ValueError) as error:
        raise EdwardError(f"cannot unpack {path}: {error}.\nCopy or export it again.") from error
