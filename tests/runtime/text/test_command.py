"""`edward translate` on real files and pipes, and the benchmark of text handling."""

import runpy
import subprocess
import sys
from itertools import count, islice
from pathlib import Path

import pytest

from edward.cli.console import Console
from edward.cli.main import main
from edward.translate import translate


@pytest.fixture
def command(bundle_for):
    return ["translate", str(bundle_for()), "--direction", "de-en"]


@pytest.mark.parametrize(("encoding", "ending"), [("utf-16", "\r\n"), ("utf-8", "\r")])
def test_a_windows_or_mac_file_translates_like_any_other(edward, command, encoding, ending):
    text = "Schöne Grüße!\n\nEs kostet 5 €.\n"
    usual = edward(*command, stdin=text).out
    assert usual.count("\n") == 3
    assert edward(*command, stdin=text.replace("\n", ending).encode(encoding)).out == usual


def test_a_late_fault_in_the_input_leaves_the_old_output(edward, command):
    Path("out.txt").write_text("before")
    run = edward(*command, "--output", "out.txt", stdin="€\n".encode() * 30_000 + b"\xfc\n")
    assert (run.status, Path("out.txt").read_text()) == (2, "before")
    assert "line 30,001" in run.err


def test_a_direction_may_name_its_languages(edward, command):
    named = edward(*command[:-1], "German-English", stdin="Guten Morgen.")
    assert (named.status, named.out) == (0, edward(*command, stdin="Guten Morgen.").out)


def test_raw_turns_text_handling_off(edward, command):
    line = "  👩🏽‍🚀  \n"
    assert edward(*command, stdin=line).out == line
    assert edward(*command, "--raw", stdin=line).out != line


def test_progress_shows_the_share_of_the_file(edward, command, monkeypatch):
    shares = []
    monkeypatch.setattr(Console, "status", lambda _, message, done=None: shares.append(done))
    Path("in.txt").write_text("-------\n" * 30_000)
    assert edward(*command, "--input", "in.txt", "--output", "out.txt").status == 0
    assert shares == sorted(shares)
    assert shares[0] < 0.5 < shares[-1] == 1


def test_an_endless_input_is_translated_as_it_comes(bundle_for):
    translations = translate(bundle_for(), map(str, count()), direction="de-en")
    assert list(islice(translations, 3)) == ["0", "1", "2"]


def test_a_pipe_is_answered_line_by_line_and_may_be_closed(command):
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-m", "edward", *command], bufsize=0, **pipes) as child:
        for line in (b"1\n", b"2\n"):
            child.stdin.write(line)
            assert child.stdout.readline() == line
        child.stdout.close()
        child.stdin.write(b"3\n")
        assert (child.stderr.read(), child.wait()) == (b"", 0)


@pytest.mark.parametrize(
    "table",
    [
        "de,en\nWarenkorb,basket\nKonto,account\n",
        "Warenkorb,basket\n",
        "\ufeffShop terms\r\n\r\nEnglish;Deutsch;Notes\r\nbasket;Warenkorb;not cart\r\n",
    ],
)
def test_a_glossary_file_fixes_a_term(edward, command, table):
    Path("terms.csv").write_bytes(table.encode())
    run = edward(*command, "--glossary", "terms.csv", stdin="Der Warenkorb ist leer.\nWarenkorb")
    assert run.out.count("basket") == 2


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ("de,en\nKonto,account\nKonto,bill\n", "both as 'account' and as 'bill'"),
        ("fr,es\npanier,cesta\n", "no terms for de-en"),
        ("Konto,account,compte\nKorb,basket,panier\n", "with the header de,en"),
        (None, "is not a file"),
    ],
)
def test_a_bad_glossary_is_refused(edward, command, table, message):
    if table:
        Path("terms.csv").write_text(table)
    run = edward(*command, "--glossary", "terms.csv", stdin="Konto")
    assert (run.status, run.out) == (2, "")
    assert "terms.csv" in run.err
    assert message in run.err


def test_a_missing_line_is_named(bundle_for):
    with pytest.raises(TypeError, match="text 2 is of type NoneType"):
        list(translate(bundle_for(), ["Ja", None], direction="de-en"))


def test_the_benchmark_scores_each_kind_of_input(bundle_for, tmp_path, capsys):
    for language, sentence in {"de": "Ich bin hier.", "en": "I am here."}.items():
        (tmp_path / f"test.{language}").write_text(f"{sentence}\n" * 5)
    script = runpy.run_path(str(Path(__file__).parents[3] / "bench/scripts/text_handling.py"))
    assert main([str(bundle_for()), str(tmp_path)], "script", [script["TextHandling"]]) == 0
    rows = [row.split("|") for row in capsys.readouterr().out.splitlines()[2:]]
    assert len(rows) == 4
    assert [float(row[5]) for row in rows if "five" in row[2]] == [0, 0]
