"""On this machine, `bench` and `validate` run the C++ runner where there is one."""

import subprocess

import pytest

from edward_bench import bench
from edward_bench.devices import host_runner
from edward_runtime import EdwardError, __version__


@pytest.fixture
def checkout(built, monkeypatch):
    monkeypatch.setattr(host_runner, "BUILDS", built("native").parent)


def script(file, body, version=__version__):
    told = f'[ "$1" = --version ] && echo edward-run {version} && exit'
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(f"#!/bin/sh\n{told}\n{body}\n")
    file.chmod(0o755)
    return file


@pytest.mark.xdist_group("executorch")
def test_an_executorch_bundle_is_timed_without_torch(edward, checkout, bundle_for, tmp_path):
    (tmp_path / "de").write_text("Wo ist der Bahnhof?\n")
    run = edward("bench", bundle_for(target="executorch"), "--input", "de", "--seconds=0", "--json")
    [row] = run.json["results"]
    assert (row["runtime"], row["engine"].split()[0]) == ("c++", "executorch")
    assert row["peak_rss_bytes"] < 100e6 and row["tokens_per_cpu_second"] > 0


def test_both_runtimes_score_alike_and_say_which_ran(edward, checkout, bundle_for):
    command = ("bench", bundle_for(target="native"), "--seconds", 0, "--beam", 2, "--save")
    assert "Timed with edward-run" in edward(*command, "a.json").out
    assert "Timed with the Python runtime" in edward(*command, "b.json", "--runner", "python").out
    scores = subprocess.check_output(["grep", "-h", "chrf", "a.json", "b.json"]).splitlines()
    assert scores[0] == scores[1] and b"null" not in scores[0]


def test_the_gate_judges_the_runners_own_translations(
    edward, checkout, bundle_for, toy_corpus, tmp_path
):
    gate = ("validate", bundle_for(target="native"), "--corpus", toy_corpus, "--json")
    python, shipped = edward(*gate).json, edward(*gate, "--device", "host").json
    assert shipped["executed_with"].startswith("edward-run on host")
    assert shipped["chrf"] == python["chrf"] and shipped["worst"] == python["worst"]
    broken = edward(*gate, "--runner", script(tmp_path / "broken", "sed 's/.*/x/'"))
    assert broken.status == 3 and broken.json["identical_fraction"] == 0


def test_a_stale_runner_is_rebuilt_or_refused(bundle_for, tmp_path, monkeypatch):
    monkeypatch.setattr(host_runner, "BUILDS", tmp_path / "build")
    source = script(tmp_path / "source", "echo error: old >&2; exit 2")
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(small NONE)\n"
        f"add_custom_target(edward-run cp {source} edward-run)\n"
    )
    subprocess.run(["cmake", "-S", tmp_path, "-B", tmp_path / "build/native"], check=True)
    script(tmp_path / "build/native/edward-run", "echo error: old >&2; exit 2")
    script(source, "echo error: new >&2; exit 2")
    with pytest.raises(EdwardError, match="failed: new"):
        bench(bundle_for())
    source.unlink()
    with pytest.raises(EdwardError, match="may be stale"):
        bench(bundle_for())


def test_a_runner_that_cannot_serve_is_refused(edward, bundle_for, tmp_path):
    (tmp_path / "arm").write_bytes(b"\x7fELF")
    (tmp_path / "riscv").write_bytes(b"\x7fELF".ljust(18, b"\0") + bytes([243, 0]))
    for arguments, words in {
        ("bench", "--runner", script(tmp_path / "old", ":", "0.0.1")): "not the runner of",
        ("bench", "--runner", tmp_path / "arm"): "cannot start on this machine",
        ("bench", "--runner", tmp_path / "riscv"): "built for riscv64",
        ("bench", "--runner", tmp_path / "old", "--against", "pytorch"): "Leave out --runner",
        ("bench", "--runner", "python", "--device", "pixel8"): "has no Python",
        ("validate", "--runner", tmp_path): "holds neither",
    }.items():
        run = edward(*arguments, bundle_for())
        assert run.status == 2 and words in " ".join(run.err.split())
