"""Checkpoints and bundles that earlier releases wrote must still open, whole.

Each numbered folder was written with that format version, and is never written again.
"""

import json
import shutil
from pathlib import Path

import pytest

from edward.store.checkpoint import FORMAT_VERSION as CHECKPOINT_VERSION
from edward.train import train
from edward.translate import translate
from edward_export import Gate, export, validate
from edward_runtime import Translator
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_search
from edward_runtime.bundle.manifest import FORMAT_VERSION as BUNDLE_VERSION

HERE = Path(__file__).parent
BUNDLES = [
    "bundle",
    "onnx-int4-sparse",
    *(
        pytest.param(f"{target}-int8", marks=pytest.mark.xdist_group(target))
        for target in ("executorch", "coreml", "litert")
    ),
]
# native-int8 is of the first checkpoint. The others have an SSRU and a vocabulary for each side.
SECOND = [f"../2/{name}" for name in ("checkpoint", "onnx-int8", "native-int4", "native-int8")]
# Of the first checkpoint too. No stock converter wrote it, so ExecuTorch promises nothing for it.
OWN_PROGRAM = pytest.param(
    "../2/executorch-int4-sparse", marks=pytest.mark.xdist_group("executorch")
)


@pytest.fixture
def stored(tmp_path):
    shutil.copytree(HERE / "2", tmp_path / "2")
    return shutil.copytree(HERE / "1", tmp_path / "stored")


def test_every_format_has_its_folder():
    assert all((HERE / str(v + 1)).is_dir() for v in range(max(CHECKPOINT_VERSION, BUNDLE_VERSION)))


@pytest.mark.parametrize("model", ["checkpoint", *BUNDLES, *SECOND, OWN_PROGRAM])
def test_it_still_translates(stored, model):
    german, english = (
        (stored / f"corpus/valid.{language}").read_text(encoding="utf-8").splitlines()
        for language in ("de", "en")
    )
    assert list(translate(stored / model, german, direction="de-en", raw=True)) == english
    assert list(translate(stored / model, english, direction="en-de", raw=True)) == german


@pytest.mark.parametrize("bundle", [*BUNDLES, "t5-bundle", "marian-bundle", *SECOND[1:3]])
def test_the_bundle_still_validates_against_its_checkpoint(stored, bundle):
    gate = Gate(min_chrf=0) if bundle.endswith("-bundle") else Gate()  # Those weights are random.
    assert validate(stored / bundle, gate=gate).passed


@pytest.mark.parametrize("bundle", ["bundle", "t5-bundle", "marian-bundle", *SECOND[2:]])
def test_its_golden_texts_still_come_out_as_recorded(bundle):
    translator = Translator.load(HERE / "1" / bundle)
    for case in map(json.loads, (HERE / "1" / bundle / "golden.jsonl").read_bytes().splitlines()):
        assert translator.translate(case["text"], case["direction"]) == case["translation"]


@pytest.mark.parametrize("kind", ["t5", "marian"])
def test_an_imported_model_still_reads_and_writes_the_same_ids(stored, kind):
    """Its weights are random. So are its translations, but they must not change."""
    options = {"widths": [8], "precisions": ["fp32"], "validate": False, "out": stored / "new"}
    [new] = export(stored / f"{kind}-checkpoint", **options)
    golden = (stored / f"{kind}-bundle/golden.jsonl").read_bytes().splitlines()
    for bundle in (stored / f"{kind}-bundle", new.path):
        search = load_search(Bundle.open(bundle))
        for case in map(json.loads, golden):
            assert search.vocabulary.encode(case["text"]) == case["source_ids"]
            assert search.run([case["source_ids"]], 0) == [case["output_ids"]]


def test_the_checkpoint_still_resumes_and_exports(stored):
    result = train(stored / "corpus", out=stored / "checkpoint", resume=True, steps=402)
    assert result.steps == 402
    assert export(result.checkpoint, out=stored / "bundle")[0].validation.passed
