"""Building the runner for a phone with the user's NDK, once."""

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
from edward_bench.devices.android.runner import PROGRAM
from edward_bench.devices.android.sensors import LEAST_API_LEVEL
from edward_runtime.bundle.bundle import describe_file
from edward_runtime.errors import EdwardError
from edward_runtime.installation import pip_command
from edward_runtime.text.patterns import RULES

_PACKAGE = Path(__file__).parents[2]
# A wheel carries the sources in the package; a checkout has them beside it.
SOURCES = _PACKAGE / "cpp" if (_PACKAGE / "cpp").is_dir() else _PACKAGE.parents[1] / "runtimes/cpp"
# Not the mere word: sources are called error.cc, and the NDK's commands hold -Werror.
_FAULT = re.compile(r"\berror:|^fatal:|^CMake Error")


def built_runner(target: str, abi: str, progress: Progress) -> Path:
    """The folder of a runner for these sources and this engine. Once built, it needs no tools."""
    out = cache_folder() / "runners" / f"{target}-{_fingerprint(abi, engines.identity(target))}"
    if (out / PROGRAM).is_file():
        return out
    ndk, cmake = sdk.find_ndk(), _find_cmake()
    progress.note(f"Building the {target} runner for {abi} with {ndk}. This happens once.")
    with locked(out), staged(out, "runner", _own_files) as folder, TemporaryDirectory() as work:
        options = engines.prepare(target, abi, folder, Path(work), progress)
        build, log = Path(work, "build"), out.with_suffix(".log")
        log.write_bytes(b"")
        progress.status(f"Fetching the {target} runner's libraries")
        _run([cmake, "-S", SOURCES, "-B", build, *_settings(ndk, target, abi), *options], log)
        progress.status(f"Compiling the {target} runner")
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(os.cpu_count() or 1)
        _run([cmake, "--build", build, "--target", PROGRAM, "--parallel", jobs], log)
        shutil.copy(build / PROGRAM, folder)
    return out


def _settings(ndk: Path, target: str, abi: str) -> list[str]:
    ninja = sdk.find_build_tool("ninja")
    return [
        *(["-GNinja", f"-DCMAKE_MAKE_PROGRAM={ninja}"] if ninja else []),
        f"-DCMAKE_TOOLCHAIN_FILE={ndk / sdk.TOOLCHAIN_FILE}",
        f"-DANDROID_ABI={abi}",
        f"-DANDROID_PLATFORM=android-{LEAST_API_LEVEL}",
        "-DCMAKE_BUILD_TYPE=Release",
        "-DCMAKE_EXE_LINKER_FLAGS=-s",  # The NDK adds debug information even to a release.
        "-DCMAKE_SKIP_RPATH=ON",
        f"-DEDWARD_RULES={RULES}",
        f"-DEDWARD_BACKENDS={target}",
    ]


def _find_cmake() -> str:
    if cmake := sdk.find_build_tool("cmake"):
        return cmake
    raise EdwardError(
        "building the phone's runner needs CMake, which is neither on PATH nor in an Android SDK.\n"
        f"Install it with the SDK Manager, or run: {pip_command('cmake')}"
    )


def _run(command: Sequence[str | Path], log: Path) -> None:
    with log.open("ab") as file:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file)
    if done.returncode:
        lines = log.read_text(errors="replace").strip().splitlines()
        first = next((n for n, line in enumerate(lines) if _FAULT.search(line)), -4)
        shown = "\n".join(line[:300] for line in lines[first:][:4])
        raise EdwardError(
            f"building the phone's runner failed:\n{shown}\n"
            f"{log} has the whole log. Mend the cause, or give a prebuilt `runner`."
        )


def _fingerprint(*facts: str) -> str:
    sources = sorted(
        file for file in [*SOURCES.rglob("*"), *RULES.glob("*.toml")] if file.is_file()
    )
    parts = [*facts, *(f"{file.name} {describe_file(file).sha256}" for file in sources)]
    return hashlib.sha256("\n".join(parts).encode()).hexdigest()[:16]


def _own_files(folder: Path) -> set[str]:
    return {file.name for file in folder.glob("lib*.so")} | {PROGRAM}
