"""Whatever goes wrong on a phone gets its own message and status 2, and loses no result."""

import shutil

import pytest

from edward_bench.devices import open_device
from edward_bench.devices.android import sensors

from .conftest import wait_for


@pytest.fixture
def two_bundles(scripted):
    return [scripted.bundle, shutil.copytree(scripted.bundle, scripted.folder / "second")]


def assert_only_the_second_failed(run, words):
    assert run.status == 2
    assert words in run.err
    assert words in run.json["error"]
    [kept] = run.json["results"]
    assert kept["bundle"].endswith("first")
    assert kept["latency_ms"]["p50"] == 5


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("ulimit -c 0; kill -SEGV $$", "second, with SIGSEGV"),
        ("ulimit -c 0; kill -TRAP $$", "second, with SIGTRAP"),
        ("kill -KILL $$", "memory is short"),
        ('echo "error: $2 is odd" >&2; exit 2', "second is odd"),
        ("echo 'CANNOT LINK EXECUTABLE' >&2; exit 1", "libraries beside it"),
        ("echo one line; exit", "1 lines for 3 sentences"),
        ("echo '{}' > profile", "no profile"),
    ],
)
def test_a_failing_runner(scripted, two_bundles, script, words):
    scripted.misbehave(script, after_runs=2)
    assert_only_the_second_failed(scripted.bench("--json", bundles=two_bundles), words)
    assert all(name.startswith("copy-") for name in scripted.on_phone())


def test_a_runner_that_hangs_is_stopped(scripted, two_bundles, monkeypatch):
    def shorten_the_limit(script):
        if "--profile" in script:
            monkeypatch.setenv("EDWARD_DEVICE_TIMEOUT", "1")

    scripted.phone.on_command = shorten_the_limit
    scripted.misbehave("trap '' HUP; while :; do sleep 0.1; done", after_runs=2)
    assert_only_the_second_failed(scripted.bench("--json", bundles=two_bundles), "hung")
    wait_for(lambda: all(process.poll() is not None for process in scripted.phone.processes))


def test_an_interrupted_run_leaves_no_sentences_on_the_phone(scripted, monkeypatch):
    def interrupt(*_):
        assert "sentences.txt" in scripted.on_phone()
        raise KeyboardInterrupt

    monkeypatch.setattr(sensors, "cool_down", interrupt)
    assert scripted.bench().status == 130
    assert "sentences.txt" not in scripted.on_phone()


@pytest.mark.parametrize("moment", ["copying", "running"])
def test_a_pulled_cable(scripted, two_bundles, moment):
    phone = scripted.phone

    def pull(text):
        first_is_done = any("--profile" in script for script in phone.commands[:-1])
        if first_is_done and (moment == "copying" or "--direction" in text):
            phone.unplug()

    setattr(phone, "on_push" if moment == "copying" else "on_command", pull)
    run = scripted.bench("--json", bundles=two_bundles)
    assert_only_the_second_failed(run, f"the connection to {phone.serial} was lost")

    scripted.plug_in(phone.root)
    assert scripted.bench(bundles=two_bundles).status == 0
    assert all(name.startswith("copy-") for name in scripted.on_phone())


def test_storage_that_fills_up_during_a_copy(scripted, two_bundles):
    phone = scripted.phone
    phone.on_push = lambda _: phone.pushed.count("step.onnx") > 1 and "No space left on device"
    assert_only_the_second_failed(scripted.bench("--json", bundles=two_bundles), "is full")


def test_nothing_is_pushed_to_a_full_phone(scripted):
    scripted.phone.program(
        "df", "print 'Filesystem 1K-blocks\\n/dev/dm-5 99000 98000 1000 99% /data'"
    )
    run = scripted.bench()
    assert run.status == 2
    assert "50 MB are needed, and 1 MB are free" in run.err
    assert not scripted.phone.pushed


def test_the_table_keeps_the_results_so_far(scripted, two_bundles):
    scripted.misbehave("exit 1", after_runs=2)
    run = scripted.bench(bundles=two_bundles)
    assert run.status == 2
    assert "first" in run.out
    assert "second" in run.err


def test_a_phone_that_translates_otherwise_fails_validation(scripted):
    (scripted.folder / "translations").write_text("junk\n" * 3)
    run = scripted.bench()
    assert run.status == 3
    assert "FAILED: disagrees with the host: 0% of 3 translations identical" in run.out
    assert "phone   junk" in run.out


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"\x7fELF".ljust(18, b"\0") + b"\x3e\0", "built for x86_64, and the phone is arm64-v8a"),
        (b"#!/bin/sh", "not a program for Android"),
        (None, "holds neither"),
    ],
)
def test_a_wrong_runner_is_refused_before_it_is_pushed(scripted, content, words):
    scripted.runner.unlink()
    if content:
        scripted.runner.write_bytes(content)
    run = scripted.bench()
    assert (run.status, scripted.phone.pushed) == (2, [])
    assert words in run.err


@pytest.mark.parametrize("seconds", ["soon", "0", "nan", "inf"])
def test_a_bad_time_limit_is_refused(scripted, monkeypatch, seconds):
    monkeypatch.setenv("EDWARD_DEVICE_TIMEOUT", seconds)
    assert "EDWARD_DEVICE_TIMEOUT is" in scripted.bench().err


def test_options_that_a_phone_cannot_honour_are_refused(scripted):
    for option in (("--seconds", 5), ("--references", scripted.folder / "translations")):
        run = scripted.bench(*option)
        assert (run.status, scripted.phone.commands) == (2, [])
        assert option[0] in run.err


def test_two_runs_cannot_share_a_phone(scripted):
    with open_device("pixel8"):
        assert "another edward is using" in scripted.bench().err
