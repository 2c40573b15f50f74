"""A corpus's files, wherever they lie and however they are compressed."""

import bz2
import gzip
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath
from typing import IO, Any

from edward_runtime.errors import EdwardError
from edward_runtime.text.lines import find_encoding, read_lines

_DECOMPRESSORS: dict[str, Callable[[IO[bytes]], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
}
_DAMAGE = (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, NotImplementedError)


@dataclass(frozen=True)
class File:
    path: Path
    member: str | None = None
    """Its name inside `path`, if that is a zip archive."""
    encoding: str | None = None

    def __str__(self) -> str:
        return str(self.path / self.member.lstrip("/") if self.member else self.path)

    @property
    def name(self) -> PurePosixPath:
        """Without its folder, and without the suffix of its compression."""
        name = self._stored_name
        return PurePosixPath(name.stem) if name.suffix.lower() in _DECOMPRESSORS else name

    @property
    def _stored_name(self) -> PurePosixPath:
        return PurePosixPath(PurePosixPath(self.member).name if self.member else self.path.name)

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with _explained(str(self)), ExitStack() as stack:
            stream: IO[bytes] = stack.enter_context(self.path.open("rb"))
            if self.member:
                archive = stack.enter_context(zipfile.ZipFile(stream))
                stream = stack.enter_context(open_member(archive, self.member))
            if decompress := _DECOMPRESSORS.get(self._stored_name.suffix.lower()):
                stream = stack.enter_context(decompress(stream))
            yield stream

    def lines(self) -> Iterator[str]:
        with self.open() as stream:
            yield from read_lines(stream, str(self), self.encoding)

    def declaring(self, encoding: str | None) -> "File":
        """With the encoding that it states in ASCII, unless the user has named another."""
        if self.encoding or not encoding:
            return self
        try:
            codec = find_encoding(encoding).codec_info
        except EdwardError as error:
            raise EdwardError(
                f"{self} declares the unknown encoding {encoding!r}.\nName its `encoding`."
            ) from error
        # Editors save UTF-16 as UTF-8, and leave the declaration as it was.
        return self if codec.name.startswith("utf") else replace(self, encoding=encoding)

    def head(self) -> bytes:
        """Enough of its beginning to hold a declaration."""
        with self.open() as stream:
            return stream.read(1 << 16)


def files_in(place: Path, encoding: str | None) -> list[File]:
    """The visible files of a folder, or of a zip archive at any depth."""
    with _explained(str(place)):
        if place.is_dir():
            files = [File(p, None, encoding) for p in sorted(place.iterdir()) if not p.is_dir()]
        else:
            with zipfile.ZipFile(place) as archive:
                files = [File(place, name, encoding) for name in sorted(archive.namelist())]
            files = [file for file in files if file.member and not file.member.endswith("/")]
    return [file for file in files if not file.name.name.startswith((".", "~$"))]


def open_member(archive: zipfile.ZipFile, name: str) -> IO[bytes]:
    try:
        return archive.open(name)
    except RuntimeError as error:  # A password, or a method of compression that zipfile lacks.
        raise EdwardError(
            f"cannot unpack {name} from {archive.filename}: it is encrypted or oddly compressed.\n"
            "Unpack it first."
        ) from error


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise EdwardError(f"cannot read {name}: {cause}.\nCheck or restore the file.") from error
