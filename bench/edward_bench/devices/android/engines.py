"""Each engine for Android, in the version that the host runs, whose translations it must match.

ONNX Runtime's official archive comes from the user's own Gradle, Maven or file. ExecuTorch's offers
no C++, so CMake builds that engine from its release.
"""

import os
import re
import shutil
import subprocess
import sys
import zipfile
import zlib
from importlib import metadata
from pathlib import Path

from edward.progress import Progress
from edward.store.scratch import cache_folder
from edward_runtime.bundle.bundle import describe_file
from edward_runtime.errors import EdwardError
from edward_runtime.installation import require_extra

_GROUP, _ARTIFACT = "com.microsoft.onnxruntime", "onnxruntime-android"
_ARCHIVE, _CHECKOUT = "EDWARD_ONNX_AAR", "EDWARD_EXECUTORCH_SOURCE"
_LIBRARY = "libonnxruntime.so"


def identity(target: str) -> str:
    """Changes when the engine that `prepare` would give does."""
    if target == "native":
        return ""
    if target == "executorch":
        return f"{_executorch_version()} {_named(_CHECKOUT)}"
    return describe_file(archive).sha256 if (archive := _named(_ARCHIVE)) else _onnx_version()


def prepare(target: str, abi: str, out: Path, work: Path, progress: Progress) -> list[str]:
    """Put any library that the phone needs in `out`, and return CMake's options for the engine."""
    if target == "native":
        return []
    if target == "executorch":
        checkout = _named(_CHECKOUT)
        return [
            f"-DEXECUTORCH_TAG=v{_executorch_version()}",
            f"-DPYTHON_EXECUTABLE={sys.executable}",
            *([f"-DFETCHCONTENT_SOURCE_DIR_EXECUTORCH={checkout}"] if checkout else []),
        ]
    archive = _named(_ARCHIVE) or _downloaded() or _download(progress)
    _extract(archive, r"headers/([\w.-]+\.h)", work / "headers")
    _extract(archive, f"jni/{re.escape(abi)}/({re.escape(_LIBRARY)})", out)
    if not (out / _LIBRARY).is_file():
        raise EdwardError(f"{archive} has no {_LIBRARY} for {abi}.\nName another with {_ARCHIVE}.")
    return [f"-DONNXRUNTIME_INCLUDE={work / 'headers'}", f"-DONNXRUNTIME_LIBRARY={out / _LIBRARY}"]


def _named(variable: str) -> Path | None:
    if not (path := os.environ.get(variable)):
        return None
    if not Path(path).exists():
        raise EdwardError(f"{variable} is {path}, which does not exist.\nCorrect or unset it.")
    return Path(path).resolve()


def _downloaded() -> Path | None:
    """Whoever has built an app with ONNX Runtime has it already."""
    version = _onnx_version()
    gradle = Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle")
    folders = (
        gradle.joinpath("caches/modules-2/files-2.1", _GROUP, _ARTIFACT, version),
        Path.home().joinpath(".m2/repository", *_GROUP.split("."), _ARTIFACT, version),
        cache_folder() / "archives",
    )
    found = (file for folder in folders for file in folder.rglob(f"{_ARTIFACT}-{version}.aar"))
    return next(found, None)


def _download(progress: Progress) -> Path:
    artifact, cause = f"{_GROUP}:{_ARTIFACT}:{_onnx_version()}", "there is no mvn to fetch it"
    if maven := shutil.which("mvn"):
        progress.status(f"Fetching {artifact} with Maven")
        (folder := cache_folder() / "archives").mkdir(parents=True, exist_ok=True)
        copy = ["dependency:copy", f"-Dartifact={artifact}:aar", f"-DoutputDirectory={folder}"]
        command = [maven, "--batch-mode", "--quiet", *copy]
        done = subprocess.run(command, cwd=folder, input=b"", capture_output=True)
        progress.noise((done.stdout + done.stderr).decode(errors="replace"))
        if not done.returncode and (archive := _downloaded()):
            return archive
        cause = "Maven could not fetch it (`verbose` shows why)"
    raise EdwardError(
        f"the phone's runner needs {artifact}, which is in neither Gradle's cache nor Maven's, "
        f"and {cause}.\nDownload that .aar and name it with {_ARCHIVE}, or build an app with it."
    )


def _extract(archive: Path, pattern: str, folder: Path) -> None:
    """The members that match, each under the name that the pattern's group holds."""
    folder.mkdir(exist_ok=True)
    try:
        with zipfile.ZipFile(archive) as opened:
            for member in opened.namelist():
                if match := re.fullmatch(pattern, member):
                    with opened.open(member) as content, (folder / match[1]).open("wb") as file:
                        shutil.copyfileobj(content, file)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise EdwardError(
            f"{archive} cannot be read as an Android archive: {error}.\nDownload it again."
        ) from error


def _onnx_version() -> str:
    return metadata.version("onnxruntime")


def _executorch_version() -> str:
    require_extra("executorch", ["executorch"], "building the runner for ExecuTorch")
    return metadata.version("executorch").partition("+")[0]
