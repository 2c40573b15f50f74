import resource
import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest

from edward.store.checkpoint import load_checkpoint
from edward_runtime.bundle.bundle import Bundle


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train nowhere", "nowhere"),
        ("train uneven", "has 3 lines but uneven/train.en has 2"),
        ("train {toy} --direction de-fr", "de-fr"),
        ("train {toy} --direction de", "'de' is not a direction"),
        ("train {toy} --preset tinny", "Did you mean tiny?"),
        ("train {toy} --set train.stepz=1", "Did you mean train.steps?"),
        ("train {toy} --set model.vocabulary_size=50", "no vocabulary of 50 pieces"),
        ("train {toy} --set steps", "KEY=VALUE"),
        ("train {toy} --config absent.toml", "absent.toml"),
        ("train {toy} --device abacus", "not available"),
        ("train {toy} --steps 0", "above zero"),
        ("train {toy} --minutes nan", "above zero"),
        ("train {toy} --out mine --overwrite", "holds config.json"),
        ("train {toy} --out mine/config.json", "is a file"),
        ("train {toy} --out . --overwrite", "current folder"),
        ("train --resume", "no run under ./runs"),
        ("train --resume --out typo", "no run to resume"),
        ("export starter --width 32", "below this model's narrowest trained width, 64"),
        ("export starter --width 64,257", "Choose 64 to 256"),
        ("export starter --direction de-fr", "translates de-en, en-de"),
        ("export starter --target abacus", "no target 'abacus'"),
        ("export starter --precision int3", "no precision 'int3'"),
        ("export starter --min-agreement 95", "number from 0 to 1"),
        ("export starter --validate-on nowhere", "nowhere"),
        ("export starter --out mine", "left alone"),
        ("export starter --out mine/config.json/below", "cannot write"),
        ("export {bundle}", "is a bundle"),
        ("export mine", "config.json"),
        ("validate mine", "has no manifest.json"),
        ("translate nowhere", "does not exist"),
        ("translate {bundle}", "no direction was given"),
        ("translate {bundle} --direction de-en --width 64", "was cut to width 256"),
        ("translate {bundle} --direction de-en --input absent.txt", "absent.txt"),
        ("evaluate {bundle} uneven/train --limit 1", "has 3 lines"),
        ("translate {bundle} --glossary a --glossary b", "--glossary takes one value"),
        ("translate {bundle} --direction de-en --encoding klingon", "klingon"),
        ("export starter --routing fast", "not one of 'auto', 'sparse', 'dense'"),
        ("train {toy} --steps 1 --minutes 1", "contradict"),
        ("bench --input mine/config.json --save mine/config.json", "both read and written"),
        ("report mine/config.json --out mine/config.json", "both read and written"),
        ("exprot", "Did you mean 'export'"),
        ("bench", "no bundle under ./bundles"),
        ("inspect starter --preset tiny", "Choose one"),
    ],
)
def test_bad_input_exits_2_says_why_and_changes_nothing(
    edward, toy_corpus, bundle_for, tmp_path, command, message
):
    Path("mine").mkdir(), Path("uneven").mkdir()
    Path("mine/config.json").write_text('{"someone": "else"}')
    Path("uneven/train.de").write_text("a\nb\nc\n"), Path("uneven/train.en").write_text("a\nb\n")
    before = files(tmp_path)
    run = edward(*(word.format(toy=toy_corpus, bundle=bundle_for()) for word in command.split()))
    assert (run.status, run.out) == (2, "")
    assert message in run.err
    assert files(tmp_path) == before
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mine", "uneven"]


def test_an_error_under_json_is_still_one_document(edward):
    assert "does not exist" in edward("inspect", "nowhere", "--json").json["error"]


@contextmanager
def files_limited_to(size):
    """Writes past `size` fail, as they would on a full disk."""
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_full_disk_leaves_the_old_bundle(edward, own_bundle, tmp_path):
    before = Bundle.open(own_bundle)
    with files_limited_to(1_000_000):
        run = edward("export", "starter", "--out", own_bundle)
    assert run.status == 2 and f"cannot write {own_bundle}" in run.err
    assert Bundle.open(own_bundle) == before
    assert list(tmp_path.iterdir()) == [own_bundle]


@pytest.mark.parametrize("how", ["--resume", "--overwrite"])
def test_a_full_disk_leaves_the_old_checkpoint(edward, tiny_checkpoint, toy_corpus, tmp_path, how):
    out = shutil.copytree(tiny_checkpoint, tmp_path / "run")
    with files_limited_to(1_000_000):
        run = edward("train", toy_corpus, "--preset", "tiny", "--steps", 201, "--out", out, how)
    assert run.status == 2 and "cannot write" in run.err
    assert load_checkpoint(out).sha256 == load_checkpoint(tiny_checkpoint).sha256
    assert {p.name for p in tmp_path.rglob("*")} == {"run", *(p.name for p in out.glob("[!.]*"))}
