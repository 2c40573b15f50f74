import json
import shutil
import signal
import subprocess
import sys
import time
from contextlib import nullcontext

import pytest
import torch

from edward.data.prepare.overlap import TRAINED_PAIRS_FILE, read_trained_pairs
from edward.evaluate import evaluate
from edward.progress import Progress
from edward.store.checkpoint import load_checkpoint
from edward.train import learner, loop, train
from edward.train.run_folder import read_state, read_state_tensors
from edward.train.strategies.eager import Strategy
from edward_runtime import EdwardError

NOISY = {
    "model.dropout": 0.1,
    "augment.case": 0.2,
    "augment.copy": 0.2,
    "train.batch_tokens": 128,
    "train.accumulate": 2,
    "train.checkpoint_every": 3,
    "train.validate_every": 8,
    "train.log_every": 1,
    "train.valid_sentences": 4,
}


@pytest.fixture
def run(toy_corpus, tmp_path):
    def run(name="run", corpus=toy_corpus, settings=(), **options):
        settings = NOISY | dict(settings)
        options = {"preset": "tiny", "device": "cpu"} | options
        return train(corpus, settings=settings, out=tmp_path / name, **options)

    return run


def logged(folder, event):
    records = map(json.loads, (folder / "log.jsonl").read_text().splitlines())
    return [record for record in records if record["event"] == event]


def assert_same_run(first, second):
    torch.testing.assert_close(*map(read_state_tensors, (first, second)), atol=0, rtol=0)
    assert load_checkpoint(first).sha256 == load_checkpoint(second).sha256
    losses = [[(r["step"], r["loss"]) for r in logged(f, "train")] for f in (first, second)]
    assert losses[0] == losses[1]


def test_one_model_learns_both_directions_at_every_width(tiny_checkpoint, toy_corpus):
    results = evaluate(tiny_checkpoint, toy_corpus, widths=[16, 24, 64])
    assert {result.direction for result in results} == {"de-en", "en-de"}
    assert min(result.bleu for result in results) > 85


@pytest.mark.parametrize("optimizer", ["adamw", "muon"])
def test_resumed_run_equals_an_unbroken_one(run, optimizer, monkeypatch):
    monkeypatch.setattr(loop, "bleu", lambda *_: 0)  # Or a stop could be the best validation.
    settings = {"train.optimizer": optimizer, "train.log_every": 4}
    unbroken = run("unbroken", settings=settings, steps=12).checkpoint
    run("broken", settings=settings, steps=5)
    run("broken", settings=settings, steps=10, resume=True)
    assert_same_run(unbroken, run("broken", settings=settings, steps=12, resume=True).checkpoint)


def test_parallel_lanes_give_the_same_run_as_one_thread(run):
    alone = run("alone", steps=4).checkpoint
    torch.set_num_threads(2)
    try:
        parallel = run("parallel", steps=4).checkpoint
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(1)
    assert_same_run(alone, parallel)


def test_running_ahead_as_on_an_accelerator_misses_no_log_save_or_validation(run, monkeypatch):
    settings = {"train.log_every": 4, "train.checkpoint_every": 100, "train.validate_every": 7}
    stepwise = run("stepwise", settings=settings, steps=10).checkpoint
    monkeypatch.setattr(Strategy, "run_ahead", 5)
    ahead = run("ahead", settings=settings, steps=10).checkpoint
    assert_same_run(stepwise, ahead)
    assert [record["step"] for record in logged(ahead, "valid")] == [7, 10]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_loses_nothing_and_a_kill_at_most_one_interval(run, toy_corpus, tmp_path, number):
    out = tmp_path / "stopped"
    command = [sys.executable, "-m", "edward", "train", toy_corpus, "--preset=tiny", "--out", out]
    command += ["--device=cpu", *(f"--set={key}={value}" for key, value in NOISY.items())]
    with subprocess.Popen([*command, "--steps=100000"], stderr=subprocess.PIPE, text=True) as child:
        while child.poll() is None and not (
            out.exists() and (out / "log.jsonl").read_text().count("\n") >= 4
        ):
            time.sleep(0.01)
        child.send_signal(number)
        errors = child.stderr.read()

    reached, saved = logged(out, "train")[-1]["step"], read_state(out).step
    if number == signal.SIGKILL:
        assert reached - 3 <= saved <= reached
    else:
        assert (child.returncode, saved) == (130, reached)
        assert "--resume" in errors and "Traceback" not in errors
    train(out=out, resume=True, steps=reached + 2, device="cpu")
    assert_same_run(out, run("unbroken", steps=reached + 2).checkpoint)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["stopped", "unbroken"]


def test_an_interrupted_time_limit_is_resumed_with_what_is_left_of_it(run):
    class Impatient(Progress):
        def status(self, message, done=None):
            if done is not None:
                signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt, match=r"Saved step 1\..*my run', minutes=(59|60)"):
        run("my run", minutes=60, progress=Impatient())


@pytest.mark.parametrize("under_nohup", [False, True])
def test_a_hang_up_loses_no_step_though_the_terminal_is_gone(under_nohup, run, tmp_path):
    class HungUp(Progress):
        def status(self, message, done=None):
            if message.startswith("step 2 "):
                signal.raise_signal(signal.SIGHUP)
                raise OSError(5, "Input/output error")

    before = signal.signal(signal.SIGHUP, signal.SIG_IGN if under_nohup else lambda *_: None)
    try:
        with nullcontext() if under_nohup else pytest.raises(KeyboardInterrupt):
            run(steps=4, progress=HungUp())
    finally:
        signal.signal(signal.SIGHUP, before)
    assert read_state(tmp_path / "run").step == (4 if under_nohup else 2)


def test_resume_refuses_a_changed_config_or_corpus_but_not_a_moved_one(run, toy_corpus, tmp_path):
    run(steps=2)
    with pytest.raises(EdwardError, match=r"train\.learning_rate was 0\.008 and is now 0\.1"):
        run(steps=3, resume=True, settings={"train.learning_rate": 0.1})
    with pytest.raises(EdwardError, match="was trained on de-en, en-de"):
        run(steps=3, resume=True, directions=["de-en"])
    moved = shutil.copytree(toy_corpus, tmp_path / "moved")
    assert run(corpus=moved, steps=3, resume=True).steps == 3
    (moved / "train.en").write_text((moved / "train.en").read_text().replace("one", "1", 1))
    with pytest.raises(EdwardError, match="corpus has changed"):
        run(corpus=moved, steps=4, resume=True)


def test_a_cooldown_can_be_planned_until_it_begins(run):
    cooldown = {"train.cooldown_start": 3, "train.cooldown_steps": 4}
    run("late", steps=3)
    late = run("late", settings=cooldown, resume=True)
    assert late.steps == 7
    assert_same_run(late.checkpoint, run("planned", settings=cooldown).checkpoint)
    with pytest.raises(EdwardError, match="cooldown_steps was 4"):
        run("late", settings=cooldown | {"train.cooldown_steps": 9}, resume=True)


def test_the_checkpoint_keeps_the_weights_with_the_best_validation_bleu(run, monkeypatch):
    def scripted(*means):
        scores = iter([mean for mean in means for _ in range(6)])  # 3 widths × 2 directions
        monkeypatch.setattr(loop, "bleu", lambda *_: next(scores))

    settings = {"train.validate_every": 2}
    scripted(10, 30, 20, 25, 29)
    best = load_checkpoint(run(settings=settings, steps=3).checkpoint).sha256
    result = run(settings=settings, steps=7, resume=True)
    assert (result.steps, result.best_step, result.valid[0].bleu) == (7, 3, 30)
    assert load_checkpoint(result.checkpoint).sha256 == best


def test_nan_loss_stops_the_run_and_keeps_the_last_good_state(run, tmp_path, monkeypatch):
    # Update 6 is the one that ruins the weights, just when a save is due.
    rate = learner.learning_rate
    monkeypatch.setattr(learner, "learning_rate", lambda s, c: 1e30 if s == 6 else rate(s, c))
    with pytest.raises(EdwardError, match=r"(?s)not finite.*of step 3.*learning_rate"):
        run(steps=20)
    monkeypatch.undo()
    assert_same_run(run(steps=7, resume=True).checkpoint, run("healthy", steps=7).checkpoint)


@pytest.mark.parametrize(
    "exhaust",
    [
        lambda *_: torch.empty(2**60, dtype=torch.uint8),
        lambda *_: (_ for _ in ()).throw(torch.OutOfMemoryError("CUDA out of memory.")),
    ],
)
def test_running_out_of_memory_names_the_setting_to_lower(run, tmp_path, monkeypatch, exhaust):
    monkeypatch.setattr(learner, "objective", exhaust)
    with pytest.raises(EdwardError, match=r"(?s)out of memory.*train\.batch_tokens"):
        run(steps=2)
    assert not list(tmp_path.iterdir())


def test_an_existing_checkpoint_needs_resume_or_overwrite(run):
    before = load_checkpoint(run(steps=1).checkpoint)
    with pytest.raises(EdwardError, match="`resume`, replace it with `overwrite`"):
        run(steps=1)
    assert load_checkpoint(run(steps=1, seed=2, overwrite=True).checkpoint).sha256 != before.sha256


def test_a_time_limit_lifts_the_presets_steps(run):
    ticks = iter(range(10**6))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(loop, "monotonic", lambda: next(ticks))
        assert 1 < run("timed", settings={"train.steps": 1}, minutes=0.5).steps < 30


def test_fine_tuning_starts_from_the_given_weights(toy_corpus, tiny_checkpoint, tmp_path):
    options = {"init": tiny_checkpoint, "steps": 2, "out": tmp_path / "tuned"}
    with pytest.raises(EdwardError, match=r"is fixed, but model\.size was 64"):
        train(toy_corpus, settings={"model.size": 32}, **options)
    result = train(toy_corpus, directions="en-de", **options)
    assert {score.direction for score in result.valid} == {"en-de"}
    assert min(score.bleu for score in result.valid) > 85
    sample = load_checkpoint(result.checkpoint).sample
    assert {pair.direction for pair in sample} == {"de-en", "en-de"}
    with pytest.raises(EdwardError, match="did not start from starter"):
        train(toy_corpus, init="starter", resume=True, out=result.checkpoint)


def test_fine_tuning_that_only_harms_keeps_the_given_weights(toy_corpus, tiny_checkpoint, tmp_path):
    harmful = {"train.learning_rate": 0.3, "train.warmup_steps": 1, "train.valid_sentences": 8}
    result = train(toy_corpus, init=tiny_checkpoint, settings=harmful, steps=2, out=tmp_path / "a")
    assert (result.steps, result.best_step) == (2, 0)
    assert load_checkpoint(result.checkpoint).sha256 == load_checkpoint(tiny_checkpoint).sha256


@pytest.mark.parametrize("has_record", [True, False])
def test_the_record_goes_on_through_init_and_resume(has_record, tiny_checkpoint, tmp_path):
    parent = shutil.copytree(tiny_checkpoint, tmp_path / "parent")
    old, new, held = (
        ("eins zwei", "one two"),
        ("eins eins", "one one"),
        ("drei drei", "three three"),
    )
    assert old in read_trained_pairs(parent).pairs
    if not has_record:
        (parent / TRAINED_PAIRS_FILE).unlink()
    gated = next(
        (p.target, p.source) for p in load_checkpoint(parent).sample if p.direction == "en-de"
    )
    for split, pairs in {"train": [new, gated], "valid": [old, held]}.items():
        (tmp_path / f"{split}.tsv").write_text("\n".join(map("\t".join, [("de", "en"), *pairs])))
    out = train(tmp_path, directions="de-en", init=parent, steps=1, out=tmp_path / "a").checkpoint
    record = read_trained_pairs(train(resume=True, steps=2, out=out).checkpoint)
    assert [pair in record.pairs for pair in (old, new, held, gated)] == [
        has_record,
        True,
        False,
        False,
    ]
    assert record.is_complete == has_record
    assert (old[0] in [pair.source for pair in load_checkpoint(out).sample]) != has_record


def test_weights_without_a_wanted_exit_do_not_compete(run):
    parent = run("parent", settings={"model.decoder_layers": 2}, steps=1).checkpoint
    for name, depths, validated in (("same", [], [0, 1]), ("shallow", [1], [1])):
        tuned = run(name, init=parent, preset=None, settings={"model.depths": depths}, steps=1)
        assert [record["step"] for record in logged(tuned.checkpoint, "valid")] == validated


def test_a_frozen_model_gets_no_exit_that_it_could_not_learn(run):
    parent = run(
        "parent", settings={"model.narrowing": "repair", "model.decoder_layers": 2}, steps=1
    )
    with pytest.raises(EdwardError, match="new exit"):
        run(init=parent.checkpoint, preset="repair", settings={"model.depths": [1]})
