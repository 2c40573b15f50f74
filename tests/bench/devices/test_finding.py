"""Finding adb and the phone, and `edward devices`."""

import pytest

from edward_bench.devices.android import sdk
from edward_bench.devices.android.adb import Attached, parse_listing
from edward_bench.devices.android.finding import find_phone
from edward_runtime.errors import EdwardError

from .conftest import SMALL_BUNDLE

LISTING = """List of devices attached
3A111FDJH000XX         device usb:1-1 product:shiba model:Pixel_8 device:shiba transport_id:1
adb-9B (2)._adb-tls-connect._tcp device product:husky model:Pixel_8_Pro device:husky transport_id:2
R5CW10                 device usb:1-2 product:dm1qxeea model:SM_S911B device:dm1q transport_id:3\r
emulator-5554          device product:sdk model:Pixel_8 device:emu64a transport_id:4
0123                   no permissions (user in plugdev group; are your udev rules wrong?); usb:1-3
"""


@pytest.mark.parametrize(
    ("name", "serial"),
    [
        ("pixel8", "3A111FDJH000XX"),
        ("Pixel 8", "3A111FDJH000XX"),
        ("shiba", "3A111FDJH000XX"),
        ("pixel8pro", "adb-9B (2)._adb-tls-connect._tcp"),
        ("SM-S911B", "R5CW10"),
        ("dm1q", "R5CW10"),
        ("emulator-5554", "emulator-5554"),
    ],
)
def test_a_phone_is_found_by_alias_codename_or_serial(name, serial):
    assert find_phone(name, parse_listing(LISTING)).serial == serial


@pytest.mark.parametrize("name", ["pixel", "pixel8a", "3A111", "", " "])
def test_part_of_a_name_finds_nothing(name):
    with pytest.raises(EdwardError, match="attached: 3A111FDJH000XX"):
        find_phone(name, parse_listing(LISTING))


def test_a_phone_that_the_user_may_not_open_is_explained():
    phones = parse_listing(LISTING)
    assert phones[-1] == Attached("0123", "no permissions", None, None)
    with pytest.raises(EdwardError, match="udev rule"):
        find_phone("0123", phones)


def test_adb_comes_from_the_sdk_if_it_is_not_on_the_path(edward, home, monkeypatch):
    monkeypatch.delenv("EDWARD_ADB")
    monkeypatch.setenv("PATH", str(home))
    run = edward("devices")
    assert run.status == 2
    assert "platform-tools" in run.err
    adb = home / "my sdk/platform-tools/adb"
    adb.parent.mkdir(parents=True)
    adb.touch(0o755)
    monkeypatch.setenv("ANDROID_HOME", str(home / "my sdk"))
    assert sdk.find_adb() == str(adb)


@pytest.mark.parametrize(
    ("phones", "words"),
    [
        ([], "no phone is attached"),
        ([{"model": "Pixel 8 Pro", "codename": "husky"}], "--device pixel8pro"),
        ([{}, {}], "several phones match pixel8"),
        ([{"state": "unauthorized"}], "accept the prompt"),
        ([{"state": "offline"}], "adb reconnect"),
    ],
)
def test_bench_says_why_it_has_no_phone(edward, plug_in, phones, words):
    plugged = [plug_in(**traits) for traits in phones]
    run = edward("bench", SMALL_BUNDLE, "--device", "pixel8")
    assert (run.status, run.out) == (2, "")
    assert words in run.err
    assert all(phone.serial in run.err and not phone.commands for phone in plugged)


def test_devices_lists_the_host_and_each_phone(edward, plug_in):
    assert "No phone is attached" in edward("devices").out
    phone, locked = plug_in(), plug_in(state="unauthorized")
    listing = edward("devices", "--json").json
    assert listing["devices"][0]["name"] == "host"
    assert listing["devices"][1:] == [
        {
            "name": "pixel8",
            "emulated": True,
            "cpu": "Loopback test device",
            "cores": 9,
            "system": "Android 15 arm64-v8a",
            "model": "Pixel 8",
            "codename": "shiba",
            "serial": phone.serial,
            "android": "15",
            "abi": "arm64-v8a",
        }
    ]
    assert [(p["serial"], p["state"]) for p in listing["unusable"]] == [
        (locked.serial, "unauthorized")
    ]
    shown = edward("devices").out
    assert "Pixel 8 (shiba, emulated)" in shown
    assert f"{locked.serial} (unauthorized): Unlock it" in shown


def test_only_an_emulator_is_called_emulated_and_an_old_phone_is_refused(edward, plug_in):
    phone = plug_in()
    phone.path("/properties").write_text("[ro.hardware]: [zuma]\n[ro.build.version.sdk]: [29]\n")
    _, described = edward("devices", "--json").json["devices"]
    assert (described["emulated"], described["cpu"]) == (False, "zuma")
    phone.path("/properties").write_text("[ro.build.version.sdk]: [23]\n")
    assert "Android 7 or later" in edward("devices").out
