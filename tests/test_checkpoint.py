import json
import shutil

import pytest

from edward.store.checkpoint import load_checkpoint
from edward_runtime import EdwardError


@pytest.fixture
def folder(tiny_checkpoint, tmp_path):
    return shutil.copytree(tiny_checkpoint, tmp_path / "checkpoint")


@pytest.mark.parametrize(
    "name", ["config.json", "model.safetensors", "vocabulary.model", "valid.jsonl"]
)
def test_a_file_cut_short_is_named(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-9])
    with pytest.raises(EdwardError, match=name):
        load_checkpoint(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda config: config.update(format_version=2), "format version 2"),
        (lambda config: config["model"].update(later=1), "Upgrade EDWARD"),
        (lambda config: config["model"].update(size=32), "do not fit"),
        (lambda config: config["model"].update(size=2**20), "do not fit"),
        (lambda config: config.update(directions=["de-en"]), "do not fit"),
    ],
)
def test_a_config_that_is_newer_or_does_not_fit_is_refused(folder, change, message):
    config = json.loads((folder / "config.json").read_text())
    change(config)
    (folder / "config.json").write_text(json.dumps(config))
    with pytest.raises(EdwardError, match=message):
        load_checkpoint(folder)


def test_the_hash_follows_what_decides_translations_and_not_the_licence(folder):
    def hash_with(**changes):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | changes))
        return load_checkpoint(folder).sha256

    assert hash_with() == hash_with(licence="MIT") != hash_with(directions=["en-de", "de-en"])
