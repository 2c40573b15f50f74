"""A bundle as one zip, for an app to download and run without unpacking it."""

import hashlib
import shutil
import stat
import struct
from dataclasses import dataclass
from io import BytesIO
from pathlib import Path
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from edward.store.atomic import locked, staged_file
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.manifest import MANIFEST_FILE
from edward_runtime.errors import EdwardError

_COMMENT = b"EDWARD bundle"  # Tells an archive that may be replaced from anyone else's zip.
_ALIGNMENT = 128  # What ExecuTorch gives its segments, and more than any engine asks of a tensor.
_HEADER_BYTES = 30
_PADDING = struct.Struct("<HHH")  # The extra field that zipalign writes: id, size and alignment.
_PADDING_ID = 0xD935
_UNIX = 3
_UNREADABLE = (BadZipFile, EOFError, OSError, RuntimeError, ValueError)


@dataclass(frozen=True)
class Archive:
    path: Path
    bytes: int
    sha256: str
    manifest_sha256: str
    """For an app to pin: that of the manifest inside, which has the hash of every other file."""


def archive_path(bundle: Path) -> Path:
    """Where a bundle's archive goes. Refused if something else lies there."""
    out = _beside(bundle)
    if out.exists() and not _is_archive(out):
        raise EdwardError(
            f"{out} exists and is not the archive of a bundle, so it was left alone.\n"
            "Choose another `out`, or move or delete it yourself."
        )
    return out


def write_archive(bundle: str | Path) -> Archive:
    """Write BUNDLE.zip, whose bytes depend on nothing but the content of the bundle's files.

    Nothing is compressed: the native runtime maps the files where they lie, rounded weights
    barely shrink, and two builds of zlib need not agree.
    """
    opened = Bundle.open(bundle)
    out = archive_path(opened.path)
    manifest = opened.path.joinpath(MANIFEST_FILE).read_bytes()
    with locked(out), staged_file(out) as partial, ZipFile(partial, "w") as archive:
        archive.comment = _COMMENT
        _add(archive, MANIFEST_FILE, len(manifest), BytesIO(manifest))
        for name, file in sorted(opened.manifest.files.items()):
            with opened.file(name).open("rb") as content:
                _add(archive, name, file.bytes, content)
    with out.open("rb") as written:
        digest = hashlib.file_digest(written, "sha256").hexdigest()
    return Archive(out, out.stat().st_size, digest, hashlib.sha256(manifest).hexdigest())


def has_archive(bundle: Path) -> bool:
    return _is_archive(_beside(bundle))


def _beside(bundle: Path) -> Path:
    folder = bundle if bundle.name not in ("", "..") else bundle.resolve()
    return folder.with_name(f"{folder.name}.zip")


def _add(archive: ZipFile, name: str, size: int, content: IO[bytes]) -> None:
    entry = ZipInfo(name)  # Dated to the first day that a zip can name.
    entry.file_size, entry.create_system = size, _UNIX
    entry.external_attr = (stat.S_IFREG | 0o644) << 16
    unpadded = archive.start_dir + _HEADER_BYTES + len(name.encode()) + _PADDING.size
    gap = -unpadded % _ALIGNMENT
    entry.extra = _PADDING.pack(_PADDING_ID, 2 + gap, _ALIGNMENT) + bytes(gap)
    with archive.open(entry, "w") as stored:
        shutil.copyfileobj(content, stored)


def _is_archive(path: Path) -> bool:
    if not path.is_file():
        return False
    try:
        with ZipFile(path) as archive:
            return archive.comment == _COMMENT
    except _UNREADABLE:
        return False
