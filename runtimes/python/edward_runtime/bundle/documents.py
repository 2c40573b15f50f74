"""Reading the small, versioned JSON documents that describe checkpoints and bundles."""

from pathlib import Path
from typing import TypeVar

import msgspec

from edward_runtime.errors import EdwardError

MAX_DOCUMENT_BYTES = 16_000_000

T = TypeVar("T")


class _Versioned(msgspec.Struct):
    format_version: int


def read_small_file(path: Path) -> bytes:
    """A manifest or config, refused past the size limit."""
    try:
        with path.open("rb") as file:
            content = file.read(MAX_DOCUMENT_BYTES + 1)
    except OSError as error:
        raise EdwardError(f"cannot read {path}: {error.strerror}.\nCheck the path.") from error
    return _within_limit(content, path)


def read_document(path: Path, schema: type[T], newest_version: int) -> T:
    return parse_document(read_small_file(path), path, schema, newest_version)


def parse_document(content: bytes, path: Path, schema: type[T], newest_version: int) -> T:
    """The version is judged first: a newer document may fit no schema that we know."""
    _within_limit(content, path)
    try:
        version = msgspec.json.decode(content, type=_Versioned).format_version
        if version > newest_version:
            raise EdwardError(
                f"{path} has format version {version}, but this release reads up to "
                f"{newest_version}.\nUpgrade EDWARD to open it."
            )
        if version < 1:
            raise ValueError(f"there is no format version {version}")
        return msgspec.json.decode(content, type=schema)
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        if "unknown field" in str(error):
            raise EdwardError(
                f"{path} has a setting that this release does not know ({error}).\n"
                "Upgrade EDWARD if a newer release wrote it."
            ) from error
        raise EdwardError(f"{path} is damaged: {error}.\nRestore it from a good copy.") from error


def format_document(document: object) -> bytes:
    return msgspec.json.format(msgspec.json.encode(document), indent=2) + b"\n"


def _within_limit(content: bytes, path: Path) -> bytes:
    if len(content) > MAX_DOCUMENT_BYTES:
        raise EdwardError(f"{path} is larger than the limit of 16 MB.\nCheck that it is the file.")
    return content
