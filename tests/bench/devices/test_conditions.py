"""Cores, heat and battery, and the comparison with the host."""

import shutil
from itertools import count

import pytest

from edward_bench.devices.android import sensors
from edward_bench.devices.android.agreement import compare


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(sensors, "sleep", lambda seconds: None)
    monkeypatch.setattr(sensors, "monotonic", count(step=100).__next__)


def on_device(scripted, *arguments):
    [result] = scripted.bench("--json", *arguments).json["results"]
    return result["on_device"]


@pytest.mark.parametrize(
    ("threads", "cores", "mask"),
    [(1, [8], "100"), (5, [4, 5, 6, 7, 8], "1f0"), (12, list(range(9)), "1ff")],
)
def test_the_runner_is_pinned_to_the_fastest_cores(scripted, threads, cores, mask):
    assert on_device(scripted, "--threads", threads)["cores_used"] == cores
    assert scripted.phone.path("/mask").read_text().strip() == mask


def test_a_phone_that_refuses_pinning_is_measured_without(scripted):
    phone, canned = scripted.phone, scripted.folder
    phone.program("taskset", "echo 'taskset: Invalid argument' >&2; exit 1")

    def replace_the_runner(script):
        if "--direction" in script:
            answer = canned / ("profile" if "--profile" in script else "translations")
            phone.program("runner", f"cat {answer}")
            shutil.copy(phone.path("/bin/runner"), *phone.root.rglob("edward-run"))

    phone.on_command = replace_the_runner
    assert "Not pinned" in scripted.bench().out


def test_a_hot_phone_is_timed_only_once_it_has_cooled(scripted):
    heat_when_timed = []
    scripted.phone.report_heat(3, 2, 1, 0)
    scripted.phone.on_command = lambda script: (
        "--profile" in script and heat_when_timed.append(scripted.phone.path("/heat").read_text())
    )
    run = on_device(scripted)
    assert heat_when_timed == ["0\n"]
    assert run["cooled_seconds"] > 0
    assert not run["throttled"]
    assert run["before"] == {
        "thermal_status": "none",
        "battery_percent": 81,
        "battery_celsius": 29.5,
        "charging": True,
        "clock_limit": 1.0,
    }


@pytest.mark.parametrize("statuses", [(0, 2), (3,)], ids=["heats up", "never cools"])
def test_a_hot_run_is_flagged(scripted, statuses):
    scripted.phone.report_heat(*statuses)
    run = scripted.bench()
    assert run.status == 0
    assert "THROTTLED" in run.out


@pytest.mark.parametrize(("core", "throttled"), [(8, True), (0, False)])
def test_a_lowered_clock_counts_on_the_cores_in_use(scripted, core, throttled):
    scripted.phone.limit_clock(core, 1000000)
    assert on_device(scripted)["throttled"] == throttled


def test_what_a_phone_does_not_tell_is_not_made_up(scripted):
    scripted.phone.program("dumpsys", 'echo "Can\'t find service: $1" >&2; exit 1')
    before = on_device(scripted)["before"]
    assert {name for name, fact in before.items() if fact is not None} == {"clock_limit"}


def test_a_status_that_no_sensor_feeds_gives_way_to_the_battery(scripted):
    said = "Thermal Status: 0\\nCached temperatures:\\nHAL Ready: false\\n  temperature: 431"
    scripted.phone.program("dumpsys", f"print '{said}'")
    run = on_device(scripted)
    assert (run["before"]["thermal_status"], run["throttled"]) == (None, True)


def test_the_search_is_the_one_that_was_asked_for(scripted):
    scripted.bench("--beam", 3, "--batch-size", 2)
    translating, timing = (script for script in scripted.phone.commands if "--direction" in script)
    assert "--beam 3" in translating
    assert "--beam 3" in timing and "--profile --batch-size 2" in timing


@pytest.mark.parametrize(("precision", "passed"), [("fp32", False), ("int8", True)])
def test_only_quantised_bundles_may_differ_in_a_word(precision, passed):
    host = [f"A man in a blue shirt stands on ladder number {number}." for number in range(10)]
    device = [host[0].replace("blue", "green"), *host[1:]]
    agreement = compare(host, host, device, precision)
    assert (agreement.passed, agreement.identical_fraction) == (passed, 0.9)
    assert [difference.device for difference in agreement.differences] == device[:1]


@pytest.mark.parametrize(("repeats", "passed"), [(1, True), (30, False)])
def test_a_low_score_fails_only_once_it_is_not_noise(repeats, passed):
    host = [f"{'abc'[number % 3] * 9}{number}" for number in range(3 * repeats)]
    device = [line if number % 5 in (0, 2) else "zzz" for number, line in enumerate(host)]
    agreement = compare(host, host, device, "int8")
    assert (agreement.chrf < 70, agreement.passed) == (True, passed)
