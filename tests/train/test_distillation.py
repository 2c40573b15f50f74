import gzip
import shutil
from pathlib import Path

import pytest

from edward.data.prepare.rules import CleanConfig
from edward.data.read.corpus import open_corpus
from edward.progress import SILENT
from edward.store.checkpoint import load_checkpoint
from edward.store.locations import SAMPLE_CORPUS
from edward.train.plan import Request, plan_new
from edward.translate import translate
from edward_runtime import EdwardError, Translator


def lines(path):
    return path.read_text(encoding="utf-8").splitlines()


def examples(corpora, teachers, out, directions=(), split="train", settings=None):
    """What a student would learn from, by direction."""
    request = Request(corpora, directions, "tiny", settings or {}, None, None, teachers)
    text = plan_new(request, out, SILENT).text
    return {direction: list(text.pairs(split, direction)) for direction in text.directions}


@pytest.fixture
def english(toy_corpus, tmp_path):
    path = tmp_path / "numbers.en.gz"
    path.write_bytes(gzip.compress((toy_corpus / "train.en").read_bytes()))
    return path


def test_a_student_learns_both_directions_from_text_in_one_language(
    edward, english, tiny_checkpoint, toy_corpus
):
    command = ["train", english, "--teacher", tiny_checkpoint, "--preset", "tiny", "--steps", 200]
    run = edward(*command, "--direction", "en-de,de-en", "--out", "student")
    assert run.status == 0 and "back-translated" in run.err
    results = edward("evaluate", "student", toy_corpus, "--width", 64, "--json").json["results"]
    assert len(results) == 2 and all(result["chrf"] > 80 for result in results)
    assert "Distilled from tiny" in load_checkpoint("student").description.credits[0]
    assert edward("train", "--resume", "--out", "student", "--steps", 202).status == 0

    job = ([english], [tiny_checkpoint], Path("student"), ["en-de", "de-en"])
    for direction, pairs in examples(*job).items():
        assert list(open_corpus(f"student-pairs/{direction}").pairs("train", direction)) == pairs
    again = edward("train", "student-pairs/en-de", *command[2:], "--out=student", "--overwrite")
    assert again.status == 2 and "would be replaced" in again.err
    shutil.rmtree("student")
    assert "student-pairs exists" in edward(*command, "--out=student").err
    assert "student-pairs exists" in edward(*command, "--out=student", "--resume").err


def test_each_direction_takes_its_first_teacher_or_else_the_corpus(bundle_for, tmp_path):
    one_way = bundle_for(directions=["de-en"])
    german, english = (lines(SAMPLE_CORPUS / f"train.{side}") for side in ("de", "en"))
    taught = list(translate(one_way, german))
    assert taught != english
    raw = {f"clean.{rule}": False for rule in CleanConfig.__struct_fields__}
    assert examples([SAMPLE_CORPUS], [one_way], tmp_path / "out", settings=raw) == {
        "de-en": list(zip(german * 2, english + taught, strict=True)),
        "en-de": list(zip(english, german, strict=True)),
    }
    alone = raw | {"train.references": False}
    both = examples([SAMPLE_CORPUS], [one_way, "starter"], tmp_path / "out", settings=alone)
    assert [target for _, target in both["de-en"]] == taught
    assert [target for _, target in both["en-de"]] != german

    valid = examples([SAMPLE_CORPUS], [one_way], tmp_path / "out", split="valid")
    assert [target for _, target in valid["de-en"]] == lines(SAMPLE_CORPUS / "valid.en")


def test_a_student_sees_no_sentence_that_is_held_out(tiny_checkpoint, tmp_path):
    splits = {"train": "eins,one\nzwei,two\ndrei,three", "valid": "eins,1", "test": "Zwei,2"}
    for split, rows in splits.items():
        (tmp_path / f"{split}.csv").write_text(f"de,en\n{rows}")
    [pairs] = examples([tmp_path], [tiny_checkpoint], tmp_path / "out", ["de-en"]).values()
    assert {source for source, _ in pairs} == {"drei"}


def test_what_a_teacher_leaves_untranslated_is_not_learned(tmp_path, monkeypatch):
    english, german = (lines(SAMPLE_CORPUS / f"train.{side}") for side in ("en", "de"))
    lazy = english[::10]
    said = dict(zip(english + lazy, german + lazy, strict=True))
    monkeypatch.setattr(
        Translator, "translate_batch", lambda _, texts, *__: [*map(said.get, texts)]
    )
    job = ([SAMPLE_CORPUS], ["starter"], tmp_path / "out", ["en-de"])
    [pairs] = examples(*job, settings={"train.references": False}).values()
    assert pairs == [(source, said[source]) for source in english if source not in lazy]


def test_a_swapped_corpus_is_refused_before_anything_is_translated(tmp_path):
    for side, other in (("de", "en"), ("en", "de")):
        shutil.copy(SAMPLE_CORPUS / f"train.{side}", tmp_path / f"train.{other}")
        shutil.copy(SAMPLE_CORPUS / f"valid.{side}", tmp_path)
    with pytest.raises(EdwardError, match="is swapped"):
        examples([tmp_path], ["starter"], tmp_path / "out", settings={"train.references": False})
    assert not (tmp_path / "teacher-cache").exists()


def test_no_line_is_translated_twice(english, tiny_checkpoint, tmp_path, monkeypatch):
    chunks, stock = [], Translator.translate_batch

    def interrupted_once(self, texts, *arguments):
        chunks.append(texts)
        if len(chunks) == 2:
            raise KeyboardInterrupt
        return stock(self, texts, *arguments)

    monkeypatch.setattr(Translator, "translate_batch", interrupted_once)
    job = ([english], [tiny_checkpoint], tmp_path / "out")
    with pytest.raises(KeyboardInterrupt):
        examples(*job)
    first = examples(*job)
    assert list(first) == ["en-de"]
    assert chunks[1] == chunks[2] and chunks.count(chunks[0]) == 1

    calls = len(chunks)
    assert examples(*job) == first and len(chunks) == calls
    min((tmp_path / "teacher-cache").iterdir()).write_text('["cut sho')
    assert examples(*job) == first and len(chunks) == calls + 1


def test_another_teacher_does_not_read_the_cache(tiny_checkpoint, tmp_path):
    job = ([SAMPLE_CORPUS / "valid.en"], [tmp_path / "teacher"], tmp_path / "out")
    shutil.copytree(tiny_checkpoint, tmp_path / "teacher")
    before = examples(*job)
    shutil.rmtree(tmp_path / "teacher")
    shutil.copytree(load_checkpoint("starter").path, tmp_path / "teacher")
    assert examples(*job) != before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "needs text"),
        (["test.en"], "named as a test set"),
        (["text.fr"], "nothing can be learned from text.fr"),
        ([SAMPLE_CORPUS, "--direction", "de-en,fr-en"], "no text for fr-en"),
        ([SAMPLE_CORPUS, "--teacher", "nowhere"], "nowhere does not exist"),
    ],
)
def test_a_lesson_that_cannot_be_given_is_refused(arguments, words, edward):
    for name in (names := ["test.en", "text.fr"]):
        Path(name).write_text("Bonjour.\n")
    run = edward("train", *arguments, "--teacher", "starter", "--out", "out")
    assert run.status == 2 and words in run.err
    assert sorted(path.name for path in Path().iterdir()) == names
