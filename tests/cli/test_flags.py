import re
import subprocess
from pathlib import Path

import pytest

from edward.cli.flags import FlagNames
from edward.cli.main import parser


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Pass `overwrite`, or `overwrite=True`.", "Pass --overwrite, or --overwrite."),
        ("`widths=256` or `widths=[64, 128]`", "--width 256 or --width 64,128"),
        ("`validate=False`", "--no-validate"),
        ("`out='my run'` or `out=DIR`", "--out 'my run' or --out DIR"),
        ("`columns=['de=Quelle', 'en=3']`", "--columns de=Quelle,en=3"),
        ("`settings={'model.depths': [2]}`", "--set 'model.depths=[2]'"),
        ("`settings=train.steps=N`", "--set train.steps=N"),
        ("`train('a b', resume=True, out='x')`", "edward train 'a b' --resume --out x"),
        ("`cancel`, `open(x)`, `train(`, `a b`", "`cancel`, `open(x)`, `train(`, `a b`"),
    ],
)
def test_keywords_are_shown_as_flags(message, shown):
    assert FlagNames(parser().commands).reword(message) == shown


def test_no_message_below_the_command_line_names_a_flag():
    flags = {param.opts[0] for command in parser().commands.values() for param in command.params}
    below = ["edward", "export", "bench/edward_bench", "runtimes/python", "runtimes/cpp/src"]
    search = ["git", "grep", "-In", "-e", '".* --[a-z]', *below, ":!edward/cli", ":!*.md"]
    lines = subprocess.check_output(search, cwd=Path(__file__).parents[2], text=True).splitlines()
    lines = [line for line in lines if "`edward export " not in line]  # A whole command, for apps.
    assert [line for line in lines if flags & set(re.findall(r" (--[a-z-]+)", line))] == []


def test_a_list_takes_commas_or_repeats_and_a_name_may_have_a_comma(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "c,d.de").touch()
    words = "import x --out y --calibrate-on a,b --calibrate-on c,d --direction de-en,en-de"
    command = parser().main(words.split(), standalone_mode=False)
    assert (command.calibrate_on, command.directions) == (["a", "b", "c,d"], ["de-en", "en-de"])
