"""A private adb server, and stand-in phones on it. No test here can reach a real phone."""

import json
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

import pytest

from edward_bench.devices.android import building
from edward_bench.devices.android.adb import attached
from edward_runtime import Translator

from .loopback import LoopbackPhone, required

SMALL_BUNDLE = Path(__file__).parents[2] / "formats/1/bundle"
ARCHIVES = os.environ.get("EDWARD_ARCHIVES") or str(Path(__file__).parents[3] / "build/archives")
ANDROID_VARIABLES = ("ADB_", "ANDROID_", "GRADLE_", "EDWARD_DEVICE", "EDWARD_ONNX", "EDWARD_EXECU")
ANDROID_VARIABLES += ("EDWARD_ARCHIVES", "PIP_")


def wait_for(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("the awaited state never came")


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Hides the developer's own SDK, caches and adb settings, and keeps pip offline."""
    for variable in [name for name in os.environ if name.startswith(ANDROID_VARIABLES)]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("EDWARD_ADB", "no-adb")
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "home/.cache"))
    (tmp_path / "home").mkdir()
    return tmp_path / "home"


@pytest.fixture(scope="session")
def adb_server(tmp_path_factory):
    """The settings of a server on a free port, which looks for no device by itself."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    settings = {
        "EDWARD_ADB": required("adb"),
        "ANDROID_ADB_SERVER_PORT": port,
        "ADB_LOCAL_TRANSPORT_MAX_PORT": "0",
        "ADB_EMU": "0",
        "ADB_MDNS": "0",
        "ADB_USB": "0",
    }
    folder = str(tmp_path_factory.mktemp("adb"))
    environment = settings | {"HOME": folder, "TMPDIR": folder}
    subprocess.run([required("adb"), "start-server"], env=environment, check=True)
    yield settings
    subprocess.run([required("adb"), "kill-server"], env=environment, check=True)


@pytest.fixture
def plug_in(adb_server, home, monkeypatch, tmp_path_factory):
    """`plug_in(model=..., codename=..., abi=..., state=...)` attaches a phone."""
    for variable, value in adb_server.items():
        monkeypatch.setenv(variable, value)
    phones, clients = [], []

    def attach(root=None, **traits):
        phone = LoopbackPhone(root or tmp_path_factory.mktemp("phone"), **traits)
        phones.append(phone)
        # It would wait ten seconds for a phone that is not ready.
        connect = [adb_server["EDWARD_ADB"], "connect", phone.serial]
        clients.append(subprocess.Popen(connect, stdout=subprocess.DEVNULL))
        wait_for(lambda: (phone.serial, phone.state) in [(p.serial, p.state) for p in attached()])
        return phone

    yield attach
    for client in clients:
        client.kill()
        client.wait()
    subprocess.run([adb_server["EDWARD_ADB"], "disconnect"], env=adb_server, capture_output=True)
    for phone in phones:
        phone.close()


@pytest.fixture
def arm_phone(plug_in, built):
    phone, system = plug_in(), built("aarch64").with_name("aarch64-root")
    phone.executes(f'exec {required("qemu-aarch64")} -cpu cortex-a76 -L "{system}" "$@"')
    return phone


@pytest.fixture
def spaced_sources(home, tmp_path, monkeypatch):
    """The runner's real sources, in a path with a space. A checkout fetches the archives once."""
    sources = shutil.copytree(building.SOURCES, tmp_path / "my sources")
    monkeypatch.setattr(building, "SOURCES", sources)
    monkeypatch.setenv("EDWARD_ARCHIVES", ARCHIVES)
    return sources


@pytest.fixture
def scripted(plug_in, edward, tmp_path):
    return ScriptedRun(plug_in, edward, tmp_path)


class ScriptedRun:
    """A phone whose runner is a script, for what the real one cannot be made to do on cue."""

    SENTENCES = ("eins zwei drei", "vier fünf", "sechs sieben acht")

    def __init__(self, plug_in, edward, folder):
        self._plug_in, self._edward, self.folder = plug_in, edward, folder
        self.bundle = shutil.copytree(SMALL_BUNDLE, folder / "first")
        self.runner = folder / "runner/edward-run"
        self.runner.parent.mkdir()
        self.runner.write_bytes(b"\x7fELF".ljust(18, b"\0") + bytes([183, 0]))
        lines = Translator.load(self.bundle).translate_batch(self.SENTENCES, "de-en")
        (folder / "input").write_text("\n".join(self.SENTENCES), encoding="utf-8")
        (folder / "translations").write_text("\n".join(lines) + "\n", encoding="utf-8")
        figures = {"load_ms": 1, "first_token_ms": 2, "tokens_per_second": 3, "peak_rss_bytes": 4}
        result = {"engine": "script", "latency_ms": {"p50": 5, "p90": 6}, **figures}
        (folder / "profile").write_text(json.dumps({"results": [result]}))
        self.plug_in()

    def plug_in(self, root=None):
        self.phone = self._plug_in(root)
        self.misbehave(":")

    def misbehave(self, script, after_runs=0):
        self.phone.executes(
            f"""cd {self.folder}
            read runs < runs; echo $((runs + 1)) > runs
            if [ $runs -ge {after_runs} ]; then {script}; fi
            case "$*" in *--profile*) cat profile;; *) cat translations;; esac"""
        )
        (self.folder / "runs").write_text("0\n")

    def bench(self, *arguments, bundles=None):
        return self._edward(
            *("bench", *(bundles or [self.bundle]), "--device", "pixel8", "--runner", self.runner),
            *("--direction", "de-en", "--input", self.folder / "input", *arguments),
        )

    def on_phone(self):
        """The names in our folder there."""
        return sorted(entry.name for entry in self.phone.path("/data/local/tmp/edward").iterdir())
