"""Several bundles: which one serves a direction, and which are in memory."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Lock

from edward_runtime.bundle.finding import peek
from edward_runtime.errors import EdwardError
from edward_runtime.pack import Pack
from edward_runtime.routes import find_route

MEMORY_LIMIT = 256 << 20


@dataclass(eq=False)
class Entry:
    directions: Sequence[str]
    bytes: int
    load: Callable[[], Pack]
    problem: str | None = None
    is_checked: bool = False


class Catalogue:
    """Of the `entries` that have a direction, the first that loads serves it."""

    def __init__(
        self, entries: Sequence[Entry], memory_limit: int = 0, problems: Iterable[str] = ()
    ) -> None:
        self._entries, self._memory_limit, self._problems = entries, memory_limit, [*problems]
        self._loaded: dict[Entry, Pack] = {}  # The least recently used first.
        self._lock = Lock()
        self.directions = _directions_of(entries)

    @classmethod
    def of(cls, pack: Pack) -> "Catalogue":
        return cls([Entry(pack.directions, 0, lambda: pack)])

    @classmethod
    def read(
        cls, paths: Iterable[Path], load: Callable[[Path], Pack], memory_limit: int
    ) -> "Catalogue":
        """Native bundles go first, then ONNX, and among those the largest."""
        ranked, problems = [], []
        for path in paths:
            try:
                manifest = peek(path)
            except EdwardError as error:
                problems.append(str(error))
                continue
            size = sum(file.bytes for file in manifest.files.values())
            rank = manifest.target != "native", manifest.target != "onnx", -size
            ranked.append((rank, Entry(manifest.directions, size, partial(load, path))))
        if not ranked:
            raise EdwardError("\n\n".join(problems))
        ranked.sort(key=lambda pair: pair[0])
        return cls([entry for _, entry in ranked], memory_limit, problems)

    @property
    def problems(self) -> tuple[str, ...]:
        return tuple(self._problems)

    def open(self, source: str, target: str) -> list[tuple[Pack, str]]:
        """Each pack on the way, with its direction; none if there is no way."""
        with self._lock:
            while way := self._way(source, target):
                if self._load([entry for entry, _ in way]):
                    return [(self._loaded[entry], direction) for entry, direction in way]
        for step in find_route(source, target, self.directions):
            problems = [entry.problem for entry in self._entries if step in entry.directions]
            if all(problems):
                raise EdwardError(problems[0])
        return []

    def serves(self, source: str, target: str) -> bool:
        """Loads what has never been loaded, since most damage shows only then."""
        with self._lock:
            while entries := [entry for entry, _ in self._way(source, target)]:
                if all(entry.is_checked for entry in entries) or self._load(entries):
                    return True
        return False

    def _way(self, source: str, target: str) -> list[tuple[Entry, str]]:
        usable = [entry for entry in self._entries if not entry.problem]
        route = find_route(source, target, _directions_of(usable))
        return [(next(e for e in usable if step in e.directions), step) for step in route]

    def _load(self, needed: list[Entry]) -> bool:
        """Makes room first. What one call needs stays, even past the limit."""
        for entry in [entry for entry in self._loaded if entry not in needed]:
            if sum(each.bytes for each in {*self._loaded, *needed}) > self._memory_limit:
                del self._loaded[entry]
        for entry in needed:
            try:
                pack = self._loaded.pop(entry, None) or entry.load()
                if pack.directions != tuple(entry.directions):
                    raise EdwardError("a bundle was replaced by another.\nLoad the folder again.")
            except EdwardError as error:
                entry.problem = str(error)
                self._problems.append(entry.problem)
                return False
            self._loaded[entry], entry.is_checked = pack, True
        return True


def _directions_of(entries: Iterable[Entry]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(direction for entry in entries for direction in entry.directions))
