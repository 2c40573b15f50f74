"""The programs that build a phone's runner. PyPI has them all, so pip can fetch what is missing."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from edward_bench.devices.android import sdk

# Exact, since the user has not chosen what is fetched and run here.
_RELEASES = {"ziglang": "0.15.2", "cmake": "3.31.10", "ninja": "1.13.2"}
_PROGRAM_FOLDERS = ("ziglang", "cmake/data/bin", "bin")


@dataclass(frozen=True)
class Tools:
    cmake: str
    generator: list[str]
    """CMake's options for the program that runs the compiler."""
    zig: str | None


def find_tools(target: str, fetched: Path | None = None) -> Tools | None:
    """None unless all that `target` needs is installed, or is in the folder `fetched`."""

    def candidates(package: str, program: str) -> list[str]:
        folders = [str(fetched / each) for each in _PROGRAM_FOLDERS] if fetched else []
        found = [shutil.which(program, path=os.pathsep.join(folders)), _from_pip(package, program)]
        if package != "ziglang":  # Only its wheel tells its series.
            in_sdks = (shutil.which(program, path=own / "bin") for own in sdk.installed("cmake"))
            found += [shutil.which(program), *in_sdks]
        return [each for each in found if each]

    cmake = next((each for each in candidates("cmake", "cmake") if _suits(each, target)), None)
    zig, ninjas = next(iter(candidates("ziglang", "zig")), None), candidates("ninja", "ninja")
    if not (cmake and (ninjas or shutil.which("make")) and (zig or target != "native")):
        return None
    generator = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={ninjas[0]}"] if ninjas else ["-GUnix Makefiles"]
    return Tools(cmake, generator, zig)


def pinned(target: str) -> list[str]:
    """What pip is asked for."""
    wanted = (name for name in _RELEASES if target == "native" or name != "ziglang")
    return [f"{name}=={_RELEASES[name]}" for name in wanted]


def fetch_command(target: str, folder: Path) -> list[str]:
    """It leaves the user's environment as it is, and runs no package's build script."""
    pip = [sys.executable, "-P", "-m", "pip", "install", "--disable-pip-version-check"]
    only = ["--only-binary=:all:", "--no-deps", "--no-compile", "--no-user"]
    return [*pip, *only, "--target", str(folder), *pinned(target)]


def _suits(cmake: str, target: str) -> bool:
    least, too_new = ([3, 24], [4]) if target == "executorch" else ([3, 22], [5])
    try:
        printed = subprocess.run([cmake, "--version"], capture_output=True, text=True).stdout
    except OSError:  # As with pip's script, once its Python is gone.
        return False
    return least <= sdk.version_of(printed) < too_new


def _from_pip(package: str, program: str) -> str | None:
    """Its folder need not be on PATH."""
    # Zig changes too much from one series to the next.
    series = _RELEASES[package].rpartition(".")[0] + "." if package == "ziglang" else ""
    fit = (each for each in metadata.distributions(name=package) if each.version.startswith(series))
    own = (file for each in fit for file in each.files or ())
    found = [str(file.locate()) for file in own if file.name in (program, f"{program}.exe")]
    return next(filter(None, map(shutil.which, found)), None)
