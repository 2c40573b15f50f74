import json
import shutil
import subprocess
from unittest.mock import Mock

import pytest

from edward.progress import SILENT
from edward.store.locations import STARTER
from edward.store.origin import find_origin
from edward.train import train
from edward_export import export, validate
from edward_runtime import EdwardError, Translator
from edward_runtime.bundle.bundle import Bundle


def test_a_bundle_stands_alone_and_reproduces_its_golden_texts(tiny_checkpoint, tmp_path):
    checkpoint = shutil.copytree(tiny_checkpoint, tmp_path / "checkpoint")
    [result] = export(checkpoint, out=tmp_path / "bundle")
    assert result.bytes == sum(file.stat().st_size for file in result.path.glob("[!.]*"))
    shutil.rmtree(checkpoint)
    moved = result.path.rename(tmp_path / "moved")
    translator = Translator.load(moved)
    golden = [json.loads(line) for line in (moved / "golden.jsonl").read_bytes().splitlines()]
    assert {case["direction"] for case in golden} == {"de-en", "en-de"}
    for case in golden:
        assert translator.translate(case["text"], case["direction"]) == case["translation"]


def test_a_bundle_holds_no_sentence_of_the_users_corpus(tiny_checkpoint, toy_corpus, tmp_path):
    [result] = export(tiny_checkpoint, validate_on=toy_corpus, out=tmp_path / "bundle")
    text = "".join(
        (result.path / name).read_text() for name in ("manifest.json", "README.md")
    ) + "".join(json.loads(line)["text"] for line in (result.path / "golden.jsonl").open())
    assert not any(line in text for line in (toy_corpus / "valid.de").read_text().splitlines())


def test_a_bundle_comes_through_git_for_windows_or_names_the_cause(own_bundle, tmp_path):
    def cloned(name):
        git = ["git", "-c", "core.autocrlf=true", "-C", own_bundle]
        for command in (
            ["init", "-q"],
            ["add", "-A"],
            ["checkout-index", "-a", f"--prefix={name}"],
        ):
            subprocess.run([*git, *command], check=True)
        shutil.rmtree(own_bundle / ".git")
        return (own_bundle / name).rename(tmp_path / name)

    Bundle.open(cloned("whole/"))
    (own_bundle / ".gitattributes").unlink()
    Bundle.open(own_bundle)
    with pytest.raises(EdwardError, match=r"(?s)README.md was given CRLF.*\* -text"):
        Bundle.open(cloned("spoilt/"))


def test_a_users_own_git_rules_are_not_replaced(own_bundle, tiny_checkpoint):
    (own_bundle / ".gitattributes").write_text("* -text\n*.onnx filter=lfs\n")
    with pytest.raises(EdwardError, match=r"holds \.gitattributes"):
        export(tiny_checkpoint, out=own_bundle)


def test_exporting_twice_gives_the_same_bytes(tiny_checkpoint, tmp_path):
    first, second = (export(tiny_checkpoint, out=tmp_path / name)[0].path for name in "ab")
    assert Bundle.open(first).manifest == Bundle.open(second).manifest


def test_a_non_commercial_licence_stays_in_the_bundle(tiny_checkpoint, tmp_path):
    config = shutil.copytree(tiny_checkpoint, tmp_path / "run") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"licence": "cc-by-nc-4.0"}))
    [result] = export(config.parent, validate=False, out=tmp_path / "bundle")
    assert Bundle.open(result.path).manifest.licence == "cc-by-nc-4.0"
    assert "cc-by-nc-4.0" in (result.path / "README.md").read_text()


def test_licence_and_credits_reach_the_bundle(bundle_for):
    assert "Tatoeba" in Bundle.open(bundle_for()).manifest.credits[0]
    readme = (bundle_for() / "README.md").read_text()
    assert all(words in readme for words in ("Tatoeba", "Apache-2.0", "without validation"))


def test_an_unvalidated_bundle_does_not_replace_one_that_passed(tiny_checkpoint, tmp_path):
    export(tiny_checkpoint, out=tmp_path / "bundle")
    with pytest.raises(EdwardError, match="only a bundle that also passes"):
        export(tiny_checkpoint, validate=False, out=tmp_path / "bundle")
    assert export(tiny_checkpoint, widths=[32], out=tmp_path / "bundle")[0].width == 32


def test_validate_finds_the_checkpoint_by_its_hash(
    tiny_checkpoint, toy_corpus, tmp_path, monkeypatch
):
    checkpoint = shutil.copytree(tiny_checkpoint, tmp_path / "checkpoint")
    bundle = export(checkpoint, validate=False, out=tmp_path / "bundle")[0].path
    assert validate(bundle).passed
    train(toy_corpus, preset="tiny", steps=1, out=checkpoint, overwrite=True)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))  # It knows where the original lies.
    with pytest.raises(EdwardError, match="`checkpoint`"):
        validate(bundle)
    with pytest.raises(EdwardError, match="hashes differ"):
        validate(bundle, checkpoint=checkpoint)
    assert validate(bundle, checkpoint=tiny_checkpoint, corpus=toy_corpus).sentences == 80


def test_a_bundle_names_no_folder_yet_finds_its_checkpoint(tiny_checkpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    checkpoint = shutil.copytree(tiny_checkpoint, tmp_path / "secret" / "plan" / "mine")
    [result] = export(checkpoint, validate=False, out=tmp_path / "app" / "bundles" / "bundle")
    assert result.width == 64, "the widest"
    assert not any(b"secret" in file.read_bytes() for file in result.path.iterdir())
    assert find_origin(Bundle.open(result.path)).path == checkpoint

    shutil.rmtree(tmp_path / "cache")  # As on another machine, with the project copied to it.
    moved = shutil.move(checkpoint, tmp_path / "app" / "runs" / "mine")
    assert find_origin(Bundle.open(result.path)).path == moved


def test_each_corpus_of_a_list_is_validated_on(tiny_checkpoint, toy_corpus, tmp_path):
    corpora = [toy_corpus, toy_corpus / "test"]
    [result] = export(tiny_checkpoint, validate_on=corpora, out=tmp_path / "bundle")
    stored = Bundle.open(result.path).manifest.validation
    assert {name: own.sentences for name, own in stored.directions.items()} == {
        "de-en": 80,
        "en-de": 80,
    }
    assert "| en-de | 80 |" in (result.path / "README.md").read_text()


def test_with_no_corpus_the_packaged_sentences_serve(tmp_path):
    checkpoint = shutil.copytree(STARTER, tmp_path / "bare")
    (checkpoint / "valid.jsonl").write_text("")
    progress = Mock(wraps=SILENT)
    [result] = export(checkpoint, directions=["de-en"], out=tmp_path / "bundle", progress=progress)
    assert result.validation.passed and result.validation.sentences == 24
    assert "only 24 sentences" in progress.note.call_args.args[0]
    assert "So few show" in (result.path / "README.md").read_text()
