"""Where the user's Android tools are, and the compilers that build for a phone."""

import os
import re
import shutil
import subprocess
from importlib import metadata
from pathlib import Path

from edward_runtime.errors import EdwardError
from edward_runtime.installation import install_command

_NDK_VARIABLES = ("ANDROID_NDK_HOME", "ANDROID_NDK_ROOT", "ANDROID_NDK")
TOOLCHAIN_FILE = "build/cmake/android.toolchain.cmake"


def find_adb() -> str:
    if named := os.environ.get("EDWARD_ADB"):
        if found := shutil.which(named):
            return found
        raise EdwardError(f"EDWARD_ADB is {named}, which is not a program.\nCorrect or unset it.")
    in_sdks = os.pathsep.join(str(sdk / "platform-tools") for sdk in _sdks())
    if found := shutil.which("adb") or shutil.which("adb", path=in_sdks):
        return found
    raise EdwardError(
        "adb, which talks to phones, is neither on PATH nor in an Android SDK.\n"
        "Install Android's platform-tools, or set ANDROID_HOME to your SDK."
    )


def find_ndk() -> Path:
    for variable in _NDK_VARIABLES:
        if named := os.environ.get(variable):
            if (Path(named) / TOOLCHAIN_FILE).is_file():
                return Path(named).resolve()
            raise EdwardError(
                f"{variable} is {named}, which is not an NDK: it has no {TOOLCHAIN_FILE}.\n"
                "Correct or unset it."
            )
    for ndk in _installed("ndk"):
        if (ndk / TOOLCHAIN_FILE).is_file():
            return ndk.resolve()
    raise EdwardError(
        "there is no Android NDK, which builds the runner for ONNX and ExecuTorch.\n"
        "Install one with the SDK Manager, or set ANDROID_NDK_HOME."
    )


def find_zig() -> str:
    if zig := _from_pip("ziglang", "zig"):
        return zig
    raise _lacks_extra()


def find_cmake(target: str) -> str:
    least, too_new = ([3, 24], [4]) if target == "executorch" else ([3, 22], [5])
    for cmake in _build_tools("cmake"):
        printed = subprocess.run([cmake, "--version"], capture_output=True, text=True).stdout
        if least <= _version_of(printed) < too_new:
            return cmake
    raise _lacks_extra()


def generator() -> list[str]:
    """CMake's options for the program that runs the compiler."""
    if ninjas := _build_tools("ninja"):
        return ["-GNinja", f"-DCMAKE_MAKE_PROGRAM={ninjas[0]}"]
    if shutil.which("make"):
        return ["-GUnix Makefiles"]
    raise _lacks_extra()


def _lacks_extra() -> EdwardError:
    return EdwardError(
        "the tools that build the phone's runner are not all installed: Zig, CMake 3 and Ninja.\n"
        f"Run: {install_command('phone')}"
    )


def _build_tools(name: str) -> list[str]:
    """From pip, whose folder need not be on PATH, from PATH, and from the SDK."""
    in_sdks = (shutil.which(name, path=cmake / "bin") for cmake in _installed("cmake"))
    return [tool for tool in (_from_pip(name, name), shutil.which(name), *in_sdks) if tool]


def _from_pip(package: str, program: str) -> str | None:
    own = (file for each in metadata.distributions(name=package) for file in each.files or ())
    found = [str(file.locate()) for file in own if file.name in (program, f"{program}.exe")]
    return next(filter(None, map(shutil.which, found)), None)


def _sdks() -> list[Path]:
    named = (os.environ.get(variable) for variable in ("ANDROID_HOME", "ANDROID_SDK_ROOT"))
    usual = ("Android/Sdk", "Library/Android/sdk", "AppData/Local/Android/Sdk")
    return [*(Path(path) for path in named if path), *(Path.home() / path for path in usual)]


def _installed(package: str) -> list[Path]:
    """The folder of each version that an SDK holds, newest first."""
    found = (folder for sdk in _sdks() for folder in sdk.glob(f"{package}/*"))
    return sorted(found, key=lambda folder: _version_of(folder.name), reverse=True)


def _version_of(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)]
