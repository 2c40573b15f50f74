"""Driving the `adb` executable, and telling its failures apart."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from edward_bench.devices.android.sdk import find_adb
from edward_runtime.errors import EdwardError

READY = "device"

_ANSWER_SECONDS = 60.0
_SLOWEST_BYTES_PER_SECOND = 200_000
# A serial may hold spaces, so the state is found by its word.
_LISTED = re.compile(
    r"^(.+?)\s+(device|offline|unauthorized|authorizing|connecting|no permissions|recovery"
    r"|rescue|sideload|bootloader|detached|unknown)(?=\s|;|$)(.*)",
    re.MULTILINE,
)

Finished = subprocess.CompletedProcess[bytes]


class Hung(EdwardError):
    """A command passed its time limit."""


@dataclass(frozen=True)
class Attached:
    """A line of `adb devices`. Only a phone that is ready tells its names."""

    serial: str
    state: str
    model: str | None
    codename: str | None


def attached() -> list[Attached]:
    done = _adb("devices", "-l")
    if done.returncode:
        raise EdwardError(
            f"adb cannot list the phones: {last_words(done)}\nRun `adb kill-server`, and try again."
        )
    return parse_listing(done.stdout.decode(errors="replace"))


def parse_listing(listing: str) -> list[Attached]:
    found = []
    for serial, state, details in _LISTED.findall(listing):
        names = dict(re.findall(r" (model|device):(\S+)", details))
        model = names["model"].replace("_", " ") if "model" in names else None
        found.append(Attached(serial, state, model, names.get("device")))
    return found


@dataclass(frozen=True)
class Link:
    """To one phone. A script is shell code: pass whatever goes into it through `shlex.quote`."""

    serial: str

    def attempt(self, script: str, stdin: bytes = b"", seconds: float | None = None) -> Finished:
        """Run a script that may fail. Losing the phone is still an error."""
        return self._call("shell", script, stdin=stdin, seconds=seconds)

    def ask(self, script: str) -> str:
        """What a script prints, if anything: not every phone answers every question."""
        return self.attempt(script).stdout.decode(errors="replace")

    def run(self, script: str, stdin: bytes = b"") -> None:
        self._require(self.attempt(script, stdin), "a command")

    def push(self, file: Path, remote: str) -> None:
        seconds = _ANSWER_SECONDS + file.stat().st_size / _SLOWEST_BYTES_PER_SECOND
        done = self._call("push", str(file.resolve()), remote, seconds=seconds)
        self._require(done, f"copying {file}")

    def full(self, detail: str) -> EdwardError:
        return EdwardError(
            f"the storage of {self.serial} is full: {detail}.\nFree some space on the phone."
        )

    def _call(self, *arguments: str, stdin: bytes = b"", seconds: float | None) -> Finished:
        done = _adb("-s", self.serial, *arguments, stdin=stdin, seconds=seconds)
        # Whatever the status: when the cable is pulled, some releases of adb exit with 0.
        if not self._is_ready():
            raise EdwardError(
                f"the connection to {self.serial} was lost.\n"
                "Check the cable, and run the command again."
            )
        return done

    def _is_ready(self) -> bool:
        return any(phone.serial == self.serial and phone.state == READY for phone in attached())

    def _require(self, done: Finished, what: str) -> None:
        if done.returncode and b"No space left" in done.stdout + done.stderr:
            raise self.full(f"{what} ran out of room")
        if done.returncode:
            raise EdwardError(
                f"{what} failed on {self.serial}: {last_words(done)}\n"
                "Clear its folder with `devices(clean=True)`, and try again."
            )


def last_words(done: Finished) -> str:
    lines = (done.stderr.strip() or done.stdout).decode(errors="replace").strip().splitlines()
    return "\n".join(lines[-5:])[-1000:] or f"status {done.returncode}, and no message."


def _adb(*arguments: str, stdin: bytes = b"", seconds: float | None = None) -> Finished:
    seconds = seconds or _ANSWER_SECONDS
    try:
        return subprocess.run(
            [find_adb(), *arguments], input=stdin, capture_output=True, timeout=seconds
        )
    except subprocess.TimeoutExpired as error:
        raise Hung(
            f"adb gave no answer in {seconds:.0f} s.\n"
            "Reconnect the phone, run `adb kill-server`, and try again."
        ) from error
