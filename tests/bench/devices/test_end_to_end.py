"""The real adb client and the real runner, on a stand-in phone."""

import os
import platform
import shutil
import subprocess
from importlib import metadata

import pytest

from edward_bench.devices.android import building
from edward_bench.devices.android.tools import find_tools
from edward_runtime.text.patterns import RULES


@pytest.fixture
def sentences(tmp_path):
    lines = ["Wo ist der Bahnhof?", "Ein Hund läuft. 🐕"]  # Few and short, as qemu is slow.
    (file := tmp_path / "sentences.txt").write_text("\n".join(lines), encoding="utf-8")
    return file


@pytest.mark.xdist_group("executorch")
def test_bundles_translate_on_an_arm_phone_as_on_the_host(
    edward, arm_phone, built, bundle_for, sentences, tmp_path
):
    onnx = shutil.copytree(bundle_for(), tmp_path / 'Zoë\'s "best" $(bundle)')
    run = edward(
        *("bench", onnx, bundle_for(target="executorch"), "--direction", "de-en", "--json"),
        *("--device", "pixel8", "--runner", built("aarch64") / "edward-run", "--input", sentences),
    )
    assert run.status == 0, run.err
    assert run.json["device"]["emulated"]
    results = run.json["results"]
    assert [result["engine"].split()[0] for result in results] == ["onnxruntime", "executorch"]
    for result in results:
        assert 0 < result["latency_ms"]["p50"] <= result["latency_ms"]["p90"]
        assert min(result["load_ms"], result["tokens_per_second"], result["peak_rss_bytes"]) > 0
        assert result["on_device"]["emulated"]
        assert result["on_device"]["agreement"]["passed"]
        assert result["on_device"]["agreement"]["sentences"] == 2


def test_zig_compiles_the_runtime_and_its_libraries_from_a_path_with_a_space(spaced_sources):
    """It is the link that takes minutes, so that is left to `make test-phone`."""
    tools, build = find_tools("native"), spaced_sources.with_name("my build")
    options = [*tools.generator, "--toolchain", "cmake/zig.cmake", f"-DZIG={tools.zig}"]
    options += ["-DCMAKE_SYSTEM_PROCESSOR=aarch64", f"-DEDWARD_RULES={RULES}"]
    options += ["-DCMAKE_BUILD_TYPE=None", "-DCMAKE_CXX_FLAGS=-Xclang -O0"]
    environment = {"HOME": os.environ["HOME"], "EDWARD_ARCHIVES": os.environ["EDWARD_ARCHIVES"]}
    for command in (
        ["-S", spaced_sources, "-B", build, *options],
        ["--build", build, "--target", "edward", "edward_sentencepiece", "--parallel", "1"],
    ):
        subprocess.run([tools.cmake, *command], env=environment, check=True)
    assert {"libedward.a", "libedward_sentencepiece.a"} <= {file.name for file in build.iterdir()}


def test_all_that_is_missing_is_named_at_once_and_nothing_is_done(
    edward, plug_in, bundle_for, home, monkeypatch
):
    phone = plug_in()
    monkeypatch.setenv("PATH", "/nonexistent")
    monkeypatch.setattr(metadata, "distributions", lambda **_: [])
    monkeypatch.setattr(building, "find_spec", lambda name: None)  # Nor is there a pip.
    run = edward("bench", bundle_for(target="native"), bundle_for(), "--device", phone.serial)
    assert (run.status, run.out, phone.pushed) == (2, "", [])
    said = " ".join(run.err.split())
    assert "needs 3 things" in said and not (home / ".cache/edward/runners").exists()
    for words in ("[phone]", "no Android NDK", "onnxruntime-android:", "--target native"):
        assert said.count(words) == 1


@pytest.mark.xdist_group("executorch")
def test_the_needs_of_executorch_are_named_even_without_adb(edward, bundle_for, monkeypatch):
    shutil.copytree(bundle_for(target="executorch"), "bundles/starter")
    monkeypatch.setenv("PATH", "/nonexistent")
    said = " ".join(edward("bench", "--device", "pixel8").err.split())
    for words in ("no-adb", "no Android NDK", "cc, c++, make, git", "--target native", "--runner"):
        assert words in said


def test_fit_measures_its_candidates_on_the_phone(edward, plug_in, built, tiny_checkpoint):
    abi = {"x86_64": "x86_64", "aarch64": "arm64-v8a"}[platform.machine()]
    phone = plug_in(abi=abi)
    run = edward(
        *("fit", tiny_checkpoint, "--max-latency", "10s", "--json"),
        *("--device", "shiba", "--runner", built("native")),
    )
    assert run.status == 0, run.err
    assert run.json["device"]["serial"] == phone.serial
    assert run.json["chosen"]["on_device"]["emulated"]
    assert run.json["chosen"]["on_device"]["agreement"]["passed"]
