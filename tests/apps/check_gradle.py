"""`make test-gradle`: the wrapper and our build scripts, offline, under the Gradle on PATH.

Android's plugins and ONNX Runtime's archive are stand-ins, so nothing is compiled for Android.
"""

import os
import shutil
import subprocess
from pathlib import Path
from zipfile import ZipFile

import pytest

from edward_bench.devices.android.engines import ONNX_COORDINATES

HERE = Path(__file__).parent
INIT_SCRIPT = """
beforeSettings {{ it.pluginManagement.includeBuild('{0}/plugins') }}
settingsEvaluated {{
    it.dependencyResolutionManagement.repositories.clear()
    it.dependencyResolutionManagement.repositories.flatDir {{ dirs '{0}' }}
}}
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """A copy whose wrapper fetches the Gradle that is at hand."""
    folder, found = tmp_path_factory.mktemp("gradle"), shutil.which("gradle")
    assert found, "there is no gradle on PATH; conda-forge has one"
    home = Path(found).resolve().parents[1]
    with ZipFile(folder / "gradle.zip", "w") as archive:
        for file in [home, *home.rglob("*")]:
            archive.write(file, file.relative_to(home.parent))
    android = shutil.copytree(HERE.parents[1] / "runtimes/android", folder / "android")
    shutil.copytree(HERE.parents[1] / "runtimes/rules", folder / "rules")
    url = (folder / "gradle.zip").as_uri()
    (android / "gradle/wrapper/gradle-wrapper.properties").write_text(f"distributionUrl={url}\n")
    shutil.copytree(HERE / "gradle", folder / "plugins")
    (folder / "init.gradle").write_text(INIT_SCRIPT.format(folder))
    with ZipFile(folder / "{1}-{2}.aar".format(*ONNX_COORDINATES.split(":")), "w") as archive:
        for name in ("headers/a.h", "jni/x86_64/libonnxruntime.so", "classes.jar"):
            archive.writestr(name, "")
    return android


@pytest.fixture(scope="module")
def gradlew(project):
    environment = os.environ | {"GRADLE_USER_HOME": str(project.with_name("home"))}

    def run(*arguments):
        command = ["./gradlew", "--offline", "--quiet", "--warning-mode=fail", *arguments]
        return subprocess.run(command, cwd=project, env=environment, capture_output=True, text=True)

    quick = "-Dorg.gradle.jvmargs=-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    yield lambda *properties: run(quick, "-I", "../init.gradle", "preBuild", *properties)
    run("--stop")


@pytest.mark.parametrize(
    ("properties", "status", "words"),
    [
        ([], 0, "-DEDWARD_BACKENDS=native"),
        (["-Pedward.backend=executorch", "-Pedward.python=py"], 0, "-DPYTHON_EXECUTABLE=py"),
        (["-Pedward.backend=executorch"], 1, "Set edward.python"),
        (["-Pedward.backend=litert"], 1, "Choose native, onnx or executorch"),
    ],
)
def test_each_backend_reaches_cmake_or_is_refused(gradlew, properties, status, words):
    done = gradlew(*properties)
    assert done.returncode == status and words in done.stdout + done.stderr, done.stderr


def test_only_the_c_library_of_onnx_runtime_is_unpacked(gradlew, project):
    done, folder = gradlew("-Pedward.backend=onnx"), project / "edward/build/onnxruntime"
    assert f"-DONNXRUNTIME_AAR={folder}" in done.stdout, done.stderr
    assert {file.name for file in folder.rglob("*.*")} == {"a.h", "libonnxruntime.so"}
