"""No memory errors, also on damaged bundles, and no growth."""

import ctypes
import json
import shutil
import subprocess
from pathlib import Path
from random import Random
from zipfile import ZipFile

import pytest

from edward_export.bundle.archive import write_archive

from ..runtime.text.pages import broken
from .awkward import mixture
from .c_api import Status, struct
from .conftest import TINY, sealed, unsealed

EXECUTORCH = pytest.param({"target": "executorch"}, marks=pytest.mark.xdist_group("executorch"))
ODD_VALUES = [None, True, -1, 0, 1, 3, 1.5, 4096, 2**31, 2**64, "", "a", "\0", [], [[]], {}]


@pytest.fixture
def stress(built):
    def statuses(mode, bundles, text="Das Haus hat 3 Fenster 😀. Wo ist der <b>Bahnhof</b>?"):
        command = [built("sanitized") / "edward-stress", mode, *bundles]
        done = subprocess.run(command, input=text.encode(), capture_output=True)
        found = [Status(int(line)) for line in done.stdout.split()]
        assert done.returncode == 0, (
            f"after {len(found)} statuses:\n{done.stderr.decode(errors='replace')}"
        )
        return found

    return statuses


def written(folder, contents):
    folder.mkdir()
    for name, content in contents.items():
        (folder / name).write_bytes(content)
    return folder


def with_one_value_changed(document, random):
    if not isinstance(document, dict | list) or not document or random.random() < 0.1:
        return random.choice(ODD_VALUES)
    copy = document.copy()
    key = random.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    copy[key] = with_one_value_changed(copy[key], random)
    return copy


def scratched(content, random):
    start, size = random.randrange(len(content)), random.choice([1, 400])
    return (content[:start] + random.randbytes(size) + content[start + size :])[: len(content)]


def damaged(bundle, random):
    """Mostly its hashes are made to fit, so that the damage gets past them."""
    contents, manifest = unsealed(bundle)
    if random.random() < 0.2:
        contents = sealed(contents, manifest)
        name = random.choice([*["manifest.json"] * 6, *sorted(contents)])
        return contents | {name: scratched(contents[name], random)}
    keys = ["graphs"] * 6 + [
        "limits",
        "directions",
        "prefixes",
        "segmenters",
        "shortlist",
        "engine",
    ]
    name = random.choice([*keys, *["text.json"] * 3, *sorted(contents)])
    if name in keys:
        manifest[name] = with_one_value_changed(manifest.get(name), random)
    elif name == "text.json":
        contents[name] = json.dumps(
            with_one_value_changed(json.loads(contents[name]), random)
        ).encode()
    elif name.endswith(".bin") and random.random() < 0.7:
        contents[name] = scratched(contents[name], random)
    else:
        contents[name] = contents[name][: random.randrange(len(contents[name]))]
    return sealed(contents, manifest)


def test_awkward_text_is_clean(stress):
    text = "\n".join(mixture(Random(seed), 12) for seed in range(80))
    assert stress("use", [TINY], text) == [Status.OK]


def test_broken_pages_are_clean(stress):
    pages = "\0".join(broken(Random(seed)) for seed in range(100))
    assert stress("pages", [TINY], pages) == [Status.OK] * 100


@pytest.mark.parametrize("options", [{"shortlist": 512}, EXECUTORCH], ids=str)
def test_each_engine_is_clean_also_when_damaged(stress, bundle_for, tmp_path, options):
    whole = bundle_for(**options)
    bundles = [written(tmp_path / str(seed), damaged(whole, Random(seed))) for seed in range(16)]
    statuses = stress("use", [whole, *bundles])
    assert statuses[0] == Status.OK and Status.DAMAGED in statuses and Status.FAILED not in statuses


def test_damaged_bundles_are_refused_or_run_cleanly(stress, tmp_path):
    bundles = [written(tmp_path / str(seed), damaged(TINY, Random(seed))) for seed in range(150)]
    statuses = stress("use", bundles)
    assert statuses.count(Status.DAMAGED) > 75 and Status.FAILED not in statuses


def test_damaged_archives_are_refused_cleanly(stress, tmp_path):
    whole = write_archive(shutil.copytree(TINY, tmp_path / "bundle")).path
    content = whole.read_bytes()
    with ZipFile(whole) as archive:
        last = archive.infolist()[-1].header_offset
    cut = [content[: start + size] for start in (0, last) for size in (0, 3, 29, 31, 200)]
    # The bytes that tell how long an entry, its name and its padding are.
    places = [start + at for start in (0, last) for at in (18, 21, 26, 27, 28, 29)]
    misled = [content[:at] + bytes([content[at] ^ 0xFF]) + content[at + 1 :] for at in places]
    zips = {f"{number}.zip": damage for number, damage in enumerate(cut + misled)}
    statuses = stress("use", [whole, *written(tmp_path / "zips", zips).iterdir()])
    assert statuses == [Status.OK] + [Status.DAMAGED] * len(zips)


def test_closing_in_mid_translation_is_clean(stress):
    statuses = stress("close", [TINY])
    # A thread that was between two calls finds the translator closed.
    assert len(statuses) == 15 and {Status.CANCELLED} <= {*statuses} <= {
        Status.CANCELLED,
        Status.BAD_ARGUMENT,
    }


def holdings():
    """The bytes that malloc has handed out, and the open and the mapped files."""
    names = [
        "arena",
        "ordblks",
        "smblks",
        "hblks",
        "hblkhd",
        "usmblks",
        "fsmblks",
        "uordblks",
        "fordblks",
        "keepcost",
    ]
    mallinfo2 = ctypes.CDLL(None).mallinfo2
    mallinfo2.restype = struct(**dict.fromkeys(names, ctypes.c_size_t))
    heap, process = mallinfo2(), Path("/proc/self")
    files = len(list((process / "fd").iterdir())) + (process / "maps").read_text().count(" /")
    return heap.uordblks + heap.hblkhd, files


def assert_no_growth(work, times):
    for number in range(times // 10):
        work(number)
    heap, files = holdings()
    for number in range(times):
        work(number)
    assert holdings()[0] - heap < 100_000  # Less than malloc's least block for each translation.
    assert holdings()[1] <= files


def test_nothing_grows_over_ten_thousand_translations(library):
    words = ["eins", "zwei 12", "DREI", "vier 😀"]
    with library.open(TINY) as native:
        assert_no_growth(
            lambda n: native.translate(words[n % 4], "de-en", 1 + (n % 50 == 0)), 10_000
        )


@pytest.mark.parametrize("options", [None, EXECUTORCH], ids=["onnx", "executorch"])
def test_nothing_grows_over_a_hundred_loads(library, bundle_for, options):
    def load(_):
        with library.open(bundle_for(**options) if options else TINY) as native:
            native.translate("eins zwei", "de-en")

    assert_no_growth(load, 100)
