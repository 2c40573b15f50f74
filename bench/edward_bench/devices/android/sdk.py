"""Where the user's Android tools are."""

import os
import re
import shutil
import sysconfig
from collections.abc import Iterable
from pathlib import Path

from edward_runtime.errors import EdwardError

_NDK_VARIABLES = ("ANDROID_NDK_HOME", "ANDROID_NDK_ROOT", "ANDROID_NDK")
TOOLCHAIN_FILE = "build/cmake/android.toolchain.cmake"


def find_adb() -> str:
    if named := os.environ.get("EDWARD_ADB"):
        if found := shutil.which(named):
            return found
        raise EdwardError(f"EDWARD_ADB is {named}, which is not a program.\nCorrect or unset it.")
    if found := _program("adb", (sdk / "platform-tools" for sdk in _sdks())):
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
        "there is no Android NDK to build the phone's runner with.\n"
        "Install one with the SDK Manager, set ANDROID_NDK_HOME, or give a prebuilt `runner`."
    )


def find_build_tool(name: str) -> str | None:
    """`cmake` or `ninja`: from pip, whose folder need not be on PATH, from PATH or from the SDK."""
    from_pip = shutil.which(name, path=sysconfig.get_path("scripts"))
    return from_pip or _program(name, (cmake / "bin" for cmake in _installed("cmake")))


def _sdks() -> list[Path]:
    named = (os.environ.get(variable) for variable in ("ANDROID_HOME", "ANDROID_SDK_ROOT"))
    usual = ("Android/Sdk", "Library/Android/sdk", "AppData/Local/Android/Sdk")
    return [*(Path(path) for path in named if path), *(Path.home() / path for path in usual)]


def _installed(package: str) -> list[Path]:
    """The folder of each version that an SDK holds, newest first."""
    found = (folder for sdk in _sdks() for folder in sdk.glob(f"{package}/*"))
    return sorted(found, key=_version_of, reverse=True)


def _version_of(folder: Path) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", folder.name)]


def _program(name: str, folders: Iterable[Path]) -> str | None:
    return shutil.which(name) or shutil.which(name, path=os.pathsep.join(map(str, folders)))
