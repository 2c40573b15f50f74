"""The machines that a bundle can be measured on."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from edward.progress import SILENT, Progress
from edward_bench.devices import host
from edward_bench.devices.android import open_phone
from edward_bench.devices.browser import Browser
from edward_bench.devices.host_runner import PYTHON, Host
from edward_runtime.errors import EdwardError
from edward_runtime.profile import Job, Profile

__all__ = ["Browser", "Host", "OpenDevice", "open_device"]


class OpenDevice(Protocol):
    def describe(self) -> host.Device: ...

    def profile(self, job: Job) -> Profile: ...


@contextmanager
def open_device(
    name: str,
    runner: str | Path | None = None,
    progress: Progress = SILENT,
    targets: Collection[str] = (),
) -> Iterator[OpenDevice]:
    """This machine for `host`, its Chromium for `browser`, else the phone that has that name.

    A phone is refused, with all that is missing, unless it can be made to run bundles of `targets`.
    """
    if name == "host":
        yield Host(runner, progress)
        return
    if runner == PYTHON:
        raise EdwardError(f"{name} has no Python.\nLeave out either `runner` or `device`.")
    if name == "browser":
        yield Browser(runner)
        return
    with open_phone(name, Path(runner) if runner else None, progress, targets) as phone:
        yield phone
