"""The real adb client and the real runner, on a stand-in phone."""

import platform
import shutil

import pytest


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


def test_without_an_ndk_nothing_is_measured_anywhere(edward, plug_in, bundle_for):
    phone = plug_in()
    run = edward("bench", bundle_for(), "--device", phone.serial)
    assert (run.status, run.out, phone.pushed) == (2, "", [])
    assert "no Android NDK" in run.err
    assert "--runner" in run.err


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
