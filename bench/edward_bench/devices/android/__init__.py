"""Android phones, reached through adb."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from edward.progress import Progress
from edward_bench.devices.android import adb, sensors
from edward_bench.devices.android.building import check_tools
from edward_bench.devices.android.finding import find_phone
from edward_bench.devices.android.measuring import AndroidDevice
from edward_bench.devices.android.needs import Needs
from edward_bench.devices.android.runner import runner_files
from edward_bench.devices.android.workspace import open_workspace
from edward_bench.devices.results import Phone
from edward_bench.devices.runner import RUNNER_TARGETS
from edward_runtime.errors import EdwardError

__all__ = ["AndroidDevice", "open_phone"]

_USUAL_ABI = "arm64-v8a"
_OTHER_WAYS = (
    "A bundle that is exported with `target='native'` needs no NDK or engine, and a prebuilt "
    "`runner` needs only adb."
)


@contextmanager
def open_phone(
    name: str, runner: Path | None, progress: Progress, targets: Collection[str] = ()
) -> Iterator[AndroidDevice]:
    """Refused unless all is at hand to run bundles of these `targets` there."""
    needs, phone, other_ways = Needs(), None, ""
    with needs.noted():
        phone = _find(name)
    for target in (target for target in RUNNER_TARGETS if target in targets):
        known = len(needs.missing)
        if not runner:
            check_tools(target, phone.abi if phone else _USUAL_ABI, needs)
            if target != "native" and len(needs.missing) > known:
                other_ways = _OTHER_WAYS
        elif phone:
            with needs.noted():
                runner_files(runner, target, phone.abi)
    needs.require(f"running on {name}", other_ways)
    assert phone
    progress.note(f"Using {phone.model}, {phone.serial}{', emulated' if phone.emulated else ''}.")
    link = adb.Link(phone.serial)
    with open_workspace(link, progress) as workspace:
        yield AndroidDevice(link, phone, workspace, runner, progress)


def _find(name: str) -> Phone:
    try:
        attached = adb.attached()
    except EdwardError as error:
        raise EdwardError(f"cannot look for {name}: {error}") from error
    listed = find_phone(name, attached)
    return sensors.describe(adb.Link(listed.serial), listed)
