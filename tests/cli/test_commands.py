import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest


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


@pytest.mark.parametrize(
    ("command", "unwanted"),
    [
        ("--help", "numpy"),
        ("export -h", "pydantic"),
        ("train --help", "rich"),
        ("translate {} --direction de-en", "torch"),
    ],
)
def test_quick_commands_import_nothing_heavy(bundle_for, command, unwanted):
    arguments = [word.format(bundle_for()) for word in command.split()]
    python = [sys.executable, "-X", "importtime", "-m", "edward"]
    done = subprocess.run([*python, *arguments], input="Hallo", text=True, capture_output=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert done.returncode == 0 and "typer" in imported and unwanted not in imported


def test_output_to_a_redirected_stdout_keeps_what_the_file_had(bundle_for, tmp_path):
    command = [sys.executable, "-m", "edward", "translate", bundle_for(), "--direction=de-en"]
    (tmp_path / "all").write_text("before\n")
    with (tmp_path / "all").open("a") as stdout:
        subprocess.run([*command, "--output=/dev/stdout"], input=b"42", stdout=stdout, check=True)
    assert (tmp_path / "all").read_text() == "before\n42\n"


@pytest.mark.parametrize(
    ("redirection", "status", "message"),
    [
        ("<&-", 2, "stdin is closed"),
        (">&-", 2, "stdout is closed"),
        ("--json >&-", 2, "stdout is closed"),
        ("--input in --output out <&- >&- 2>&-", 0, ""),
        ("<in >/dev/full", 2, "No space left"),
        ("--json <in >/dev/full", 2, "No space left"),
        ("--output in <in", 2, "both read and written"),
        ("--input in >>in", 2, "both read and written"),
    ],
)
def test_any_redirection_ends_in_a_message(bundle_for, tmp_path, redirection, status, message):
    (tmp_path / "in").write_text("42\n")
    script = f'"$0" -m edward translate "$1" --direction de-en {redirection}'
    shell = ["sh", "-c", script, sys.executable, bundle_for()]
    done = subprocess.run(shell, cwd=tmp_path, input="", text=True, capture_output=True)
    assert done.returncode == status and message in done.stderr
    assert "Traceback" not in done.stderr and "Exception" not in done.stderr
    assert {file.read_text() for file in tmp_path.iterdir()} == {"42\n"}


@pytest.mark.parametrize("flag", ["--input", "--glossary"])
@pytest.mark.parametrize("output", ["terms.csv", "./terms.csv", "link"])
def test_translate_never_overwrites_what_it_reads(edward, flag, output):
    Path("terms.csv").write_text("Konto,account\n")
    Path("link").symlink_to("terms.csv")
    run = edward("translate", "starter", flag, "terms.csv", "--output", output)
    assert run.status == 2 and "terms.csv would be both read and written" in run.err
    assert Path("terms.csv").read_text() == "Konto,account\n"


@pytest.mark.parametrize(
    ("model", "output"),
    [
        (["packs/one"], "packs/one/manifest.json"),
        (["packs/one"], "link/new/en.txt"),
        (["packs"], "packs/one/vocabulary.model"),
        (["packs"], "packs/two.zip"),
        (["packs/two.zip"], "packs/two.zip"),
        ([], "runs/last/config.json"),
    ],
)
def test_translate_never_writes_into_its_model(edward, model, output):
    stored = Path(__file__).parents[1] / "formats/1"
    shutil.copytree(stored / "bundle", "packs/one")
    shutil.copytree(stored / "checkpoint", "runs/last")
    shutil.make_archive("packs/two", "zip", "packs/one")
    Path("link").symlink_to("packs/one")
    run = edward("translate", *model, "--output", output, stdin="42\n")
    assert run.status == 2 and f"{output} would be a part of the model" in run.err


@pytest.mark.parametrize(
    ("prefix", "number", "status"),
    [([], signal.SIGTERM, 130), ([], signal.SIGHUP, 130), (["nohup"], signal.SIGHUP, 0)],
)
def test_a_signal_ends_a_run_as_ctrl_c_does(bundle_for, prefix, number, status):
    command = [*prefix, sys.executable, "-m", "edward", "translate", bundle_for()]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([*command, "--direction=de-en"], bufsize=0, **pipes) as child:
        child.stdin.write(b"1\n")
        assert child.stdout.readline() == b"1\n"
        child.send_signal(number)
        _, notes = child.communicate()
    assert (child.returncode, b"Interrupted" in notes) == (status, bool(status))


def test_the_shell_completes_commands_flags_and_values(edward, monkeypatch):
    monkeypatch.setenv("_EDWARD_COMPLETE", "complete_bash")
    for typed, word in {"ex": "export", "export --pre": "--precision"}.items():
        monkeypatch.setenv("COMP_WORDS", f"edward {typed}")
        monkeypatch.setenv("COMP_CWORD", str(len(typed.split())))
        assert edward().out.split() == [word]
    monkeypatch.setenv("COMP_WORDS", "edward export --routing s")
    monkeypatch.setenv("COMP_CWORD", "3")
    assert edward().out.split() == ["sparse"]
