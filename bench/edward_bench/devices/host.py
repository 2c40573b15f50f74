"""This machine."""

import os
import platform
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryFile

import msgspec

from edward_runtime.errors import EdwardError
from edward_runtime.profile import Job, Profile, summarise
from edward_runtime.turns import Contestant, Record, Timed, Turn, alternate


@dataclass(frozen=True)
class Device:
    name: str
    emulated: bool
    cpu: str
    cores: int | None
    system: str


@dataclass(frozen=True)
class Worker:
    """A program that calls `take_turns`, or answers as that does."""

    name: str
    arguments: Sequence[str]
    config: msgspec.Struct
    """What it is told to load."""
    environment: Mapping[str, str] | None = field(default=None, repr=False)
    program: Sequence[str] = (sys.executable, "-P", "-W", "ignore")


def describe() -> Device:
    info = Path("/proc/cpuinfo")
    text = info.read_text() if info.exists() else ""
    named = re.search(r"model name\s*: (.+)", text)
    cpu = named[1] if named else platform.processor() or platform.machine()
    # A virtual machine's name for its CPU says little, and these decide the speed of int8.
    kinds = ("amx_int8", "avx512_vnni", "avx_vnni", "avx2", "i8mm", "asimddp")
    if best := next((kind for kind in kinds if kind in text.split()), None):
        cpu += f" with {best}"
    return Device("host", False, cpu, os.cpu_count(), f"{platform.system()} {platform.machine()}")


def is_busy() -> bool:
    """Whether, in the last minute, more has wanted to run than it has cores for."""
    return hasattr(os, "getloadavg") and os.getloadavg()[0] > (os.cpu_count() or 1)


def profile(job: Job) -> Profile:
    return summarise(*race([worker(job)], job))


def worker(job: Job, module: str = "edward_runtime.profile") -> Worker:
    return Worker(job.bundle, ["-m", module], job)


def race(workers: Sequence[Worker], job: Job) -> list[Record]:
    with ExitStack() as stack:
        contestants = [stack.enter_context(started(each)) for each in workers]
        return alternate(contestants, job.sentences, job.batch_size, job.seconds)


@contextmanager
def started(worker: Worker) -> Iterator[Contestant]:
    """In a fresh process, so that its memory and load time are its own."""
    command = [*worker.program, *worker.arguments]
    pipe = subprocess.PIPE
    with TemporaryFile() as log:
        process = subprocess.Popen(
            command, stdin=pipe, stdout=pipe, stderr=log, env=worker.environment
        )
        assert process.stdin and process.stdout
        requests, answers = process.stdin, process.stdout

        def send(message: msgspec.Struct) -> None:
            with suppress(BrokenPipeError):  # Its silence is explained below.
                requests.write(msgspec.json.encode(message) + b"\n")
                requests.flush()

        def take(turn: Turn) -> Timed:
            send(turn)
            for line in answers:
                with suppress(msgspec.DecodeError):  # An engine may print for itself.
                    return msgspec.json.decode(line, type=Timed)
            ending = f"its process ended with status {process.wait()}; is memory short?"
            log.seek(0)
            cause = log.read().decode(errors="replace").strip() or ending
            raise EdwardError(f"measuring {worker.name} failed: {cause}")

        try:
            send(worker.config)
            take(Turn([]))  # The next one does not load until this one has.
            yield take
        finally:
            process.kill()
            process.communicate()
