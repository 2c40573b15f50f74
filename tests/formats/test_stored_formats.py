"""Checkpoints and bundles that earlier releases wrote must still open, whole.

Each numbered folder was written with that format version, and is never written again.
"""

import shutil
from pathlib import Path

import pytest

from edward.checkpoint import FORMAT_VERSION as CHECKPOINT_VERSION
from edward.train import train
from edward.translate import translate
from edward_export import export, validate
from edward_runtime.manifest import FORMAT_VERSION as BUNDLE_VERSION

HERE = Path(__file__).parent


@pytest.fixture(params=range(1, max(CHECKPOINT_VERSION, BUNDLE_VERSION) + 1))
def stored(request, tmp_path):
    return shutil.copytree(HERE / str(request.param), tmp_path / "stored")


@pytest.mark.parametrize("model", ["checkpoint", "bundle"])
def test_it_still_translates(stored, model):
    german, english = (
        (stored / f"corpus/valid.{language}").read_text(encoding="utf-8").splitlines()
        for language in ("de", "en")
    )
    assert list(translate(stored / model, german, direction="de-en", raw=True)) == english
    assert list(translate(stored / model, english, direction="en-de", raw=True)) == german


def test_the_bundle_still_validates_against_its_checkpoint(stored):
    assert validate(stored / "bundle").passed


def test_the_checkpoint_still_resumes_and_exports(stored):
    result = train(stored / "corpus", out=stored / "checkpoint", resume=True, steps=402)
    assert result.steps == 402
    assert export(result.checkpoint, out=stored / "bundle")[0].validation.passed
