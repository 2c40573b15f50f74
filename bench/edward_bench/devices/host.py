"""This machine."""

import os
import platform
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import msgspec

from edward_runtime.errors import EdwardError
from edward_runtime.profile import Job, Profile


@dataclass(frozen=True)
class Device:
    name: str
    emulated: bool
    cpu: str
    cores: int | None
    system: str


def describe() -> Device:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    cpu = named[1] if named else platform.processor() or platform.machine()
    return Device("host", False, cpu, os.cpu_count(), f"{platform.system()} {platform.machine()}")


def profile(job: Job, runner: str = "edward_runtime.profile") -> Profile:
    """Run the job in a fresh process, so that its memory and load time are its own."""
    command = [sys.executable, "-P", "-W", "ignore", "-m", runner]
    done = subprocess.run(command, input=msgspec.json.encode(job), capture_output=True)
    if done.returncode:
        cause = done.stderr.decode(errors="replace").strip()
        raise EdwardError(
            f"measuring {job.bundle} failed: "
            f"{cause or f'its process ended with status {done.returncode}; is memory short?'}"
        )
    return msgspec.json.decode(done.stdout, type=Profile)
