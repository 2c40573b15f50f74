import os
import subprocess
import sys
from pathlib import Path

import pytest

from edward.cli import console
from edward.cli.console import Console, table


def test_the_whole_job_with_default_places_and_the_contracted_json(edward, toy_corpus):
    trained = edward("train", toy_corpus, "--preset", "tiny", "--out", "runs/toy", "--json").json
    assert trained.keys() >= {"checkpoint", "steps", "tokens_per_second", "active_experts"}
    assert trained["valid"][0].keys() == {"direction", "width", "bleu"}

    run = edward("export", "--width", "16,40", "--width", "64", "--json")
    assert run.status == 0 and "Using runs/toy" in run.err
    bundles = run.json["bundles"]
    assert [b["path"] for b in bundles] == [f"bundles/toy-{w}-onnx-int8" for w in (16, 40, 64)]
    assert bundles[0].keys() >= {"target", "width", "precision", "bytes", "validation"}
    bundle = bundles[1]["path"]

    verdict = edward("validate", bundle, "--json").json
    assert verdict == bundles[1]["validation"]
    assert verdict.keys() >= {"passed", "executed_with", "sentences", "identical_fraction"}
    assert verdict.keys() >= {"top1_agreement", "chrf_delta", "bleu_delta"}
    assert edward("validate", bundle, "--max-kl", "0").status == 3

    for model, kind, widths in ((bundle, "bundle", [40]), ("runs/toy", "checkpoint", [16, 32, 64])):
        found = edward("inspect", model, "--json").json
        assert (found["kind"], found["format_version"]) == (kind, 1)
        assert found["directions"] == ["de-en", "en-de"]
        assert [variant["width"] for variant in found["variants"]] == widths
        assert found["variants"][0].keys() >= {"total_parameters", "active_parameters"}

        scores = edward("evaluate", model, toy_corpus, "--limit", 5, "--beam", 2, "--json").json
        assert len(scores["results"]) == 2 * len(widths)
        assert scores["results"][0].keys() >= {"corpus", "direction", "width", "active_experts"}
        assert scores["results"][0].keys() >= {"bleu", "chrf", "ter", "signature"}

        run = edward("translate", model, "--direction", "de-en", stdin="eins zwei\n\ndrei vier")
        assert [bool(line) for line in run.out.split("\n")] == [True, False, True, False]


def test_translate_can_overwrite_its_own_input(edward, bundle_for):
    Path("text").write_text("Guten Morgen!\nDanke.\n")
    command = ["translate", bundle_for(), "--direction", "de-en", "--input", "text"]
    expected = edward(*command, "--json").json["translations"]
    assert edward(*command, "--output", "text").status == 0
    assert Path("text").read_text().splitlines() == expected


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [("--help", "numpy"), ("translate {} --direction de-en", "torch")],
)
def test_quick_commands_import_nothing_heavy(bundle_for, command, unwanted):
    arguments = [word.format(bundle_for()) for word in command.split()]
    python = [sys.executable, "-X", "importtime", "-m", "edward"]
    done = subprocess.run([*python, *arguments], input="Hallo", text=True, capture_output=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "argparse" in imported and unwanted not in imported


def test_output_to_a_redirected_stdout_keeps_what_the_file_had(bundle_for, tmp_path):
    command = [sys.executable, "-m", "edward", "translate", bundle_for(), "--direction=de-en"]
    (tmp_path / "all").write_text("before\n")
    with (tmp_path / "all").open("a") as stdout:
        subprocess.run([*command, "--output=/dev/stdout"], input=b"42", stdout=stdout, check=True)
    assert (tmp_path / "all").read_text() == "before\n42\n"


def test_work_goes_on_when_nobody_reads_its_notes(monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as stderr:
        monkeypatch.setattr(sys, "stderr", stderr)
        Console().note("unheard")
        assert os.path.samestat(os.fstat(writer), Path(os.devnull).stat())


def test_progress_shows_the_time_left(monkeypatch, capsys):
    clock = iter([0, 100, 200])
    monkeypatch.setattr(console, "monotonic", lambda: next(clock))
    progress = Console()
    progress.status("first", 0.25)
    progress.status("second", 0.5)
    assert capsys.readouterr().err.splitlines()[-1] == " 50%  3:20 left  second"


def test_users_text_stays_text_in_a_table():
    assert table(["name"], [["\x1b[2J[bold]\n007"]]).splitlines()[-1] == r"\x1b[2J[bold]\n007"
