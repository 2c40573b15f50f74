"""The whole path without --runner. It compiles the runtime again, so `make test` leaves it out.

The NDK is a stand-in that builds for ARM Linux, and the archive holds that system's ONNX Runtime.
"""

import zipfile

from edward_bench.devices.android import building, sdk


def test_the_runner_is_built_from_the_packaged_sources_and_then_cached(
    edward, arm_phone, built, bundle_for, home, monkeypatch
):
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
