"""A cache of a corpus's faults, so that a resumed or repeated run need not look for them again."""

from contextlib import suppress
from hashlib import sha256
from pathlib import Path

import msgspec

from edward.data.prepare.faults import Rows, find_faults
from edward.data.prepare.rules import CleanConfig
from edward.progress import Progress
from edward.store.atomic import open_output
from edward.store.scratch import cache_folder
from edward_runtime.errors import EdwardError


def remembered_faults(rows: Rows, config: CleanConfig, progress: Progress) -> bytes:
    """As `find_faults`, with the same notes. A cache that cannot be used is done without."""
    file = cache_folder() / "cleaning" / _key(rows, config)
    try:
        faults, notes = msgspec.msgpack.decode(file.read_bytes(), type=tuple[bytes, list[str]])
    except (OSError, msgspec.DecodeError):
        noted = _Noted(progress)
        faults = bytes(find_faults(rows, config, noted))
        with suppress(OSError, EdwardError), open_output(file) as stored:
            stored.write(msgspec.msgpack.encode((faults, noted.notes)))
        return faults
    for note in notes:
        progress.note(note)
    return faults


def _key(rows: Rows, config: CleanConfig) -> str:
    digest = sha256(repr((rows.name, rows.languages, config)).encode())
    for code in sorted(Path(__file__).parent.glob("*.py")):  # Other rules find other faults.
        digest.update(code.read_bytes())
    for pair in rows.read():
        digest.update(repr(pair).encode())
    return digest.hexdigest()[:32]


class _Noted(Progress):
    def __init__(self, progress: Progress) -> None:
        self._progress, self.notes = progress, list[str]()

    def note(self, message: str) -> None:
        self.notes.append(message)
        self._progress.note(message)

    def status(self, message: str, done: float | None = None) -> None:
        self._progress.status(message, done)
