"""This machine as a device: with the C++ runner wherever that is built, and else with Python."""

import shutil
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from filelock import FileLock

from edward.progress import Progress
from edward_bench.devices import host
from edward_bench.devices.runner import (
    PROGRAM,
    RUNNER_TARGETS,
    SOURCES,
    Run,
    abi_of,
    find_program,
    input_of,
)
from edward_runtime import __version__
from edward_runtime.bundle.bundle import read_manifest
from edward_runtime.errors import EdwardError
from edward_runtime.profile import Job, Profile

PYTHON = "python"
"""In place of a runner's path."""
BUILDS = SOURCES.parents[1] / "build"
"""Where a checkout's `make native-alone` and `make native` put theirs."""

_OR_PYTHON = "or use `runner='python'`"
_OWN_RUNNER = "Give a `runner` that was built for this machine, or name the phone with `device`."


@dataclass(frozen=True)
class Host:
    runner: str | Path | None
    progress: Progress

    def describe(self) -> host.Device:
        return host.describe()

    def profile(self, job: Job) -> Profile:
        return run.profile() if (run := self.run_of(job)) else host.profile(job)

    def run_of(self, job: Job) -> Run | None:
        """None if there is no runner for that bundle."""
        target = read_manifest(Path(job.bundle)).target
        if self.runner == PYTHON or target not in RUNNER_TARGETS:
            return None
        names = ("alone", "native") if target == "native" else ("native",)
        built = (own for name in names if (own := BUILDS / name / PROGRAM).is_file())
        program = find_program(Path(self.runner), target) if self.runner else next(built, None)
        if program is None:
            return None
        program = program.resolve()
        built_for, here = abi_of(program), abi_of(Path(sys.executable))
        if built_for and here and built_for != here:  # Linux may start an emulator, unasked.
            raise EdwardError(f"{program} is built for {built_for}, and not {here}.\n{_OWN_RUNNER}")
        if program.parents[1:2] == (BUILDS.resolve(),):
            self._rebuild(program.parent)
        if _call(program, ["--version"]).split() != [PROGRAM.encode(), __version__.encode()]:
            raise EdwardError(
                f"{program} is not the runner of EDWARD {__version__}.\n"
                f"Build it again, {_OR_PYTHON}."
            )
        return Run(job, partial(_execute, program, job))

    def _rebuild(self, folder: Path) -> None:
        """If its sources have changed, since it would be timed as code that is gone."""
        self.progress.status(f"Bringing {folder / PROGRAM} up to date")
        command = [shutil.which("cmake") or "", "--build", str(folder), "--target", PROGRAM]
        with FileLock(folder.with_suffix(".lock")):
            if not command[0] or subprocess.run(command, input=b"", capture_output=True).returncode:
                raise EdwardError(
                    f"{folder / PROGRAM} may be stale, and `cmake --build` cannot renew it.\n"
                    f"Build it again with make, {_OR_PYTHON}."
                )


def _execute(program: Path, job: Job, flags: Sequence[str]) -> bytes:
    return _call(program, [*flags, "--", job.bundle], input_of(job))


def _call(program: Path, arguments: Sequence[str], stdin: bytes = b"") -> bytes:
    try:
        done = subprocess.run([program, *arguments], input=stdin, capture_output=True)
    except OSError as error:
        raise EdwardError(
            f"{program} cannot start on this machine: {error.strerror}.\n{_OWN_RUNNER}"
        ) from error
    if done.returncode:
        said = done.stderr.decode(errors="replace").strip().removeprefix("error: ")
        ending = f"it ended with status {done.returncode}.\nBuild it again, {_OR_PYTHON}."
        raise EdwardError(f"{program} failed: {said or ending}")
    return done.stdout
