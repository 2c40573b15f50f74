"""Real bundles give Python's translations, on this machine and on ARM."""

import gzip
import json
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from edward.inference.dials import Dials
from edward.starter import starter_sentences
from edward_runtime import Translator

from .c_api import Assets
from .conftest import TINY

EXECUTORCH = pytest.mark.xdist_group("executorch")
KINDS = {
    "dense": {},
    "fp32": {"precision": "fp32"},
    "sparse": {"routing": "sparse"},
    "shortlist": {"shortlist": 512},
    "roster": {"dials": Dials(roe=4, roe_temperature=0.5, seed=7)},
    "executorch": {"target": "executorch", "routing": "sparse"},
    "native": {"target": "native"},
    "native shortlist": {"target": "native", "shortlist": 512},
}


def each(*kinds):
    marked = [pytest.param(k, marks=[EXECUTORCH] * (k == "executorch")) for k in kinds]
    return pytest.mark.parametrize("bundle", marked, indirect=True)


@pytest.fixture
def bundle(request, bundle_for):
    return TINY if request.param == "released" else bundle_for(**KINDS[request.param])


def golden(bundle):
    return list(map(json.loads, (bundle / "golden.jsonl").read_bytes().splitlines()))


def share_alike(found, wanted):
    return sum(ours == theirs for ours, theirs in zip(found, wanted, strict=True)) / len(wanted)


@each("released", *KINDS)
@pytest.mark.parametrize("shift", [None, 1, 4], ids=["folder", "odd assets", "assets"])
def test_golden_sentences(library, bundle, shift):
    options = {"files": Assets.of(bundle, shift)} if shift else {"bundle": bundle}
    with library.open(**options) as native:
        for case in golden(bundle):
            assert native.tokenize(case["text"]) == case["source_ids"]
            assert native.translate(case["text"], case["direction"]) == case["translation"]


@each("released", *KINDS)
@pytest.mark.parametrize("options", [{}, {"beam": 4}, {"raw": True}], ids=str)
def test_a_batch_is_translated_as_in_python(library, bundle, options):
    lines = starter_sentences("de-en")[:40]
    lines.append(" ".join(lines[:12]).replace(".", ","))  # Long enough for the cache to grow.
    wanted = Translator.load(bundle).translate_batch(lines, "de-en", **options)
    with library.open(bundle) as native:
        assert native.translate_batch(lines, "de-en", **options) == wanted


@each("released", *KINDS)
def test_tags_are_placed_as_in_python(library, bundle):
    lines = starter_sentences("de-en")[:8]
    pages = [re.sub(r"(\w+) (\w+ \w+)", r"<b>\1</b> <a>\2</a><img>", line) for line in lines]
    wanted = Translator.load(bundle).translate_batch(pages, "de-en", format="html")
    with library.open(bundle) as native:
        assert native.translate_batch(pages, "de-en", format="html") == wanted


@each("released", "dense")
def test_a_sentence_is_the_same_alone_and_in_a_batch(library, bundle):
    lines = starter_sentences("de-en")[:100]
    with library.open(bundle) as native:
        alone = [native.translate(line, "de-en") for line in lines]
        assert native.translate_batch(lines, "de-en") == alone


def test_a_thousand_real_sentences_are_translated_as_in_python(library, bundle_for, real_data):
    lines = (
        gzip.decompress((real_data / "ntrex/test.de.gz").read_bytes()).decode().split("\n")[:1000]
    )
    bundle = bundle_for(target="native")
    wanted = Translator.load(bundle).translate_batch(lines, "de-en")
    with library.open(bundle) as native:
        assert share_alike(native.translate_batch(lines, "de-en"), wanted) >= 0.99


@each("dense", "executorch", "native")
def test_threads_share_a_translator(library, bundle):
    lines = starter_sentences("en-de")[:24]
    with library.open(bundle) as native, ThreadPoolExecutor(4) as pool:
        wanted = [native.translate(line, "en-de") for line in lines]
        assert list(pool.map(lambda line: native.translate(line, "en-de"), lines)) == wanted


def lines_from(command, lines):
    text = "".join(f"{line}\n" for line in lines)
    return (
        subprocess.check_output([*command, "--direction=de-en"], input=text.encode())
        .decode()
        .splitlines()
    )


@each("fp32", "executorch", "native")
def test_an_engine_runs_on_several_threads(built, bundle):
    # In a process of its own, since Python's ExecuTorch has the same thread pool.
    lines = starter_sentences("de-en")[:8]
    found = lines_from([built("native") / "edward-run", bundle, "--threads=2"], lines)
    assert found == Translator.load(bundle).translate_batch(lines, "de-en")


# Other engines' int8 kernels for ARM round differently, which can tip a close choice.
@pytest.mark.parametrize(
    ("bundle", "count", "least"),
    [
        ("fp32", 6, 1),
        ("native", 20, 1),
        ("dense", 20, 0.75),
        pytest.param("executorch", 20, 0.75, marks=EXECUTORCH),
    ],
    indirect=["bundle"],
)
def test_the_arm_runner_translates_under_qemu(built, bundle, count, least):
    runner, lines = built("aarch64") / "edward-run", starter_sentences("de-en")[:count]
    qemu = ["qemu-aarch64", "-cpu", "cortex-a76", "-L", f"{runner.parent}-root"]
    wanted = Translator.load(bundle).translate_batch(lines, "de-en")
    assert share_alike(lines_from([*qemu, runner, bundle], lines), wanted) >= least
