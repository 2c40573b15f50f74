"""Training on XLA's CPU backend, split over two virtual cores.

PyTorch/XLA needs an older torch than the rest of the tests, so `make test-xla` runs this file in an
environment of its own, and its name keeps it out of a plain `pytest`.
"""

import os
from dataclasses import dataclass
from pathlib import Path

# Before the import: no search for a TPU, or for a cloud's metadata server.
os.environ.update(PJRT_DEVICE="CPU", CPU_NUM_DEVICES="2", TPU_SKIP_MDS_QUERY="1")

import pytest
import torch
import torch_xla
from torch_xla.debug import metrics

from edward.train import learner, train
from edward.train.run_folder import read_state_tensors
from edward.train.strategies.xla import Xla
from edward_export import Gate, export

STEPS = 120
SETTINGS = {
    "model.widths": [16, 32],
    "model.jitter": 0,
    "train.accumulate": 2,
    "train.schedule": "inverse_sqrt",
    "train.log_every": 4,
    "train.valid_sentences": 8,
}


def count(metric):
    return (metrics.metric_data(metric) or [0])[0]


@dataclass
class Watched:
    checkpoint: Path
    compilations: list
    """In each update."""
    transfers: list
    """To the host, in each update."""
    shardings: set


def watched(corpus, out, steps, settings, **options):
    seen, update, place = Watched(out, [], [], set()), learner.Learner.update, Xla.place

    def counted(*arguments):
        compiled, transferred = count("CompileTime"), count("TransferFromDeviceTime")
        pending = update(*arguments)
        seen.compilations.append(count("CompileTime") - compiled)
        seen.transfers.append(count("TransferFromDeviceTime") - transferred)
        return pending

    def placed(*arguments):
        batch = place(*arguments)
        seen.shardings.add(torch_xla._XLAC._get_xla_sharding_spec(batch.source_bs))
        return batch

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(learner.Learner, "update", counted)
        patch.setattr(Xla, "place", placed)
        train(
            corpus, preset="tiny", settings=settings, steps=steps, device="xla", out=out, **options
        )
    return seen


@pytest.fixture(scope="module")
def run(toy_corpus, tmp_path_factory):
    return watched(toy_corpus, tmp_path_factory.mktemp("xla") / "run", STEPS, SETTINGS)


def test_the_loss_follows_eager_pytorch_s(run, toy_corpus, tmp_path, logged):
    train(toy_corpus, preset="tiny", settings=SETTINGS, steps=STEPS, device="cpu", out=tmp_path)
    eager, compiled = logged(tmp_path, "loss"), logged(run.checkpoint, "loss")
    assert compiled[:3] == pytest.approx(eager[:3], rel=1e-4)
    # Later, rounding may send a token to another expert, and the runs drift apart.
    assert compiled == pytest.approx(eager, rel=0.02)


def test_compilations_stop_after_warm_up(run):
    assert sum(run.compilations) > 0
    assert sum(run.compilations[STEPS // 2 :]) == 0, run.compilations


def test_the_host_never_waits_within_an_update(run):
    assert run.transfers == [0] * STEPS
    assert count("TransferFromDeviceTime") > 0
    fallbacks = [name for name in metrics.counter_names() if name.startswith("aten::")]
    assert not fallbacks


def test_rows_are_split_over_all_cores(run):
    assert run.shardings == {"{devices=[2,1]0,1}"}


def test_the_checkpoint_exports_like_any_other(run, tmp_path):
    [bundle] = export(
        run.checkpoint, precisions=["fp32"], gate=Gate(min_chrf=0), out=tmp_path / "bundle"
    )
    assert bundle.validation.passed


def test_a_noisy_bf16_run_moves_between_xla_and_the_cpu(toy_corpus, tmp_path, logged):
    settings = SETTINGS | {"model.widths": [32], "model.dropout": 0.1, "model.jitter": 0.01}
    settings |= {"train.precision": "bf16", "train.optimizer": "adamw", "train.log_every": 2}
    train(toy_corpus, preset="tiny", settings=settings, steps=2, device="cpu", out=tmp_path)
    resumed = watched(toy_corpus, tmp_path, 30, settings, resume=True)
    assert sum(resumed.compilations[14:]) == sum(resumed.transfers) == 0, resumed
    train(steps=32, resume=True, device="cpu", out=tmp_path)

    losses = logged(tmp_path, "loss")
    assert losses[-1] < 0.6 * losses[0]
    steps = read_state_tensors(tmp_path)["optimizer/embedding.tokens/step"]
    assert torch.equal(steps, torch.tensor(32.0))
