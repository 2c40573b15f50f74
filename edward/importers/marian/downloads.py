"""Downloading into the user's cache, with progress and a limit."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch

from edward.progress import Progress
from edward.store.scratch import cache_folder
from edward_runtime.errors import EdwardError

_TIMEOUT_SECONDS = 30
_CHUNK_BYTES = 8192


def download_folder(key: str) -> Path:
    return cache_folder() / "firefox" / hashlib.sha256(key.encode()).hexdigest()[:16]


def download(url: str, file: Path, most_bytes: int, progress: Progress) -> None:
    """`file` appears, or is replaced, only once it is whole."""
    meter = _Meter(url.rpartition("/")[2], most_bytes, progress)
    fetch = pooch.HTTPDownloader(meter, _CHUNK_BYTES, timeout=_TIMEOUT_SECONDS)
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=file.parent) as partial:
            fetch(url, Path(partial, file.name), None)
            Path(partial, file.name).replace(file)
    except (OSError, ValueError) as error:  # The HTTP client's errors are among these.
        cause: BaseException = error
        while cause.__context__:  # The first is the plainest.
            cause = cause.__context__
        raise EdwardError(
            f"cannot download {url}: {str(cause).rstrip('.')}.\n"
            "Check the connection, or download the model's files and give their folder."
        ) from error


@dataclass
class _Meter:
    """What pooch expects of a progress bar."""

    name: str
    most_bytes: int
    progress: Progress
    total: int = 0
    done: int = 0

    def update(self, size: int) -> None:
        self.done += size
        if max(self.done, self.total) > self.most_bytes:
            raise ValueError(f"it is larger than the limit of {self.most_bytes // 10**6:,} MB")
        share = min(1, self.done / self.total) if self.total else None
        self.progress.status(f"Downloading {self.name}", share)

    def reset(self) -> None:
        self.done = 0

    def close(self) -> None:
        pass
