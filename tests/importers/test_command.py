import json
import shutil
from pathlib import Path

import pytest
import safetensors.torch
import torch

from edward.store.checkpoint import load_checkpoint

IMPORT = ("import", "--no-validate")  # These models have random weights.


@pytest.fixture
def copy_of(original, tmp_path):
    def copied(kind, file="config.json", **changes):
        folder = shutil.copytree(original(kind).folder, tmp_path / "model")
        (folder / file).write_text(json.dumps(json.loads((folder / file).read_bytes()) | changes))
        return folder

    return copied


def assert_refused(run, *words):
    assert run.status == 2 and "Traceback" not in run.err
    assert all(word in run.err for word in words), run.err
    assert not list(Path().glob("*out*"))


def test_each_translation_task_becomes_a_direction(edward, original):
    result = edward(*IMPORT, original("t5").folder, "--out", "out", "--json").json
    assert sorted(result["directions"]) == ["en-de", "en-fr"]
    assert (result["widths"], result["licence"]) == ([64], "cc-by-4.0")
    assert {pair.direction for pair in load_checkpoint("out").sample} == {"en-de"}
    assert "dense" in edward("inspect", "out").out

    narrow = edward("export", "out", "--width", 32)
    assert narrow.status == 2 and "--calibrate-on" in narrow.err
    again = [*IMPORT, original("marian").folder, "--out", "out"]
    assert "--overwrite" in edward(*again).err
    for _ in range(2):
        assert edward(*again, "--overwrite", "--json").json["directions"] == ["en-de"]


def test_each_language_tag_becomes_a_direction(edward, original):
    command = [*IMPORT, original("tagged").folder, "--out", "out", "--json"]
    assert_refused(edward(*command, "--direction", "en-fr"), "en-fr", "nl, de")
    assert_refused(edward(*command, "--direction", "fr-de"), "fr-de", "from en")
    assert edward(*command).json["directions"] == ["en-nl", "en-de"]
    assert load_checkpoint("out").vocabulary.prefixes == ((">>nld<<",), (">>deu<<",))


@pytest.mark.parametrize(
    ("kind", "file", "changes"),
    [
        ("t5", "config.json", {"task_specific_params": None}),
        ("marian", "tokenizer_config.json", {"source_lang": "ROMANCE"}),
    ],
)
def test_a_model_that_does_not_list_its_languages_is_told_them(
    kind, file, changes, edward, copy_of, imported
):
    command = [*IMPORT, copy_of(kind, file, **changes), "--out", "out"]
    assert_refused(edward(*command), "--direction")
    assert edward(*command, "--direction", "English-German").status == 0
    told, listed = load_checkpoint("out"), load_checkpoint(imported(kind))
    assert told.directions == ("en-de",)
    assert told.vocabulary.prefixes[0] in listed.vocabulary.prefixes


@pytest.mark.parametrize(
    ("kind", "changes", "words"),
    [
        ("t5", {"model_type": "bart"}, ["bart", "T5 or a Marian"]),
        ("t5", {"num_layers": 3}, ["no weight", "encoder.block.2"]),
        ("t5", {"d_ff": 32}, ["do not fit"]),
        ("t5", {"d_model": "large"}, ["config.json", "d_model"]),
        ("t5", {"feed_forward_proj": "gated-mish"}, ["mish"]),
        ("t5", {"relative_attention_num_buckets": 1}, ["config.json"]),
        (
            "marian",
            {"activation_function": "mish", "decoder_ffn_dim": 8},
            ["activation is mish", "differ in heads or width"],
        ),
    ],
)
def test_a_model_that_does_not_fit_is_refused(kind, changes, words, edward, copy_of):
    assert_refused(edward(*IMPORT, copy_of(kind, **changes), "--out", "out"), *words)


@pytest.mark.parametrize("file", ["config.json", "vocab.json", "target.spm", "model.safetensors"])
def test_a_damaged_or_missing_file_is_named(file, edward, copy_of):
    folder = copy_of("marian")
    (folder / file).write_bytes((folder / file).read_bytes()[:50])
    assert_refused(edward(*IMPORT, folder, "--out", "out"), file)
    (folder / file).unlink()
    assert_refused(edward(*IMPORT, folder, "--out", "out"), file)


def test_a_missing_folder_or_an_unrelated_corpus_is_refused(edward, original):
    assert_refused(edward(*IMPORT, "./nowhere", "--out", "out"), "neither a folder")
    Path("text.tsv").write_text("cs\tvi\nAhoj\tXin chào\n", encoding="utf-8")
    run = edward(*IMPORT, original("t5").folder, "--calibrate-on", "text.tsv", "--out", "out")
    assert_refused(run, "text.tsv", "en-de")


class Marker:
    """Unpickling it makes a file."""

    def __reduce__(self):
        return Path.touch, (Path("marker"),)


def test_a_pickle_gives_its_tensors_and_runs_nothing(edward, copy_of, original):
    folder = copy_of("marian")
    tensors = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    (folder / "model.safetensors").unlink()
    torch.save(tensors | {"extra": Marker()}, folder / "pytorch_model.bin")
    assert_refused(edward(*IMPORT, folder, "--out", "out"), "plain tensors")
    assert not Path("marker").exists()

    torch.save(tensors, folder / "pytorch_model.bin")
    edward(*IMPORT, folder, "--out", "out")
    edward(*IMPORT, original("marian").folder, "--out", "expected")
    assert load_checkpoint("out").sha256 == load_checkpoint("expected").sha256


def test_weights_in_shards_and_a_missing_licence(edward, copy_of, original):
    folder = copy_of("t5")
    for name in ("model.safetensors", "README.md"):
        (folder / name).unlink()
    original("t5").model.save_pretrained(folder, max_shard_size="50KB")
    assert "states no licence" in edward(*IMPORT, folder, "--out", "out").err
    edward(*IMPORT, original("t5").folder, "--out", "expected")
    assert load_checkpoint("out").sha256 == load_checkpoint("expected").sha256


@pytest.mark.parametrize("kind", ["t5", "marian"])
def test_a_tied_model_ignores_a_head_that_was_never_trained(kind, edward, copy_of, original):
    folder = copy_of(kind)
    tensors = safetensors.torch.load((folder / "model.safetensors").read_bytes())
    head = torch.randn_like(original(kind).model.lm_head.weight)
    safetensors.torch.save_file(tensors | {"lm_head.weight": head}, folder / "model.safetensors")
    edward(*IMPORT, folder, "--out", "out")
    edward(*IMPORT, original(kind).folder, "--out", "expected")
    assert load_checkpoint("out").sha256 == load_checkpoint("expected").sha256


def test_a_model_that_translates_nothing_is_refused(edward, original):
    run = edward("import", original("marian").folder, "--out", "out")
    assert_refused(run, "does not translate en-de", "--no-validate")
