"""The real adb client and the real runner, on a stand-in phone."""

import os
import platform
import shutil
import tempfile
from importlib import metadata

import pytest

from edward.starter import starter_sentences
from edward_bench.devices.android import building

from .loopback import required

# Fetched once for each checkout.
ARCHIVES = os.environ.get("EDWARD_ARCHIVES") or str(building.SOURCES.parents[1] / "build/archives")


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


def test_a_first_run_needs_only_adb_and_translates_as_the_host_does(
    edward, plug_in, bundle_for, toy_corpus, tmp_path, monkeypatch
):
    """It compiles the whole runtime and its libraries, with a space in every path."""
    phone, bundle, lines = plug_in(), bundle_for(target="native"), tmp_path / "lines.txt"
    phone.executes(f'exec {required("qemu-aarch64")} -cpu cortex-a76 "$@"')
    awkward = ["TAXI! Café Zürich: 1.250,50 € 👩🏽‍❤️‍💋‍👨🏿", "Siehe https://example.org/ä. Danke."]
    lines.write_text("\n".join([*starter_sentences("de-en")[:6], *awkward]), encoding="utf-8")
    sources = shutil.copytree(building.SOURCES, tmp_path / "my sources")
    monkeypatch.setattr(building, "SOURCES", sources)
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(" scratch", dir=tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache"))
    monkeypatch.setenv("EDWARD_ARCHIVES", ARCHIVES)
    monkeypatch.setenv("PATH", "/nonexistent")

    first = edward("bench", bundle, "--device", "pixel8", "--input", lines)
    assert first.status == 0, first.err
    assert "This happens once" in first.err
    assert "100% of 8 translations identical" in first.out and "p50 ms" in first.out

    monkeypatch.setattr(metadata, "distributions", lambda **_: [])  # Now it needs no compiler.
    phone.pushed.clear()
    gate = ("validate", bundle, "--corpus", toy_corpus, "--json")
    here, there = edward(*gate).json, edward(*gate, "--device", "pixel8").json
    assert there["executed_with"].startswith("edward-run on pixel8 (emulated)")
    assert there["chrf"] == here["chrf"] and phone.pushed == []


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
