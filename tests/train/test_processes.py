"""Real torchrun and DistributedDataParallel, over gloo on the loopback interface."""

import json
import shutil
import signal
import time

import pytest
import torch
from safetensors.torch import load_file, save_file

from edward.store.atomic import locked
from edward.train import train
from edward.train.run_folder import read_state, read_state_tensors
from edward.train.strategies.processes import Processes

SMALL = {"train.batch_tokens": 32, "train.log_every": 1, "train.valid_sentences": 4}


def test_two_processes_equal_one_that_accumulates_even_with_an_idle_expert(
    toy_corpus, tiny_checkpoint, tmp_path, torchrun, logged
):
    start = shutil.copytree(tiny_checkpoint, tmp_path / "start")
    weights = load_file(start / "model.safetensors")
    weights["encoder.0.experts.router.score.bias"][3] = -100
    save_file(
        {name: weight.clone() for name, weight in weights.items()}, start / "model.safetensors"
    )

    one, two, settings = tmp_path / "one", tmp_path / "two", SMALL | {"train.accumulate": 4}
    arguments = [toy_corpus, "--init", start, "--steps=4", "--device=cpu", "--json", "--out", two]
    arguments += ["--rehearse", toy_corpus]
    child = torchrun(2, *arguments, settings=settings | {"train.accumulate": 3})
    options = {"init": start, "rehearse": [toy_corpus], "settings": settings}
    alone = train(toy_corpus, **options, steps=4, device="cpu", out=one)
    out, err = child.communicate()

    assert child.returncode == 0, err
    assert {use["shares"][3] for use in logged(two, "expert_use")[0][::2]} == {0}
    torch.testing.assert_close(*map(read_state_tensors, (one, two)), rtol=1e-3, atol=1e-5)
    assert logged(two, "loss") == pytest.approx(logged(one, "loss"), rel=1e-5)
    assert min(logged(two, "rehearsal")) > 0
    assert logged(two, "tokens") == logged(one, "tokens")
    assert [score["bleu"] for score in json.loads(out)["valid"]] == [s.bleu for s in alone.valid]
    assert err.count("Training de-en, en-de on cpu (2 processes, gloo)") == 1
    assert err.count("an update takes 4 micro-batches") == 1
    assert "warn" not in err.lower()


def test_ctrl_c_saves_and_any_number_of_processes_goes_on(toy_corpus, tmp_path, torchrun, logged):
    def alone(out, **options):
        settings = SMALL | {"train.accumulate": 2, "model.dropout": 0.1, "augment.case": 0.3}
        train(toy_corpus, preset="tiny", settings=settings, device="cpu", out=out, **options)

    mixed, unbroken = tmp_path / "mixed", tmp_path / "unbroken"
    alone(mixed, steps=2)
    child = torchrun(2, "--resume", "--steps=100000", "--device=cpu", "--out", mixed)
    while child.poll() is None and (mixed / "log.jsonl").read_text().count("\n") < 6:
        time.sleep(0.01)
    child.send_signal(signal.SIGINT)
    err, saved = child.communicate()[1], read_state(mixed).step
    assert saved == len(logged(mixed, "loss")) > 2
    assert err.count("Go on with: torchrun --nproc-per-node 2 -m edward train --resume") == 1

    alone(mixed, steps=saved + 2, resume=True)
    alone(unbroken, steps=saved + 2)
    # A sum of two does not depend on their order, so even the last bit agrees.
    torch.testing.assert_close(*map(read_state_tensors, (mixed, unbroken)), rtol=0, atol=0)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["mixed", "unbroken"]


def test_an_error_in_one_process_ends_all_and_is_told_once(toy_corpus, tmp_path, torchrun):
    with locked(tmp_path / "busy"):
        child = torchrun(2, toy_corpus, "--device=cpu", "--json", "--out", tmp_path / "busy")
        out, err = child.communicate()
    assert child.returncode != 0
    assert "another process is writing" in json.loads(out)["error"]
    assert err.count("error: ") == 1
    assert "edward/train/" not in err  # torchrun adds a traceback, but only of its own.


def test_a_run_on_several_machines_is_resumed_with_each_one_s_processes(monkeypatch):
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "8")
    assert "--nproc-per-node 8 --nnodes" in Processes(count=16, launched=True).launcher
