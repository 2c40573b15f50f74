"""Fixtures that all suites share. Whatever is slow to make is made once."""

import gc
import io
import json
import os
import random
import shutil
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from hashlib import sha256
from pathlib import Path

import pytest
from filelock import FileLock
from hypothesis import HealthCheck, settings
from platformdirs import user_cache_path

# Tiny models gain nothing from threads, and OpenMP crawls on a busy machine.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["EDWARD_ADB"] = "no-adb"  # Only the device tests start adb, on a server of their own.

from edward.cli.main import main
from edward.train import train
from edward_bench.devices import host_runner
from edward_export import export

gc.set_threshold(100_000)  # Each full sweep would go through all of torch.

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=50,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

NUMBERS = {
    "en": ["one", "two", "three", "four", "five", "six", "seven", "eight"],
    "de": ["eins", "zwei", "drei", "vier", "fünf", "sechs", "sieben", "acht"],
}


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """What the product keeps in the user's cache stays out of the real one."""
    shared = {"CCACHE_DIR": "ccache", "HF_HOME": "huggingface", "PIP_CACHE_DIR": "pip"}
    for variable, tool in (shared | {"UV_CACHE_DIR": "uv"}).items():
        os.environ.setdefault(variable, str(user_cache_path(tool)))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session", autouse=True)
def no_host_runner(tmp_path_factory):
    """So that no result depends on what this checkout has built."""
    host_runner.BUILDS = tmp_path_factory.mktemp("no-builds")


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """`made_once(name, make)` is the folder that `make(folder)` wrote, for all of the workers."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def once(name, make):
        folder = root / "once" / name
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            if not folder.exists():
                make(folder)
        return folder

    return once


@pytest.fixture(scope="session")
def toy_corpus(made_once):
    """Number words in German and English: a task that a tiny model learns in seconds."""

    def write(folder):
        folder.mkdir()
        seeded = random.Random(0)
        drawn = (tuple(seeded.sample(range(8), seeded.randint(2, 5))) for _ in range(2500))
        rows = list(dict.fromkeys(drawn))
        for split, part in {"valid": rows[:40], "test": rows[40:80], "train": rows[80:]}.items():
            for language, words in NUMBERS.items():
                lines = (" ".join(words[number] for number in row) + "\n" for row in part)
                (folder / f"{split}.{language}").write_text("".join(lines), encoding="utf-8")

    return made_once("toy", write)


@pytest.fixture(scope="session")
def tiny_checkpoint(toy_corpus, made_once):
    options = {"preset": "tiny", "steps": 200, "device": "cpu"}
    return made_once("runs/tiny", lambda out: train(toy_corpus, **options, out=out))


@pytest.fixture(scope="session")
def bundle_for(made_once):
    """`bundle_for(precision="fp32")` is an unvalidated bundle of the starter. Do not change it."""

    def bundle(checkpoint="starter", width=256, target="onnx", precision="int8", **options):
        options |= {"widths": [width], "targets": [target], "precisions": [precision]}
        key = sha256(repr((str(checkpoint), sorted(options.items()))).encode()).hexdigest()[:16]
        return made_once(
            f"{key}/bundle", lambda out: export(checkpoint, **options, validate=False, out=out)
        )

    return bundle


@pytest.fixture
def own_bundle(bundle_for, tmp_path):
    """A copy of the starter's bundle, for a test to damage."""
    return shutil.copytree(bundle_for(), tmp_path / "bundle")


@pytest.fixture(scope="session")
def built():
    """`built("native")`, "sanitized", "aarch64", "wasm" or "web": that folder, up to date."""
    root = Path(__file__).parents[1]

    @cache
    def folder(name):
        (root / "build").mkdir(exist_ok=True)
        with FileLock(root / "build" / f"{name.replace('web', 'wasm')}.lock"):
            target = name if name in ("native", "web") else f"native-{name}"
            subprocess.run(["make", "--silent", target], cwd=root, check=True)
        return root / "build" / name

    return folder


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def edward(capsys, monkeypatch, tmp_path):
    """Runs the command line in this process, from an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, stdin=b""):
        content = stdin.encode() if isinstance(stdin, str) else stdin
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(io.BytesIO(content))))
        try:
            status = main([str(argument) for argument in arguments])
        except SystemExit as stop:
            status = stop.code
        return Run(status, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def real_data():
    """The folder of real corpora that EDWARD_DATA names."""
    if not os.environ.get("EDWARD_DATA"):
        pytest.skip("EDWARD_DATA does not name the real corpora")
    return Path(os.environ["EDWARD_DATA"])
