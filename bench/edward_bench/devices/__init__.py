"""The machines that a bundle can be measured on."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from edward.progress import SILENT, Progress
from edward_bench.devices import host
from edward_bench.devices.android import PHONE_TARGETS, open_phone
from edward_runtime.errors import EdwardError
from edward_runtime.profile import Job, Profile

__all__ = ["PHONE_TARGETS", "OpenDevice", "open_device"]


class OpenDevice(Protocol):
    def describe(self) -> host.Device: ...

    def profile(self, job: Job) -> Profile: ...


@contextmanager
def open_device(
    name: str, runner: str | Path | None = None, progress: Progress = SILENT
) -> Iterator[OpenDevice]:
    """This machine for `host`, else the phone with that alias, codename or serial."""
    if name == "host":
        if runner:
            raise EdwardError("`runner` is for a phone.\nName one with `device`, or leave it out.")
        yield host
        return
    with open_phone(name, Path(runner) if runner else None, progress) as phone:
        yield phone
