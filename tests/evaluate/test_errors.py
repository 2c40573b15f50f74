"""Seeing the errors: single sentences, glossaries, other systems' files and thresholds."""

import json
from pathlib import Path

import pytest
import sacrebleu

from edward.evaluate import evaluate
from edward.evaluate.metrics import terms_kept
from edward.train import train
from edward_runtime.text.glossary import Glossary

SOURCES = ["Der Hund schläft.", "Wo ist der Bahnhof?", "Ich kaufe ein Buch.", "Es regnet heute."]
REFERENCES = ["The dog is sleeping.", "Where is the depot?", "I buy a book.", "It rains today."]
THEIRS = ["The dog is sleeping.", "Where is the depot?", "<b>Zzz</b>", "It rains."]


@pytest.fixture(autouse=True)
def files(tmp_path):
    for name, lines in {"test.de": SOURCES, "test.en": REFERENCES, "theirs.en": THEIRS}.items():
        (tmp_path / name).write_text("\r\n".join(lines) + "\r\n", encoding="utf-8-sig")


def rows(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def test_another_system_s_file_is_scored_as_sacrebleu_does(edward):
    [result] = edward("evaluate", "theirs.en", "test", "--output", "o.jsonl", "--json").json[
        "results"
    ]
    assert (result["direction"], result["width"], result["model"]) == ("de-en", None, "theirs.en")
    assert result["bleu"] == sacrebleu.corpus_bleu(THEIRS, [REFERENCES]).score
    assert [one["translation"] for one in result["worst"][:2]] == THEIRS[2:]
    lines = rows("o.jsonl")
    assert [(row["source"], row["reference"], row["translation"]) for row in lines] == list(
        zip(SOURCES, REFERENCES, THEIRS, strict=True)
    )
    for metric in ("bleu", "chrf", "ter"):
        expected = getattr(sacrebleu, f"sentence_{metric}")(THEIRS[3], REFERENCES[3:])
        assert lines[3][metric] == expected.score
    assert evaluate("o.jsonl", "test")[0].chrf == result["chrf"]
    assert evaluate("theirs.en", "test", limit=2)[0].chrf == 100
    assert "width" not in edward("evaluate", "theirs.en", "test").out


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("short.txt test --direction de-en", "has 3 lines, but test has 4"),
        ("short.txt test", "as in --direction de-en"),
        ("theirs.en test --width 64", "translated already"),
        ("theirs.en test --max-drop 1", "Give a --baseline"),
        ("theirs.en test --min-bleu nan", "--min-bleu cannot be nan"),
        ("theirs.en test --min-chrf 0.55", "such as 40 and not 0.4"),
        ("theirs.en test --min-bleu=-1", "--min-bleu cannot be -1"),
        ("theirs.en test --baseline test.en --max-drop 100", "--max-drop cannot be 100"),
        ("theirs.en test --baseline table.TSV --max-drop 1", "table.TSV is neither a model nor"),
        ("theirs.en test --output out.json", "ends in .jsonl"),
        ("theirs.en test --output test.en", "already uses"),
        ("theirs.en test --output out.csv", "ends in .jsonl"),
        ("other.jsonl test", "line 1 of other.jsonl"),
    ],
)
def test_what_cannot_be_scored_is_refused(arguments, cause, edward):
    Path("short.txt").write_text("\n".join(THEIRS[:3]))
    Path("table.TSV").write_text("\n".join(map("\t".join, zip(SOURCES, THEIRS, strict=True))))
    Path("other.jsonl").write_text('{"text": "Hello"}')
    run = edward("evaluate", *arguments.split())
    assert run.status == 2 and cause in run.err


@pytest.mark.parametrize(
    ("flag", "met", "missed"),
    [("--min-bleu", 10, 99), ("--min-chrf", 10, 99), ("--max-ter", 99, 1), ("--max-drop", 99, 1)],
)
def test_a_missed_threshold_exits_with_3(flag, met, missed, edward):
    command = ("evaluate", "theirs.en", "test", "--baseline", "test.en", "--json", flag)
    assert (run := edward(*command, met)).status == 0 and run.json["passed"]
    run = edward(*command, missed, "--output", "o.jsonl")
    assert (run.status, run.json["passed"], len(rows("o.jsonl"))) == (3, False, 4)
    assert f"{flag} {missed}" in run.err and f"{flag} {missed}" in run.json["failures"][0]


def test_a_glossary_is_used_and_its_terms_are_counted(edward, bundle_for):
    Path("terms.csv").write_text("de,en\nBahnhof,depot\nBuch,tome\n")
    options = ("test", "--glossary", "terms.csv", "--output", "o.jsonl", "--json")
    results = edward("evaluate", bundle_for(), *options, "--baseline", bundle_for()).json["results"]
    assert [(one["terms"], one["terms_kept"]) for one in results] == [(2, 1), (1, 1)]
    [line] = (row for row in rows("o.jsonl") if row["source"] == SOURCES[1])
    assert "depot" in line["translation"] and "depot" not in line["baseline"]["translation"]
    assert {one["source"] for one in results[0]["most_different"]} == set(SOURCES[1:3])
    assert edward("evaluate", "theirs.en", *options).json["results"][0]["terms_kept"] == 0.5
    inside = edward("evaluate", bundle_for(), "test", "--output", bundle_for() / "o.jsonl")
    assert "a part of the model" in inside.err
    Path("terms.csv").write_text("Bahnhof,depot\nBuch,tome\n")
    assert "name that --direction" in edward("evaluate", bundle_for(), *options).err


@pytest.mark.parametrize(
    ("translation", "output", "kept"),
    [
        ("ear", "Ears hurt.", 1),
        ("ear", "My heart hurts.", 0),
        ("(ear)", "The organ(ear).", 1),
        ("耳", "私の耳が痛い。", 1),
        ("MRI", "頭部MRIです。", 1),
    ],
)
def test_a_term_is_not_found_inside_another_word(translation, output, kept):
    assert terms_kept([output], ["Mein Ohr."], Glossary({"Ohr": translation})) == (kept, 1)


def test_a_glossary_that_never_applies_has_no_share(edward):
    Path("terms.csv").write_text("de,en\nOhr,ear\n")
    assert "0%" not in edward("evaluate", "theirs.en", "test", "--glossary", "terms.csv").out


def test_the_report_quotes_the_worst_and_the_most_different(edward):
    run = edward("evaluate", "theirs.en", "test", "--baseline", "test.en", "--json")
    Path("scores.json").write_text(run.out)
    edward("evaluate", "theirs.en", "test", "--output", "a.jsonl")
    edward("evaluate", "test.en", "test", "--output", "b.jsonl")
    for paths in (["scores.json"], ["a.jsonl", "b.jsonl"]):
        assert edward("report", *paths).status == 0
        _, worst, different = Path("report.html").read_text(encoding="utf-8").rsplit("<h2>", 2)
        assert worst.index("&lt;b&gt;Zzz") < worst.index("It rains.") < worst.index("The dog")
        assert different.index("Zzz") < different.index("It rains.") and "dog" not in different


def test_what_training_dropped_is_not_scored_as_held_out(toy_corpus, tmp_path):
    sides = ((toy_corpus / f"train.{side}").read_text().splitlines()[:100] for side in ("de", "en"))
    good = [f"{de}\t{en}" for de, en in zip(*sides, strict=True)]
    path = tmp_path / "mine.tsv"
    path.write_text("\n".join(["de\ten", *good]))
    run = train(path, preset="tiny", steps=1, out=tmp_path / "run")
    [before] = evaluate(run.checkpoint, path, directions="de-en", widths=[16])
    path.write_text("\n".join(["de\ten", *good, *(f"{n} eins\t{n + 1} one" for n in range(20))]))
    [after] = evaluate(run.checkpoint, path, directions="de-en", widths=[16])
    assert after.sentences == before.sentences
