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
from pathlib import Path
from tempfile import TemporaryDirectory

from edward.progress import Progress
from edward.store.atomic import locked, staged
from edward.store.scratch import cache_folder
from edward_bench.devices.android import engines, sdk
from edward_bench.devices.android.needs import Needs
from edward_bench.devices.android.sensors import LEAST_API_LEVEL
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
    with needs.noted():
        sdk.find_cmake(target)
    with needs.noted():
        sdk.generator()
    with needs.noted():
        _toolchain(target, abi)
    engines.check(target, needs)


def built_runner(target: str, abi: str, progress: Progress) -> Path:
    """The folder of a runner for these sources and this engine."""
    out = _place(target, abi)
    if (out / PROGRAM).is_file():
        return out
    cmake, options = sdk.find_cmake(target), [*sdk.generator(), *_toolchain(target, abi)]
    progress.note(f"Building the {target} runner for {abi}. This happens once, and takes minutes.")
    with locked(out), staged(out, "runner", _own_files) as folder, TemporaryDirectory() as work:
        options += engines.prepare(target, abi, folder, Path(work), progress)
        build, log = Path(work, "build"), out.with_suffix(".log")
        log.write_bytes(b"")
        progress.status(f"Fetching the {target} runner's libraries")
        _run([cmake, "-S", SOURCES, "-B", build, *_settings(target), *options], work, log)
        progress.status(f"Compiling the {target} runner")
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count() or 1)
        _run([cmake, "--build", build, "--target", PROGRAM, "--parallel", jobs], work, log)
        shutil.copy(build / PROGRAM, folder)
    return out


def _toolchain(target: str, abi: str) -> list[str]:
    if target == "native":
        return [
            f"-DCMAKE_TOOLCHAIN_FILE={SOURCES / 'cmake/zig.cmake'}",
            f"-DZIG={sdk.find_zig()}",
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
