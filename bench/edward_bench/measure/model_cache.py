"""Where the models that a benchmark builds are kept, so that its next run need not build them."""

import hashlib
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from dataclasses import dataclass
from importlib import import_module
from inspect import getfile
from pathlib import Path
from tempfile import TemporaryDirectory

from edward.progress import Progress
from edward.store.atomic import locked, staged

_STAMP = "built-from.sha256"


@dataclass(frozen=True)
class ModelCache:
    folder: Path
    progress: Progress

    def get(
        self, name: str, build: Callable[[Path], object], code: list[str], data: str = ""
    ) -> Path:
        """A folder that `build` has filled: anew, if `data` or the modules in `code` changed."""
        digest = hashlib.sha256(data.encode())
        for module in code:
            for source in _sources(Path(getfile(import_module(module)))):
                digest.update(source.read_bytes())
        place, stamp = self.folder / name, digest.hexdigest().encode()
        with locked(place):
            if not _own_files(place) or (place / _STAMP).read_bytes() != stamp:
                self.progress.status(f"Building {name}")
                with staged(place, "benchmark's model", _own_files) as folder:
                    build(folder)
                    (folder / _STAMP).write_bytes(stamp)
        return place


@contextmanager
def open_cache(folder: str | Path | None, progress: Progress) -> Iterator[ModelCache]:
    """Without a folder, nothing is kept."""
    with TemporaryDirectory(prefix="edward-bench-") as scratch:
        yield ModelCache(Path(folder or scratch), progress)


def _sources(module: Path) -> list[Path]:
    return sorted(module.parent.rglob("*.py")) if module.stem == "__init__" else [module]


def _own_files(folder: Path) -> Set[str]:
    return {path.name for path in folder.iterdir()} if (folder / _STAMP).is_file() else set()
