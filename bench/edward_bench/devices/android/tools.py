"""The programs that build a phone's runner. PyPI has them all, so pip can fetch what is missing."""

import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from edward_bench.devices.android import sdk
from edward_runtime.errors import EdwardError
from edward_runtime.installation import install_command

REQUIREMENTS = ("ziglang>=0.15.2,<0.16", "cmake>=3.29,<4", "ninja>=1.11")
"""Those of the `phone` extra."""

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
        if package != "ziglang":  # Zig changes too much between releases for any other to do.
            in_sdks = (shutil.which(program, path=own / "bin") for own in sdk.installed("cmake"))
            found += [shutil.which(program), *in_sdks]
        return [each for each in found if each]

    cmake = next((each for each in candidates("cmake", "cmake") if _suits(each, target)), None)
    zig, ninjas = next(iter(candidates("ziglang", "zig")), None), candidates("ninja", "ninja")
    if not (cmake and (ninjas or shutil.which("make")) and (zig or target != "native")):
        return None
    generator = ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={ninjas[0]}"] if ninjas else ["-GUnix Makefiles"]
    return Tools(cmake, generator, zig)


def fetch_command(target: str, folder: Path) -> list[str]:
    """It leaves the user's environment as it is."""
    wanted = [each for each in REQUIREMENTS if target == "native" or "zig" not in each]
    pip = [sys.executable, "-m", "pip", "install", "--disable-pip-version-check", "--no-compile"]
    return [*pip, "--only-binary=:all:", "--target", str(folder), *wanted]


def lacks_tools() -> EdwardError:
    return EdwardError(
        "the phone's runner is built with Zig, CMake 3 and Ninja, which are not all installed, "
        f"and pip cannot fetch them.\nInstall the extra that has them: {install_command('phone')}"
    )


def _suits(cmake: str, target: str) -> bool:
    least, too_new = ([3, 24], [4]) if target == "executorch" else ([3, 22], [5])
    printed = subprocess.run([cmake, "--version"], capture_output=True, text=True).stdout
    return least <= sdk.version_of(printed) < too_new


def _from_pip(package: str, program: str) -> str | None:
    """Its folder need not be on PATH."""
    own = (file for each in metadata.distributions(name=package) for file in each.files or ())
    found = [str(file.locate()) for file in own if file.name in (program, f"{program}.exe")]
    return next(filter(None, map(shutil.which, found)), None)
