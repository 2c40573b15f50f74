"""`edward corpus`, and corpus files in the other commands."""

import json
import subprocess
import sys

import pytest

from edward.corpus import corpus

MESSY = "German;English\nJa;Yes\nJa;Yes\nNein;\n007;7e0\nHm;" + "word " * 30 + "\nA\x1b[2J;B\n"


@pytest.fixture
def toy_table(toy_corpus, write):
    """Without splits, and with a header that names no language."""
    sides = ((toy_corpus / f"train.{side}").read_text().splitlines()[:200] for side in ("en", "de"))
    return write("toy.csv", "Theirs;Ours\n" + "\n".join(map(";".join, zip(*sides, strict=True))))


def test_pairs_are_counted_and_converted(edward, write, tmp_path):
    run = edward(
        "corpus", write("c.csv", MESSY), "--direction", "EN-de", "--output", "c.jsonl", "--json"
    )
    assert run.json["pairs"] == 3
    assert run.json["dropped"] == {"duplicate": 1, "empty": 1, "unequal": 1}
    lines = (tmp_path / "c.jsonl").read_text().splitlines()
    assert json.loads(lines[0]) == {"translation": {"en": "Yes", "de": "Ja"}}
    again, original = corpus("c.jsonl"), corpus("c.csv")
    assert (again.preview, again.splits, again.dropped) == (original.preview, original.splits, {})


def test_the_preview_shows_text_as_text(edward, write):
    out = edward("corpus", write("c.csv", MESSY)).out
    assert ["007", "7e0"] in [line.split() for line in out.splitlines()]
    assert "\x1b" not in out
    assert "3 pairs" in out


def test_only_the_train_split_is_cleaned(write, tmp_path):
    write("d/train.csv", "de,en\nJa,Yes\nNein,No\n")
    write("d/valid.csv", "de,en\nJa,Yes\nJa,Yes\n")
    report = corpus(tmp_path / "d")
    assert (report.splits, report.dropped) == ({"train": 1, "valid": 2}, {"in_validation": 1})


def test_three_languages_need_a_direction(edward, write):
    path = write("c.csv", "de,en,fr\nJa,Yes,Oui\n")
    assert "--direction" in edward("corpus", path).err
    assert edward("corpus", path, "--direction", "fr-de", "--json").json["preview"] == [
        ["Oui", "Ja"]
    ]
    assert edward("corpus", path, "--direction", "cs-de").status == 2


@pytest.mark.parametrize("output", ["c.jsonl", "c.csv"])
def test_the_output_replaces_neither_the_corpus_nor_another_format(output, edward, write):
    path = write("c.jsonl", '{"de": "Ja", "en": "Yes"}')
    assert edward("corpus", path, "--output", output).status == 2
    assert path.read_text() == '{"de": "Ja", "en": "Yes"}'


def test_a_fault_at_the_end_leaves_the_old_output(edward, write):
    old = write("out.jsonl", "old")
    write("c.de", "Ja\nNein\n")
    write("c.en", "Yes\n")
    assert edward("corpus", "c", "--output", old).status == 2
    assert old.read_text() == "old"


def test_a_table_is_read_without_the_heavy_libraries(write):
    program = (
        "import sys; from edward.cli.main import main; assert main(['corpus', sys.argv[1]]) == 0; "
        "assert not {'torch', 'pyarrow', 'openpyxl'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, write("c.csv", MESSY)], check=True)


def test_train_remembers_its_columns_and_evaluate_scores_the_held_out_part(edward, toy_table):
    columns = ("--columns", "de=Ours,en=Theirs")
    train = ("train", "--direction", "German-English", "--out", "run", "--json")
    assert "--columns" in edward("train", toy_table, "--preset", "tiny", "--out", "run").err
    run = edward(*train, toy_table, *columns, "--preset", "tiny", "--steps", 1)
    assert {score["direction"] for score in run.json["valid"]} == {"de-en"}
    assert edward(*train, "--resume", "--steps", 2).json["steps"] == 2

    splits = edward("corpus", toy_table, *columns, "--json").json["splits"]
    assert f"{splits['train']} de-en pairs to train on" in run.err
    run = edward(
        "evaluate", "run", toy_table, *columns, "--direction", "DE-eng", "--width", 16, "--json"
    )
    [result] = run.json["results"]
    assert (result["part"], result["sentences"]) == ("held-out", splits["held-out"])
    assert (result["trained_on"], result["overlap_known"]) == (splits["train"], True)
    assert f"leaving out {splits['train']} that were trained on" in run.err


def test_the_gate_runs_on_a_table(edward, tiny_checkpoint, write):
    path = write("mine.tsv", "eins zwei\tone two\ndrei vier\tthree four\n")
    options = ("--columns", "de,en", "--json")
    export = ("export", tiny_checkpoint, "--precision", "fp32", "--direction", "deu-eng")
    run = edward(*export, "--validate-on", path, "--out", "bundle", *options)
    assert run.json["bundles"][0]["validation"]["sentences"] == 2
    assert edward("validate", "bundle", "--corpus", path, *options).json["sentences"] == 2
