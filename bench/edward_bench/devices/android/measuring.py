"""One bundle on one phone: push it, check its translations, let the phone cool, and time it."""

import math
import os
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

import msgspec

from edward.progress import Progress
from edward_bench.devices.android import sensors
from edward_bench.devices.android.adb import Finished, Hung, Link, last_words
from edward_bench.devices.android.agreement import compare
from edward_bench.devices.android.building import built_runner
from edward_bench.devices.android.runner import runner_files
from edward_bench.devices.android.workspace import PID, SENTENCES, Workspace
from edward_bench.devices.results import OnDevice, Phone, PhoneProfile
from edward_bench.devices.runner import PROGRAM, RUNNER_TARGETS, Run, input_of, lines_of
from edward_runtime.bundle.bundle import Bundle, read_manifest
from edward_runtime.bundle.manifest import MANIFEST_FILE
from edward_runtime.errors import EdwardError
from edward_runtime.profile import Job
from edward_runtime.translator import Translator

_LEAST_SECONDS, _TIMES_THE_HOST = 120, 200
_CANNOT_START = (126, 127)
_SIGNALLED = 128
# Linux's numbers, which need not be the host's.
_SIGNALS = {4: "ILL", 5: "TRAP", 6: "ABRT", 7: "BUS", 8: "FPE", 9: "KILL", 11: "SEGV", 31: "SYS"}


@dataclass(frozen=True)
class AndroidDevice:
    link: Link
    phone: Phone
    workspace: Workspace
    runner: Path | None
    progress: Progress

    def describe(self) -> Phone:
        return self.phone

    def profile(self, job: Job) -> PhoneProfile:
        status = self.progress.about(job.bundle).status
        status("translating on the host")
        cores = sensors.fastest_cores(self.link, job.threads)
        expected, run = self._begin(job, cores)
        status("translating on the phone")
        precision = read_manifest(Path(job.bundle)).precision
        agreement = compare(lines_of(job), expected, run.translate(), precision)
        before, cooled_seconds = sensors.cool_down(self.link, cores, self.progress)
        status("timing on the phone")
        profile = run.profile()
        after = sensors.read_condition(self.link, cores)
        on_device = OnDevice(
            emulated=self.phone.emulated,
            cores_used=cores,
            before=before,
            after=after,
            cooled_seconds=cooled_seconds,
            throttled=sensors.is_throttled(before) or sensors.is_throttled(after),
            agreement=agreement,
        )
        return PhoneProfile(**msgspec.structs.asdict(profile), on_device=on_device)

    def run_of(self, job: Job) -> Run:
        return self._begin(job, sensors.fastest_cores(self.link, job.threads))[1]

    def _begin(self, job: Job, cores: Sequence[int]) -> tuple[list[str], Run]:
        """The host's translations, whose time sets the phone's limit, and the runner in place."""
        bundle = Bundle.open(job.bundle)
        expected, host_seconds = _translate_here(job)
        seconds = _time_limit(host_seconds * max(1, job.batch_size / len(expected)))
        places = self._push(self._runner_for(bundle), bundle, job)
        return expected, Run(job, _Program(self.link, job, *places, cores, seconds).execute)

    def _runner_for(self, bundle: Bundle) -> dict[str, Path]:
        target, abi = bundle.manifest.target, self.phone.abi
        if target not in RUNNER_TARGETS:
            raise EdwardError(
                f"{bundle.path} is a {target} bundle, which the phone's runner cannot open.\n"
                f"Export it with `target` {' or '.join(RUNNER_TARGETS)}."
            )
        folder = self.runner or built_runner(target, abi, self.progress)
        return runner_files(folder, target, abi)

    def _push(self, runner: dict[str, Path], bundle: Bundle, job: Job) -> tuple[str, str]:
        files = {name: bundle.file(name) for name in bundle.manifest.files}
        files[MANIFEST_FILE] = bundle.path / MANIFEST_FILE
        tools = self.workspace.mirror(str(runner[PROGRAM].resolve()), runner)
        copy = self.workspace.mirror(str(bundle.path.resolve()), files, beside=tools)
        self.link.run(f"chmod 755 {tools}/{PROGRAM} && cat > {SENTENCES}", stdin=input_of(job))
        return tools, copy


@dataclass(frozen=True)
class _Program:
    """The runner on the phone, with a bundle and sentences in place."""

    link: Link
    job: Job
    folder: str
    bundle: str
    cores: Sequence[int]
    seconds: float

    def execute(self, flags: Sequence[str]) -> bytes:
        words = [*sensors.pinned_to(self.cores), f"{self.folder}/{PROGRAM}", self.bundle, *flags]
        # With exec, the runner itself gets the hang-up signal if the connection ends.
        script = (
            f"echo $$ > {PID} && export LD_LIBRARY_PATH={self.folder} ORT_DISABLE_TELEMETRY=1 && "
            f"exec {shlex.join(words)} < {SENTENCES}"
        )
        try:
            done = self.link.attempt(script, seconds=self.seconds)
        except Hung as error:
            raise EdwardError(
                f"the runner hung on {self.job.bundle}: no result after {self.seconds:.0f} s.\n"
                "If the phone is only slow, give fewer sentences with `input`, or more seconds "
                "with EDWARD_DEVICE_TIMEOUT."
            ) from error
        if done.returncode:
            raise EdwardError(self._explain(done))
        return done.stdout

    def _explain(self, done: Finished) -> str:
        said = last_words(done).replace(self.bundle, self.job.bundle).removeprefix("error: ")
        if done.returncode in _CANNOT_START or "CANNOT LINK" in said:
            return (
                f"the phone cannot start the runner: {said}\n"
                "A `runner` must be static, or built by the NDK with its libraries beside it."
            )
        if not (signal := _SIGNALS.get(done.returncode - _SIGNALLED)):
            return f"the phone cannot run {self.job.bundle}: {said}"
        advice = (
            "Android does that when memory is short: close apps, or use a smaller bundle."
            if signal == "KILL"
            else "`adb logcat -b crash -d` shows where."
        )
        detail = f": {said}" if done.stderr.strip() else "."
        return f"the runner crashed on {self.job.bundle}, with SIG{signal}{detail}\n{advice}"


def _translate_here(job: Job) -> tuple[list[str], float]:
    translator, began = Translator.load(job.bundle, cache=False), perf_counter()
    translations = translator.translate_batch(lines_of(job), job.direction, job.beam, raw=job.raw)
    return translations, perf_counter() - began


def _time_limit(host_seconds: float) -> float:
    if not (given := os.environ.get("EDWARD_DEVICE_TIMEOUT")):
        return _LEAST_SECONDS + _TIMES_THE_HOST * host_seconds
    try:
        seconds = float(given)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= 1e6:
        raise EdwardError(f"EDWARD_DEVICE_TIMEOUT is {given!r}.\nGive seconds, up to a million.")
    return seconds
