"""Building and caching the runner.

No NDK is at hand. The stand-in has an NDK's layout and leads CMake to the cross-compiler for
ARM Linux; the archive has the official one's layout; `mvn` is a script.
"""

import os
import shutil
import subprocess
import zipfile
from importlib import metadata
from unittest.mock import Mock

import pytest

from edward.progress import SILENT
from edward.store.scratch import cache_folder
from edward_bench.devices.android import building, engines, sdk
from edward_bench.devices.android.building import built_runner
from edward_bench.devices.android.needs import Needs
from edward_bench.devices.android.runner import runner_files
from edward_bench.devices.android.tools import find_tools, pinned
from edward_runtime.errors import EdwardError

from .loopback import REAL_PATH, required

ABI = "arm64-v8a"
REAL_SOURCES = building.SOURCES
ARM_LIBRARY = b"\x7fELF".ljust(18, b"\0") + bytes([183, 0])
ARTIFACT = engines.ONNX_COORDINATES
AAR = f"onnxruntime-android-{ARTIFACT.rpartition(':')[2]}.aar"


def write(file, content):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(content)
    return file


def archive(file, *members):
    file.parent.mkdir(parents=True, exist_ok=True)
    with zipfile.ZipFile(file, "w") as opened:
        for member in members:
            opened.writestr(member, ARM_LIBRARY if member.endswith(".so") else "#define ANSWER 0\n")
    return file


def onnx_archive(file):
    libraries = (f"jni/{ABI}/libonnxruntime.so", f"jni/{ABI}/libonnxruntime4j_jni.so")
    return archive(file, "headers/onnxruntime_c_api.h", "jni/x86/libonnxruntime.so", *libraries)


def fake_cmake(folder, version, script=":"):
    (folder / "cmake").unlink(missing_ok=True)
    told = f'[ "$1" = --version ] && echo cmake version {version} && exit'
    write(folder / "cmake", f"#!/bin/sh\n{told}\n{script}\n").chmod(0o755)
    return str(folder / "cmake")


@pytest.fixture(autouse=True)
def tools(home, monkeypatch):
    """All that PATH holds, so that the real Maven is out of reach."""
    (folder := home / "bin").mkdir()
    for tool in ("cmake", "make", "uname", "aarch64-linux-gnu-gcc", "cp"):
        (folder / tool).symlink_to(required(tool))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.setattr(metadata, "distributions", lambda **_: [])
    return folder


@pytest.fixture
def ndk(home):
    folder = home / "Android/Sdk/ndk/27.1.12297006"
    write(
        folder / sdk.TOOLCHAIN_FILE,
        "set(CMAKE_SYSTEM_NAME Linux)\n"
        "set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)\n"
        "set(CMAKE_C_COMPILER_WORKS ON)\n",
    )
    return folder


@pytest.fixture
def sources(home, monkeypatch):
    """In place of the runtime's, which take minutes to compile."""
    folder = home / "the sources"
    write(folder / "main.c", "#include <onnxruntime_c_api.h>\nint main() { return ANSWER; }\n")
    write(
        folder / "CMakeLists.txt",
        "cmake_minimum_required(VERSION 3.22)\nproject(small C)\n"
        "add_executable(edward-run main.c)\n"
        "target_include_directories(edward-run PRIVATE ${ONNXRUNTIME_INCLUDE})\n",
    )
    monkeypatch.setattr(building, "SOURCES", folder)
    return folder


def test_the_runner_is_built_once_for_the_same_sources(ndk, sources, home, tools, monkeypatch):
    gradle = home / ".gradle/caches/modules-2/files-2.1"
    onnx_archive(gradle.joinpath(*ARTIFACT.split(":"), "0a1b", AAR))
    folder = built_runner("onnx", ABI, SILENT)
    assert set(runner_files(folder, "onnx", ABI)) == {"edward-run", "libonnxruntime.so"}

    (tools / "cmake").unlink()
    building.check_tools("onnx", ABI, needs := Needs())
    assert not needs.missing and built_runner("onnx", ABI, SILENT) == folder
    monkeypatch.setattr(building, "find_spec", lambda name: None)
    building.check_tools("onnx", "x86_64", needs)
    assert "[phone]" in needs.missing[0] and "-m pip" not in needs.missing[0]
    write(sources / "main.c", "int main() { return 0; }\n")
    offline = r"(?s)pip could not fetch.*No matching.*PIP_FIND_LINKS.*pip download cmake==\S+ ninja"
    with pytest.raises(EdwardError, match=offline):
        built_runner("onnx", ABI, SILENT)


def test_a_failed_build_shows_its_error_and_is_not_cached(ndk, sources, home, monkeypatch):
    monkeypatch.setenv("EDWARD_ONNX_AAR", str(onnx_archive(home / "my engine.aar")))
    write(sources / "main.c", "#error a flaw\n")
    with pytest.raises(EdwardError, match=r"(?s)a flaw.*\.log has the whole log"):
        built_runner("onnx", ABI, SILENT)
    assert [file.suffix for file in (cache_folder() / "runners").iterdir()] == [".log"]


@pytest.mark.parametrize(
    "cause",
    ["a.cpp:1:2: error: a flaw", "fatal: no network", "CMake Error at a.cmake:3 (message):"],
)
def test_the_cause_is_found_among_lines_that_only_say_error(ndk, home, tools, monkeypatch, cause):
    monkeypatch.setenv("EDWARD_ONNX_AAR", str(onnx_archive(home / "engine.aar")))
    before = ["[3/80] Building C object pcre2_error.c.o", "clang++ -Werror=format-security"]
    log = "\n".join([*before, cause, *["more"] * 5])
    fake_cmake(tools, "3.22.1", f"echo '{log}'; exit 1")
    with pytest.raises(EdwardError) as failure:
        built_runner("onnx", ABI, SILENT)
    assert str(failure.value).splitlines()[1] == cause


def test_executorch_gets_a_cmake_that_it_accepts(home, tools):
    newest = fake_cmake(tools, "4.1.0")
    fake_cmake(home / "Android/Sdk/cmake/3.22.1/bin", "3.22.1-g37088a8")
    assert find_tools("onnx").cmake == newest
    assert find_tools("executorch") is None
    suitable = fake_cmake(home / "Android/Sdk/cmake/3.31.6/bin", "3.31.6")
    assert find_tools("executorch").cmake == suitable


def test_a_broken_cmake_and_a_zig_of_another_series_are_passed_over(home, tools, monkeypatch):
    zig = write(home / "ziglang/zig", "#!/bin/sh\n")
    zig.chmod(0o755)
    file = Mock(locate=lambda: zig)
    file.name = "zig"
    installed = Mock(files=[file], version="0.15.1")
    monkeypatch.setattr(metadata, "distributions", lambda name: [installed])
    assert find_tools("native").zig == str(zig)
    installed.version = "0.13.0"
    assert find_tools("native") is None
    (tools / "cmake").unlink()
    write(tools / "cmake", "#!/no/python\n").chmod(0o755)
    assert find_tools("onnx") is None


def test_pip_fetches_the_missing_tools_for_one_build(sources, home, tools, monkeypatch):
    """Each wheel has the real one's layout, and a script for its program."""
    pins = pinned("native")
    assert set(pins) < set((REAL_SOURCES.parents[1] / "constraints.txt").read_text().split())
    (tools / "cmake").unlink()
    cmake = f"""#!/bin/sh
        [ $1 = --version ] && echo 3.31.0 && exit
        [ $1 = -S ] && echo "$@" > {home}/options && exit
        /bin/mkdir $2 && : > $2/edward-run"""
    releases = [pin.replace("==", "-") for pin in pins]
    programs = ["ziglang/zig", "cmake/data/bin/cmake", f"{releases[2]}.data/scripts/ninja"]
    for release, program in zip([*releases, "ninja-99"], [*programs, "newer"], strict=True):
        with zipfile.ZipFile(home / f"{release}-py3-none-any.whl", "w") as wheel:
            (entry := zipfile.ZipInfo(program)).external_attr = 0o100755 << 16
            wheel.writestr(entry, cmake)
            facts = "Metadata-Version: 2.1\nName: {}\nVersion: {}\n".format(*release.split("-"))
            for name, text in {
                "METADATA": facts,
                "WHEEL": "Wheel-Version: 1.0",
                "RECORD": "",
            }.items():
                wheel.writestr(f"{release}.dist-info/{name}", text)
    monkeypatch.setenv("PIP_FIND_LINKS", str(home))
    monkeypatch.setenv("PIP_USER", "1")
    progress = Mock()
    assert (built_runner("native", ABI, progress) / "edward-run").is_file()
    assert f"Fetching {' '.join(pins)} with pip" in progress.note.call_args.args[0]
    options = dict(word.partition("=")[::2] for word in (home / "options").read_text().split())
    zig, ninja = options["-DZIG"], options["-DCMAKE_MAKE_PROGRAM"]
    assert zig.endswith("ziglang/zig") and ninja.endswith("bin/ninja") and not os.access(zig, 0)


def test_the_newest_ndk_is_used_unless_one_is_named(ndk, monkeypatch):
    older = shutil.copytree(ndk, ndk.with_name("9.0.1"))
    assert sdk.find_ndk() == ndk
    monkeypatch.setenv("ANDROID_NDK_HOME", str(older))
    assert sdk.find_ndk() == older
    monkeypatch.setenv("ANDROID_NDK_HOME", str(ndk.parent))
    with pytest.raises(EdwardError, match="not an NDK"):
        sdk.find_ndk()


def test_maven_fetches_the_engine_once(home, tools):
    def prepare():
        return engines.prepare("onnx", ABI, home / "out", home, SILENT)

    with pytest.raises(
        EdwardError, match=f"(?s){ARTIFACT}.*no mvn.*{AAR} into {cache_folder()}.*EDWARD_ONNX_AAR"
    ):
        prepare()
    write(tools / "mvn", "#!/bin/sh\nexit 1\n").chmod(0o755)
    with pytest.raises(EdwardError, match="Maven could not fetch it"):
        prepare()
    offered = onnx_archive(home / AAR)
    write(tools / "mvn", f'#!/bin/sh\ncase "$*" in *={ARTIFACT}:aar*) cp {offered} .;; esac\n')
    options = prepare()
    (tools / "mvn").unlink()
    assert prepare() == options
    assert [file.name for file in (home / "out").iterdir()] == ["libonnxruntime.so"]


def test_executorch_is_built_from_its_sources_and_a_retry_clones_nothing(
    ndk, sources, home, tools, monkeypatch
):
    checkout = home / "checkout/executorch"
    write(checkout / "answer.h", "#define ANSWER 0\n")
    write(
        checkout / "CMakeLists.txt",
        "foreach(name executorch executorch::backends executorch::kernels extension_threadpool)\n"
        "  add_library(${name} INTERFACE IMPORTED GLOBAL)\nendforeach()\n",
    )
    write(sources / "main.c", "#include <executorch/answer.h>\nint main() { return ANSWER; }\n")
    with (sources / "CMakeLists.txt").open("a") as file:
        file.write(
            f'include("{REAL_SOURCES}/cmake/executorch-source.cmake")\n'
            "target_include_directories(edward-run PRIVATE ${EXECUTORCH_INCLUDE})\n"
            "target_link_libraries(edward-run ${EXECUTORCH_LIBRARIES})\n"
        )
    cloning = f'echo >> {home}/clones; for last; do :; done; cp -r {checkout} "$last"'
    git = f"#!/bin/sh\nif [ $1 = clone ]; then {cloning}; else [ -e {home}/online ]; fi\n"
    write(tools / "git", git).chmod(0o755)
    with pytest.raises(EdwardError, match="failed"):  # At the submodules.
        built_runner("executorch", ABI, SILENT)
    write(home / "online", "")
    cloned = built_runner("executorch", ABI, SILENT)
    assert set(runner_files(cloned, "executorch", ABI)) == {"edward-run"}
    assert (home / "clones").read_text() == "\n"

    (tools / "git").unlink()
    monkeypatch.setenv("EDWARD_EXECUTORCH_SOURCE", str(checkout))
    assert built_runner("executorch", ABI, SILENT) != cloned


def test_an_archive_is_known_by_its_hash_and_all_that_are_missing_are_named(tmp_path):
    write(tmp_path / "my archives/cjson.tar.gz", "<html>")
    options = [f"-DEDWARD_ARCHIVES={tmp_path / 'my archives'}", "-DCMAKE_CXX_COMPILER_WORKS=ON"]
    options += ["-DFETCHCONTENT_FULLY_DISCONNECTED=ON", "-DCMAKE_FIND_ROOT_PATH=/nonexistent"]
    command = ["cmake", "-S", REAL_SOURCES, "-B", tmp_path, *options]
    command += ["--toolchain", "cmake/aarch64-linux.cmake"]
    done = subprocess.run(command, capture_output=True, text=True, env={"PATH": REAL_PATH})
    assert done.returncode and "my archives" in done.stderr
    assert done.stderr.count(".tar.gz (fetching is turned off)") == 4


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda file: None, "does not exist"),
        (lambda file: write(file, "<html>"), "cannot be read as an Android archive"),
        (
            lambda file: archive(file, "jni/x86/libonnxruntime.so"),
            f"no libonnxruntime.so for {ABI}",
        ),
    ],
)
def test_a_wrong_archive_is_refused(ndk, home, monkeypatch, make, words):
    make(home / "engine.aar")
    monkeypatch.setenv("EDWARD_ONNX_AAR", str(home / "engine.aar"))
    with pytest.raises(EdwardError, match=words):
        built_runner("onnx", ABI, SILENT)
