"""Writing so that no crash, full disk or second writer leaves anything half-written."""

import os
import shutil
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from edward_runtime.errors import EdwardError

OwnFiles = Callable[[Path], Set[str]]
"""The names that EDWARD wrote in a folder; none if the folder is not of the expected kind."""

_LITTER = {".DS_Store", "Thumbs.db"}


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Be the only writer of `out`, and clear up after one that was killed."""
    lock = FileLock(_beside(out, "lock"), timeout=0)
    new_parents = [parent for parent in out.resolve().parents if not parent.exists()]
    with _explained(out):
        out.resolve().parent.mkdir(parents=True, exist_ok=True)
        try:
            lock.acquire()
        except Timeout as error:
            raise EdwardError(
                f"another process is writing {out}.\nWait for it, or write elsewhere."
            ) from error
    try:
        if _beside(out, "old").exists() and not out.exists():
            _beside(out, "old").rename(out.resolve())
        for leftover in ("old", "partial"):
            shutil.rmtree(_beside(out, leftover), ignore_errors=True)
        yield
    finally:
        with suppress(OSError):
            Path(lock.lock_file).unlink()
        lock.release()
        with suppress(OSError):  # They stay if anything was written.
            for parent in new_parents:
                parent.rmdir()


def check_replaceable(out: Path, kind: str, own_files: OwnFiles) -> None:
    """Refuse unless `out` is absent, empty, or holds nothing but a `kind` that we wrote."""
    if not out.exists():
        return
    if not out.is_dir():
        raise EdwardError(f"{out} is a file, but a {kind} is a folder.\nChoose another `out`.")
    if out.resolve() == Path.cwd().resolve() or out.resolve().is_mount():
        raise EdwardError(
            f"{out} is the current folder or a mount point, and a {kind} takes its folder's "
            f"place.\nName a new folder inside it, such as `out={str(out / kind)!r}`."
        )
    own = own_files(out)
    if foreign := sorted({entry.name for entry in out.iterdir()} - own - _LITTER):
        cause = f"which is not part of a {kind}" if own else f"and no {kind} that can be read"
        raise EdwardError(
            f"{out} holds {foreign[0]}, {cause}, so it was left alone.\n"
            "Choose another `out`, or move or delete what is there yourself."
        )


@contextmanager
def staged(out: Path, kind: str, own_files: OwnFiles) -> Iterator[Path]:
    """A folder that takes the place of `out` if the block succeeds. Hold `locked(out)`."""
    check_replaceable(out, kind, own_files)
    place, folder, old = out.resolve(), _beside(out, "partial"), _beside(out, "old")
    try:
        with _explained(out):
            folder.mkdir()
            yield folder
            for file in folder.rglob("*"):
                _flush(file)
            check_replaceable(out, kind, own_files)
            if place.exists():
                place.rename(old)
            folder.rename(place)
    finally:
        if old.exists() and not place.exists():
            old.rename(place)
        shutil.rmtree(folder, ignore_errors=True)
        shutil.rmtree(old, ignore_errors=True)


@contextmanager
def staged_file(out: Path) -> Iterator[Path]:
    """A path whose file takes the place of `out` if the block succeeds."""
    partial = _beside(out, "partial")
    try:
        with _explained(out):
            yield partial
            _flush(partial)
            if out.exists():
                shutil.copymode(out, partial)
            partial.replace(out.resolve())
    finally:
        with suppress(OSError):
            partial.unlink()


@contextmanager
def open_output(out: Path) -> Iterator[IO[bytes]]:
    """A file that appears whole or not at all. A device or pipe is simply written to."""
    if out.exists() and (not out.is_file() or _is_redirected_to(out)):
        with out.open("ab") as file:
            yield file
    else:
        with locked(out), staged_file(out) as partial, partial.open("wb") as file:
            yield file


def _is_redirected_to(out: Path) -> bool:
    """With `>> file`, /dev/stdout is a file that must keep what it has."""
    return any(os.path.samestat(out.stat(), os.fstat(descriptor)) for descriptor in (1, 2))


def partial_name(name: str) -> str:
    """What a kill in the midst of `staged_file` leaves beside the file `name`."""
    return f".{name}.edward-partial"


def _beside(out: Path, role: str) -> Path:
    place = out.resolve()
    return place.parent / f".{place.name}.edward-{role}"


def _flush(path: Path) -> None:
    # Otherwise a power cut can keep the rename and lose the content.
    if path.is_file():
        with path.open("rb+") as file:
            os.fsync(file.fileno())


@contextmanager
def _explained(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise EdwardError(
            f"cannot write {out}: {error.strerror or error}.\n"
            "Free some space or choose another place; what was there before is intact."
        ) from error
