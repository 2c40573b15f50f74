import os
import shutil

import pytest

from edward.store.atomic import locked, open_output, staged
from edward_runtime import EdwardError


def own_files(_):
    return {"ours"}


def write(out, text, then=lambda: None):
    with locked(out), staged(out, "thing", own_files) as folder:
        (folder / "ours").write_text(text)
        then()


def test_a_folder_is_replaced_whole_or_not_at_all(tmp_path):
    write(tmp_path / "out", "first")
    write(tmp_path / "out", "second")
    with pytest.raises(ZeroDivisionError):
        write(tmp_path / "out", "third", then=lambda: 1 / 0)
    assert (tmp_path / "out" / "ours").read_text() == "second"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_file_that_a_user_adds_meanwhile_is_not_destroyed(tmp_path):
    write(tmp_path / "out", "first")
    with pytest.raises(EdwardError, match=r"holds notes\.txt"):
        write(tmp_path / "out", "second", then=(tmp_path / "out" / "notes.txt").touch)
    assert (tmp_path / "out" / "notes.txt").exists()


def test_a_second_writer_is_turned_away(tmp_path):
    with locked(tmp_path / "out"), pytest.raises(EdwardError, match="another process"):
        write(tmp_path / "out", "second")


def test_a_kill_between_the_two_renames_loses_nothing(tmp_path):
    write(tmp_path / "out", "first")
    shutil.copytree(tmp_path / "out", tmp_path / ".out.edward-partial")
    (tmp_path / "out").rename(tmp_path / ".out.edward-old")
    with locked(tmp_path / "out"):
        pass
    assert (tmp_path / "out" / "ours").read_text() == "first"
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


def test_a_link_to_a_folder_stays_a_link(tmp_path):
    write(tmp_path / "real", "first")
    (tmp_path / "link").symlink_to(tmp_path / "real")
    write(tmp_path / "link", "second")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real/ours").read_text() == "second"


def test_output_to_a_pipe_goes_into_the_pipe(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    with open_output(tmp_path / "pipe") as file:
        file.write(b"through")
    assert os.read(reader, 20) == b"through"
    os.close(reader)


def test_two_writers_do_not_mix_one_file(tmp_path):
    with open_output(tmp_path / "out") as file:
        file.write(b"first")
        with pytest.raises(EdwardError, match="another process"), open_output(tmp_path / "out"):
            pass
    assert (tmp_path / "out").read_bytes() == b"first"
