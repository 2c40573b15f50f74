"""Calling edward-run, the program around the C++ runtime that apps ship, wherever it runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec

from edward_bench.devices.results import RunnerProfile
from edward_runtime.errors import EdwardError
from edward_runtime.profile import Job

PROGRAM = "edward-run"
RUNNER_TARGETS = ("native", "onnx", "executorch")

_ELF_MAGIC = b"\x7fELF"
_ABIS = {3: "x86", 40: "armeabi-v7a", 62: "x86_64", 183: "arm64-v8a", 243: "riscv64"}
_PACKAGE = Path(__file__).parents[1]
# A wheel carries the sources in the package; a checkout has them beside it.
SOURCES = _PACKAGE / "cpp" if (_PACKAGE / "cpp").is_dir() else _PACKAGE.parents[1] / "runtimes/cpp"


class _Document(msgspec.Struct):
    results: tuple[RunnerProfile]


def find_program(runner: Path, target: str) -> Path:
    """From the program itself, its folder, or a folder with one such folder for each target."""
    for place in (runner, runner / target / PROGRAM, runner / PROGRAM):
        if place.is_file():
            return place
    raise EdwardError(
        f"{runner} holds neither {PROGRAM} nor {target}/{PROGRAM}.\n"
        "Give a prebuilt runner, or leave out `runner`."
    )


def abi_of(binary: Path) -> str | None:
    with binary.open("rb") as file:
        header = file.read(20)
    machine = int.from_bytes(header[18:], "little")
    return _ABIS.get(machine) if header.startswith(_ELF_MAGIC) else None


def lines_of(job: Job) -> list[str]:
    return [line.strip() for sentence in job.sentences for line in sentence.split("\n")]


def input_of(job: Job) -> bytes:
    return "".join(f"{line}\n" for line in lines_of(job)).encode()


@dataclass(frozen=True)
class Run:
    """The runner, with a job's bundle and sentences in place."""

    job: Job
    execute: Callable[[Sequence[str]], bytes]
    """What it prints, given these flags."""

    def translate(self) -> list[str]:
        lines = self._call().decode(errors="replace").replace("\r\n", "\n").split("\n")[:-1]
        if len(lines) != (count := len(lines_of(self.job))):
            raise self._unexpected(f"{len(lines):,} lines for {count:,} sentences")
        return lines

    def profile(self) -> RunnerProfile:
        seconds = [] if self.job.seconds == 1 else [f"--seconds={self.job.seconds}"]
        printed = self._call("--profile", "--batch-size", str(self.job.batch_size), *seconds)
        try:
            return msgspec.json.decode(printed, type=_Document).results[0]
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise self._unexpected(f"no profile ({error})") from error

    def _call(self, *flags: str) -> bytes:
        job = self.job
        search = ["--direction", job.direction, "--beam", str(job.beam), *["--raw"] * job.raw]
        return self.execute([*search, "--threads", str(job.threads), *flags])

    def _unexpected(self, output: str) -> EdwardError:
        return EdwardError(
            f"on {self.job.bundle}, the runner printed {output}.\n"
            "Use a runner that was built from this release of EDWARD."
        )
