"""Our folder on the phone: a copy of each runner and bundle, and one run's scratch files."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from shlex import quote

from filelock import FileLock, Timeout

from edward.progress import Progress
from edward.store.scratch import cache_folder
from edward_bench.devices.android.adb import Link
from edward_runtime.bundle.bundle import describe_file
from edward_runtime.errors import EdwardError

ROOT = "/data/local/tmp/edward"
SENTENCES, PID = f"{ROOT}/sentences.txt", f"{ROOT}/runner.pid"

_SPARE_BYTES = 50_000_000
_COPIES_KEPT = 6
# The number in a stale file may by now be another program's.
_STOP_RUNNER = (
    f"pid=$(cat {PID}) && grep -q {ROOT} /proc/$pid/cmdline && kill -9 $pid; "
    f"rm -f {PID} {SENTENCES}"
)


class Workspace:
    def __init__(self, link: Link, progress: Progress) -> None:
        self._link, self._progress = link, progress
        self._used: list[str] = []

    def mirror(self, identity: str, files: Mapping[str, Path], beside: str = "") -> str:
        """A folder that holds just `files`, of which only those that differ are pushed.

        To make room, any other copy may be deleted, except `beside`.
        """
        folder = f"{ROOT}/copy-{_digest(identity)}"
        self._used = [*(used for used in self._used if used != folder), folder]
        held = self._hashes(folder)
        wanted = {name: describe_file(file) for name, file in files.items()}
        changed = [name for name in wanted if held.get(name) != wanted[name].sha256]
        if stale := [name for name in held if name in changed or name not in wanted]:
            self._link.run(f"cd {folder} && rm -f -- {' '.join(map(quote, stale))}")
        if needed := sum(wanted[name].bytes for name in changed):
            self._make_room(needed, keep=[folder, beside])
        for name in changed:
            self._progress.status(f"Copying {files[name]} to the phone")
            self._link.push(files[name], f"{folder}/{name}")
        return folder

    def tidy(self) -> None:
        """Leave only the copies that were used last, which a next run need not push again."""
        self._link.attempt(_STOP_RUNNER)
        if self._used:
            self._delete_copies(keep=self._used[-_COPIES_KEPT:])

    def erase(self) -> None:
        self._link.run(f"{_STOP_RUNNER}; rm -rf {ROOT}")

    def _hashes(self, folder: str) -> dict[str, str]:
        """Read from the files themselves, so that one that was cut short is pushed again."""
        self._link.run(f"mkdir -p {folder}")
        listed = self._link.ask(f"cd {folder} && find . -type f -exec sha256sum {{}} +")
        rows = (line.partition("  ./") for line in listed.splitlines())
        return {name: sha256 for sha256, _, name in rows if name}

    def _make_room(self, needed: int, keep: list[str]) -> None:
        needed += _SPARE_BYTES
        if (free := self._free_bytes()) is not None and free < needed:
            self._delete_copies(keep)
            if (free := self._free_bytes()) is not None and free < needed:
                detail = f"{needed / 1e6:,.0f} MB are needed, and {free / 1e6:,.0f} MB are free"
                raise self._link.full(detail)

    def _free_bytes(self) -> int | None:
        # The last line ends: blocks available, share used, mount point.
        fields = self._link.ask(f"df -k {ROOT}").split()
        return 1024 * int(fields[-3]) if len(fields) > 3 and fields[-3].isdecimal() else None

    def _delete_copies(self, keep: list[str]) -> None:
        excepted = " ".join(f"! -path {folder}" for folder in keep if folder)
        self._link.run(f"find {ROOT} -maxdepth 1 -name 'copy-*' {excepted} -exec rm -rf {{}} +")


@contextmanager
def open_workspace(link: Link, progress: Progress) -> Iterator[Workspace]:
    """Two runs at once would spoil each other's timings and files, so the second is refused."""
    cache_folder().mkdir(parents=True, exist_ok=True)
    try:
        held = FileLock(cache_folder() / f"phone-{_digest(link.serial)}.lock").acquire(timeout=0)
    except Timeout as error:
        raise EdwardError(f"another edward is using {link.serial}.\nWait for it.") from error
    with held:
        workspace = Workspace(link, progress)
        workspace.tidy()  # After a run that lost its connection.
        try:
            yield workspace
        finally:
            try:
                workspace.tidy()
            except EdwardError:
                progress.note(f"{ROOT} on the phone could not be tidied; the next run will do it.")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:12]
