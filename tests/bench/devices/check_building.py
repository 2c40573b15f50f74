"""`make test-phone`: the whole path without --runner, which compiles for minutes."""

import tempfile
import zipfile
from importlib import metadata

from edward.starter import starter_sentences
from edward_bench.devices.android import building, sdk

from .loopback import required


def test_a_first_run_needs_only_adb_and_translates_as_the_host_does(
    edward, plug_in, bundle_for, toy_corpus, spaced_sources, tmp_path, monkeypatch
):
    """It compiles the whole runtime and its libraries, with a space in every path."""
    phone, bundle, lines = plug_in(), bundle_for(target="native"), tmp_path / "lines.txt"
    phone.executes(f'exec {required("qemu-aarch64")} -cpu cortex-a76 "$@"')
    awkward = ["TAXI! Café Zürich: 1.250,50 € 👩🏽‍❤️‍💋‍👨🏿", "Siehe https://example.org/ä. Danke."]
    lines.write_text("\n".join([*starter_sentences("de-en")[:6], *awkward]), encoding="utf-8")
    monkeypatch.setattr(tempfile, "tempdir", tempfile.mkdtemp(" scratch", dir=tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "my cache"))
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


def test_the_onnx_runner_is_built_from_the_packaged_sources_and_then_cached(
    edward, arm_phone, built, bundle_for, home, monkeypatch
):
    """The NDK is a stand-in that builds for ARM Linux, and the archive has that system's engine."""
    system = built("aarch64").with_name("aarch64-root")
    toolchain = home / "Android/Sdk/ndk/27.0.0" / sdk.TOOLCHAIN_FILE
    toolchain.parent.mkdir(parents=True)
    toolchain.write_text(
        f'include("{building.SOURCES}/cmake/aarch64-linux.cmake")\n'
        f'set(CMAKE_FIND_ROOT_PATH "{system}")\n'
        f'add_link_options("LINKER:-rpath-link,{system}/lib")\n'
        "set(FETCHCONTENT_FULLY_DISCONNECTED ON)\n"
    )
    with zipfile.ZipFile(home / "engine.aar", "w") as archive:
        archive.write(system / "lib/libonnxruntime.so.1", "jni/arm64-v8a/libonnxruntime.so")
        for header in system.with_name("onnxruntime").rglob("onnxruntime_*.h"):
            archive.write(header, f"headers/{header.name}")
    monkeypatch.setenv("EDWARD_ONNX_AAR", str(home / "engine.aar"))
    (home / "input").write_text("Wo ist der Bahnhof?")
    command = ("bench", bundle_for(), "--device", "pixel8", "--input", home / "input")

    first = edward(*command, "--direction", "de-en")
    assert first.status == 0, first.err
    assert "This happens once" in first.err
    assert "Agrees with the host" in first.out
    toolchain.unlink()
    arm_phone.pushed.clear()
    second = edward(*command, "--direction", "de-en")
    assert (second.status, arm_phone.pushed) == (0, [])
