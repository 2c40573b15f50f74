"""Finding the checkpoint that a bundle was cut from. A manifest has only its name and hash."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from edward.store.checkpoint import Checkpoint, load_checkpoint
from edward.store.locations import RUNS, STARTER
from edward.store.scratch import cache_folder
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.errors import EdwardError

_LEVELS_UP = 3


def remember_origin(checkpoint: Checkpoint) -> None:
    """In the user's cache, since a bundle that is shipped must not name their folders."""
    place = os.fsencode(checkpoint.path.resolve())
    with suppress(OSError):  # Without the record, the checkpoint can still be named.
        _records().mkdir(parents=True, exist_ok=True)
        record = _records() / hashlib.sha256(place).hexdigest()
        record.write_bytes(checkpoint.sha256.encode() + b" " + place)


def find_origin(bundle: Bundle, given: str | Path | None = None) -> Checkpoint:
    """The checkpoint that has the hash in the bundle's manifest."""
    origin = bundle.manifest.checkpoint
    if given is not None:
        checkpoint = load_checkpoint(given)
        if checkpoint.sha256 != origin.sha256:
            raise EdwardError(
                f"{bundle.path} was not exported from {given} as it is now: the hashes differ.\n"
                f"Give the checkpoint {origin.name!r} as it was then, or export again."
            )
        return checkpoint
    for place in _places(bundle):
        with suppress(EdwardError, OSError):
            return find_origin(bundle, place)
    raise EdwardError(
        f"{bundle.path} was exported from the checkpoint {origin.name!r}, which has moved or been "
        "trained further.\nName it with `checkpoint`, or export again."
    )


def _places(bundle: Bundle) -> Iterator[Path]:
    origin, folder = bundle.manifest.checkpoint, bundle.path.resolve()
    if origin.location:
        yield folder / origin.location
    for near in (Path(), *folder.parents[:_LEVELS_UP]):
        yield from (near / RUNS / origin.name, near / origin.name)
    with suppress(OSError):
        for record in sorted(_records().iterdir(), key=os.path.getmtime, reverse=True):
            digest, _, place = os.fsdecode(record.read_bytes()).partition(" ")
            if (digest, Path(place).name) == (origin.sha256, origin.name):
                yield Path(place)
    yield STARTER


def _records() -> Path:
    return cache_folder() / "exported-checkpoints"
