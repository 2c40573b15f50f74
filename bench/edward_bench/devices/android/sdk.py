"""Where the user's Android tools are."""

import os
import re
import shutil
from pathlib import Path

from edward_runtime.errors import EdwardError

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
    for ndk in installed("ndk"):
        if (ndk / TOOLCHAIN_FILE).is_file():
            return ndk.resolve()
    raise EdwardError(
        "there is no Android NDK, which builds the runner for ONNX and ExecuTorch.\n"
        "Install one with the SDK Manager, or set ANDROID_NDK_HOME."
    )


def installed(package: str) -> list[Path]:
    """The folder of each version that an SDK holds, newest first."""
    found = (folder for sdk in _sdks() for folder in sdk.glob(f"{package}/*"))
    return sorted(found, key=lambda folder: version_of(folder.name), reverse=True)


def version_of(text: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", text)]


def _sdks() -> list[Path]:
    named = (os.environ.get(variable) for variable in ("ANDROID_HOME", "ANDROID_SDK_ROOT"))
    usual = ("Android/Sdk", "Library/Android/sdk", "AppData/Local/Android/Sdk")
    return [*(Path(path) for path in named if path), *(Path.home() / path for path in usual)]
