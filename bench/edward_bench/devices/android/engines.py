"""The stock engines for Android.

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
from edward_bench.devices.android.needs import Needs
from edward_runtime.bundle.bundle import describe_file
from edward_runtime.errors import EdwardError
from edward_runtime.installation import require_extra

# Not the version of the host's wheel, since some releases never reach Maven.
ONNX_COORDINATES = "com.microsoft.onnxruntime:onnxruntime-android:1.32.0"

_GROUP, _ARTIFACT, _VERSION = ONNX_COORDINATES.split(":")
_AAR = f"{_ARTIFACT}-{_VERSION}.aar"
_ARCHIVE, _CHECKOUT = "EDWARD_ONNX_AAR", "EDWARD_EXECUTORCH_SOURCE"
_LIBRARY = "libonnxruntime.so"


def archives_folder() -> Path:
    """Of all that a build downloads, so that no later one does."""
    return Path(os.environ.get("EDWARD_ARCHIVES") or cache_folder() / "archives").resolve()


def check(target: str, needs: Needs) -> None:
    """What `prepare`, and the build that it asks for, will need."""
    if target == "onnx":
        with needs.noted():
            if not (_named(_ARCHIVE) or _downloaded() or shutil.which("mvn")):
                raise _lacks_archive("there is no mvn to fetch it")
    if target == "executorch":
        with needs.noted():
            _named(_CHECKOUT)
        # It builds its own flatc for this machine, and always with make.
        tools = ["cc", "c++", "make", *([] if os.environ.get(_CHECKOUT) else ["git"])]
        if absent := [tool for tool in tools if not shutil.which(tool)]:
            needs.missing.append(
                f"ExecuTorch is built from its sources, and PATH lacks {', '.join(absent)}.\n"
                "Install this system's build tools: on Debian, build-essential and git."
            )


def identity(target: str) -> str:
    """Changes when the engine that `prepare` would give does."""
    if target == "native":
        return ""
    if target == "executorch":
        return f"{_executorch_version()} {_named(_CHECKOUT)}"
    return describe_file(archive).sha256 if (archive := _named(_ARCHIVE)) else _VERSION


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
    gradle = Path(os.environ.get("GRADLE_USER_HOME") or Path.home() / ".gradle")
    folders = (
        gradle.joinpath("caches/modules-2/files-2.1", _GROUP, _ARTIFACT, _VERSION),
        Path.home().joinpath(".m2/repository", *_GROUP.split("."), _ARTIFACT, _VERSION),
    )
    found = (file for folder in folders for file in folder.rglob(_AAR))
    return next(found, None) or next(archives_folder().glob(_AAR), None)


def _download(progress: Progress) -> Path:
    if not (maven := shutil.which("mvn")):
        raise _lacks_archive("there is no mvn to fetch it")
    progress.status(f"Fetching {ONNX_COORDINATES} with Maven")
    (folder := archives_folder()).mkdir(parents=True, exist_ok=True)
    copy = ["dependency:copy", f"-Dartifact={ONNX_COORDINATES}:aar", f"-DoutputDirectory={folder}"]
    command = [maven, "--batch-mode", "--quiet", *copy]
    done = subprocess.run(command, cwd=folder, input=b"", capture_output=True)
    progress.noise((done.stdout + done.stderr).decode(errors="replace"))
    if not done.returncode and (archive := _downloaded()):
        return archive
    raise _lacks_archive("Maven could not fetch it (`verbose` shows why)")


def _lacks_archive(cause: str) -> EdwardError:
    return EdwardError(
        f"the runner for ONNX needs {ONNX_COORDINATES} from Maven Central, and {cause}.\n"
        f"Download {_AAR} into {archives_folder()}, or name it with {_ARCHIVE}."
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


def _executorch_version() -> str:
    require_extra("executorch", ["executorch"], "building the runner for ExecuTorch")
    return metadata.version("executorch").partition("+")[0]
