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
from edward_bench.devices.android.runner import PHONE_TARGETS, PROGRAM, runner_files
from edward_bench.devices.android.workspace import PID, SENTENCES, Workspace
from edward_bench.devices.results import OnDevice, Phone, PhoneProfile
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.manifest import MANIFEST_FILE
from edward_runtime.errors import EdwardError
from edward_runtime.profile import Job, Profile
from edward_runtime.translator import Translator

_LEAST_SECONDS, _TIMES_THE_HOST = 120, 200
_CANNOT_START = (126, 127)
_SIGNALLED = 128
# Linux's numbers, which need not be the host's.
_SIGNALS = {4: "ILL", 5: "TRAP", 6: "ABRT", 7: "BUS", 8: "FPE", 9: "KILL", 11: "SEGV", 31: "SYS"}


class _Document(msgspec.Struct):
    results: tuple[Profile]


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
        bundle, status = Bundle.open(job.bundle), self.progress.about(job.bundle).status
        runner = self._runner_for(bundle)
        status("translating on the host")
        sources = [line.strip() for sentence in job.sentences for line in sentence.split("\n")]
        expected, host_seconds = _translate_here(job, sources)
        cores = sensors.fastest_cores(self.link, job.threads)
        seconds = _time_limit(host_seconds * max(1, job.batch_size / len(sources)))
        program = _Program(self.link, job, *self._push(runner, bundle, sources), cores, seconds)

        status("translating on the phone")
        agreement = compare(
            sources, expected, program.translate(len(sources)), bundle.manifest.precision
        )
        before, cooled_seconds = sensors.cool_down(self.link, cores, self.progress)
        status("timing on the phone")
        profile = program.profile()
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

    def _runner_for(self, bundle: Bundle) -> dict[str, Path]:
        target, abi = bundle.manifest.target, self.phone.abi
        if target not in PHONE_TARGETS:
            raise EdwardError(
                f"{bundle.path} is a {target} bundle, which the phone's runner cannot open.\n"
                f"Export it with `target` {' or '.join(PHONE_TARGETS)}."
            )
        folder = self.runner or built_runner(target, abi, self.progress)
        return runner_files(folder, target, abi)

    def _push(self, runner: dict[str, Path], bundle: Bundle, sources: list[str]) -> tuple[str, str]:
        files = {name: bundle.file(name) for name in bundle.manifest.files}
        files[MANIFEST_FILE] = bundle.path / MANIFEST_FILE
        tools = self.workspace.mirror(str(runner[PROGRAM].resolve()), runner)
        copy = self.workspace.mirror(str(bundle.path.resolve()), files, beside=tools)
        lines = "".join(f"{source}\n" for source in sources).encode()
        self.link.run(f"chmod 755 {tools}/{PROGRAM} && cat > {SENTENCES}", stdin=lines)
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

    def translate(self, count: int) -> list[str]:
        lines = self._run().decode(errors="replace").replace("\r\n", "\n").split("\n")[:-1]
        if len(lines) != count:
            raise self._unexpected(f"{len(lines):,} lines for {count:,} sentences")
        return lines

    def profile(self) -> Profile:
        printed = self._run("--profile", "--batch-size", str(self.job.batch_size))
        try:
            return msgspec.json.decode(printed, type=_Document).results[0]
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise self._unexpected(f"no profile ({error})") from error

    def _run(self, *options: str) -> bytes:
        pinned = sensors.pinned_to(self.cores)
        settings = ["--direction", self.job.direction, "--threads", str(self.job.threads)]
        settings += ["--beam", str(self.job.beam), *(["--raw"] if self.job.raw else [])]
        words = [*pinned, f"{self.folder}/{PROGRAM}", self.bundle, *settings, *options]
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
                "A `runner` must be built with the NDK, and have its libraries beside it."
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

    def _unexpected(self, output: str) -> EdwardError:
        return EdwardError(
            f"on {self.job.bundle}, the runner printed {output}.\n"
            "Use a runner that was built from this release of EDWARD."
        )


def _translate_here(job: Job, sources: list[str]) -> tuple[list[str], float]:
    translator, began = Translator.load(job.bundle, cache=False), perf_counter()
    translations = translator.translate_batch(sources, job.direction, job.beam, raw=job.raw)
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
