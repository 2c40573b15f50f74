import io
import os
import re
import sys
from pathlib import Path
from queue import Queue
from unittest.mock import Mock

from edward.cli.console import Console
from edward.cli.tables import table


def test_work_goes_on_when_nobody_reads_its_notes(monkeypatch):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as stderr:
        monkeypatch.setattr(sys, "stderr", stderr)
        Console().note("unheard")
        assert os.path.samestat(os.fstat(writer), Path(os.devnull).stat())


def test_progress_shows_the_time_left(capsys):
    progress = Console(clock=iter([0, 100, 200]).__next__)
    progress.status("first", 0.25)
    progress.status("second", 0.5)
    assert capsys.readouterr().err.splitlines()[-1] == " 50%  3:20 left  second"


def test_a_log_gets_a_stage_that_came_too_soon_and_then_lasted(monkeypatch):
    shown = Queue()
    monkeypatch.setattr(sys, "stderr", Mock(write=shown.put, isatty=lambda: False))
    log = Console(clock=iter([0, 1, 14.99, 15]).__next__)
    log.status("tracing"), log.status("converting")
    assert shown.get(timeout=60) == "converting\n"


def test_a_terminal_gets_one_line_with_a_bar_which_a_note_clears(monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("COLUMNS", "60")
    monkeypatch.setattr(sys, "stderr", terminal := io.StringIO())
    terminal.isatty = lambda: True
    progress = Console(clock=iter([0, 1]).__next__)
    progress.status("[bold]long " * 20, 0.5)
    progress.note("done")
    shown = terminal.getvalue()
    line = re.sub(r"\x1b\[[\d;?]*\w", "", shown).split("\r")[1].rstrip()
    assert re.fullmatch(r"\S{16}  50%  \[bold]long .*…", line) and len(line) == 60
    assert shown.endswith("\x1b[2Kdone\n")


def test_users_text_stays_text_in_a_table():
    assert table(["name"], [["\x1b[2J[bold]\n007"]]).splitlines()[-1] == r"\x1b[2J[bold]\n007"
    assert table(["a"], [[":smile:|"]], markdown=True).splitlines()[-1] == r"| :smile:\| |"


def test_a_table_is_never_wrapped_or_cut(monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    long = " ".join(["word"] * 500)
    assert table(["a", "b"], [[long, 1]]).splitlines()[-1] == f"{long}  1"
