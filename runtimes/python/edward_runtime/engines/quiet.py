"""Engines that log from native code as they start, and have no setting for it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock

_STDERR = Lock()


@contextmanager
def without_stderr() -> Iterator[None]:
    """For the whole process, so keep it short."""
    with _STDERR, Path(os.devnull).open("wb") as nowhere:
        stderr = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
