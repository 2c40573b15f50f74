"""Building the runner for a phone, once.

Our own engine needs nothing of Android's, so Zig builds it as a static Linux program. The stock
engines are Android libraries, and need the NDK.
"""

import hashlib
import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from edward.progress import Progress
from edward.store.atomic import locked, staged
from edward.store.scratch import cache_folder
from edward_bench.devices.android import engines, sdk
from edward_bench.devices.android.needs import Needs
from edward_bench.devices.android.sensors import LEAST_API_LEVEL
from edward_bench.devices.android.tools import Tools, fetch_command, find_tools, pinned
from edward_bench.devices.runner import PROGRAM, SOURCES
from edward_runtime.bundle.bundle import describe_file
from edward_runtime.errors import EdwardError
from edward_runtime.text.patterns import RULES

_PROCESSORS = {"arm64-v8a": "aarch64", "armeabi-v7a": "arm"}  # Zig spells the others as Android.
# Not the mere word: sources are called error.cc, and the NDK's commands hold -Werror.
_FAULT = re.compile(r"\berror:|^fatal:|^CMake Error")
_LINES_SHOWN = 10
_HOSTS = re.compile(r"(C|CXX|LD)FLAGS$|CMAKE_.*_LAUNCHER$")  # Meant for this machine's compiler.


def check_tools(target: str, abi: str, needs: Needs) -> None:
    """A runner that is already built needs none."""
    with needs.noted():
        if (_place(target, abi) / PROGRAM).is_file():
            return
    if not (find_spec("pip") or find_tools(target)):
        needs.missing.append(
            "the phone's runner is built with Zig, CMake 3 and Ninja, which are not all installed, "
            "and this Python has no pip to fetch them.\n"
            "Install edward-nmt[phone] in the way that you installed EDWARD."
        )
    if target != "native":
        with needs.noted():
            sdk.find_ndk()
    engines.check(target, needs)


def built_runner(target: str, abi: str, progress: Progress) -> Path:
    """The folder of a runner for these sources and this engine."""
    out = _place(target, abi)
    if (out / PROGRAM).is_file():
        return out
    progress.note(f"Building the {target} runner for {abi}. This happens once, and takes minutes.")
    with locked(out), staged(out, "runner", _own_files) as folder, TemporaryDirectory() as work:
        build, log = Path(work, "build"), out.with_suffix(".log")
        log.write_bytes(b"")
        tools = find_tools(target) or _fetched_tools(target, work, log, progress)
        options = [*tools.generator, *_toolchain(target, abi, tools), *_settings(target)]
        options += engines.prepare(target, abi, folder, Path(work), progress)
        progress.status(f"Fetching the {target} runner's libraries")
        _run([tools.cmake, "-S", SOURCES, "-B", build, *options], work, log)
        progress.status(f"Compiling the {target} runner")
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count() or 1)
        _run([tools.cmake, "--build", build, "--target", PROGRAM, "--parallel", jobs], work, log)
        shutil.copy(build / PROGRAM, folder)
    return out


def _fetched_tools(target: str, work: str, log: Path, progress: Progress) -> Tools:
    """They are large, and so last only as long as the build."""
    folder, wanted = Path(work, "tools"), " ".join(pinned(target))
    progress.note(
        f"Fetching {wanted} with pip, into a temporary folder (up to 460 MB). "
        "Nothing is installed; with the phone extra, none of these would be fetched."
    )
    with suppress(EdwardError):
        _run(fetch_command(target, folder), work, log)
    if tools := find_tools(target, folder):
        return tools
    said = log.read_text(errors="replace").strip().rpartition("\n")[2]
    raise EdwardError(
        f"pip could not fetch the tools that build the phone's runner: {said}\n"
        f"{log} has all that it said. Try again online, or give a prebuilt `runner`.\n"
        "To stay offline, run this on a machine of the same kind, and name the folder of its "
        f"wheels here with PIP_FIND_LINKS:\n  pip download {wanted}"
    )


def _toolchain(target: str, abi: str, tools: Tools) -> list[str]:
    if target == "native":
        return [
            f"-DCMAKE_TOOLCHAIN_FILE={SOURCES / 'cmake/zig.cmake'}",
            f"-DZIG={tools.zig}",
            f"-DCMAKE_SYSTEM_PROCESSOR={_PROCESSORS.get(abi, abi)}",
        ]
    return [
        f"-DCMAKE_TOOLCHAIN_FILE={sdk.find_ndk() / sdk.TOOLCHAIN_FILE}",
        f"-DANDROID_ABI={abi}",
        f"-DANDROID_PLATFORM=android-{LEAST_API_LEVEL}",
        "-DCMAKE_EXE_LINKER_FLAGS=-s",  # The NDK adds debug information even to a release.
    ]


def _settings(target: str) -> list[str]:
    return [
        "-DCMAKE_BUILD_TYPE=Release",
        "-DCMAKE_SKIP_RPATH=ON",
        f"-DEDWARD_ARCHIVES={engines.archives_folder()}",
        f"-DEDWARD_RULES={RULES}",
        f"-DEDWARD_BACKENDS={target}",
    ]


def _run(command: Sequence[str | Path], work: str, log: Path) -> None:
    # Zig would leave all that it compiles in the user's home.
    environment = dict.fromkeys(["ZIG_GLOBAL_CACHE_DIR", "ZIG_LOCAL_CACHE_DIR"], f"{work}/zig")
    environment |= {name: value for name, value in os.environ.items() if not _HOSTS.match(name)}
    with log.open("ab") as file:
        done = subprocess.run(command, input=b"", stdout=file, stderr=file, env=environment)
    if done.returncode:
        lines = list(filter(str.strip, log.read_text(errors="replace").splitlines()))
        first = next((n for n, line in enumerate(lines) if _FAULT.search(line)), -_LINES_SHOWN)
        shown = "\n".join(line[:300] for line in lines[first:][:_LINES_SHOWN])
        raise EdwardError(
            f"building the phone's runner failed:\n{shown}\n"
            f"{log} has the whole log. Mend the cause, or give a prebuilt `runner`."
        )


def _place(target: str, abi: str) -> Path:
    sources = sorted(file for file in [*SOURCES.rglob("*"), *RULES.iterdir()] if file.is_file())
    files = (f"{file.name} {describe_file(file).sha256}" for file in sources)
    digest = hashlib.sha256("\n".join([abi, engines.identity(target), *files]).encode())
    return cache_folder() / "runners" / f"{target}-{digest.hexdigest()[:16]}"


def _own_files(folder: Path) -> set[str]:
    return {file.name for file in folder.glob("lib*.so")} | {PROGRAM}
