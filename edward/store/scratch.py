"""Room on disk for what is too large to keep in memory, or too slow to make again."""

import os
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from platformdirs import user_cache_path

from edward_runtime.errors import EdwardError


def cache_folder() -> Path:
    return user_cache_path("edward").resolve()


@contextmanager
def scratch_file(owner: object) -> Iterator[IO[bytes]]:
    """A file to fill in this block, and to read for as long as `owner` lives.

    It has no name, so no crash can leave it behind.
    """
    folder = scratch_folder()
    try:
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
        weakref.finalize(owner, _discard, file)
        yield file
        file.flush()
    except OSError as error:
        raise EdwardError(
            f"cannot keep the corpus's cache in {folder}: {error.strerror or error}.\n"
            "Free some space, or set TMPDIR to a folder that has enough."
        ) from error


def scratch_folder() -> str:
    # Many systems keep /tmp in memory, but /var/tmp is always on disk.
    if not os.environ.get("TMPDIR") and os.access("/var/tmp", os.W_OK):
        return "/var/tmp"
    return tempfile.gettempdir()


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # On a full disk, closing tries to write once more.
        file.close()
