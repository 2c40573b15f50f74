"""Every way to compute an update gives the same gradients, for every kind of model."""

import sys

import pytest
import torch
import torch.distributed as dist

from edward.data.prepare.batches import Batch
from edward.data.prepare.buckets import bucketed
from edward.model.transformer import Transformer
from edward.train import train
from edward.train.learner import Learner
from edward.train.muon import Muon
from edward.train.settings.layers import build_config, preset_settings
from edward.train.strategies import training_device
from edward.train.strategies.distributed import Distributed, skips_weights
from edward.train.strategies.eager import MicroBatch, Strategy
from edward.train.strategies.processes import Processes
from edward_runtime import EdwardError

MODELS = {
    "edward": {},
    "dense": {"model.experts": 0},
    "switch": {"model.router": "top_k", "model.top_k": 1, "model.shared": "none"},
    "top-2": {"model.router": "top_k"},
    "exits": {"model.decoder_layers": 2, "model.depths": [1]},
    "repairs": {"model.narrowing": "repair", "train.only_repairs": True},
}


class Padded(Strategy):
    """What XLA and CUDA graphs compute, without either."""

    static = True

    def place(self, batch):
        return bucketed(batch, 40, row_multiple=4)


@pytest.fixture(scope="module")
def process_group():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLOO_SOCKET_IFNAME", "lo")
        dist.init_process_group("gloo", store=dist.HashStore(), rank=0, world_size=1)
        yield
        dist.destroy_process_group()


def gradients(config, strategy):
    torch.manual_seed(0)
    learner, parts = Learner(Transformer(config.model, 2), config.train, strategy=strategy), []
    for length in (5, 7):
        source, target, label = torch.randint(500, (3, 3, length))
        real = torch.arange(length) < torch.tensor([[length], [2], [4]])
        batch = Batch(source, real, target, label, real, torch.tensor([0, 1, 0]), length + 6)
        parts.append(MicroBatch(batch, batch.tokens / 24, seed=length))
    for widths in ([64, 32], [64, 16]):  # DDP complains of a missing gradient only the next time.
        figures = learner.strategy.accumulate(parts, widths)
    weights = learner.model.named_parameters()
    return figures, {name: weight.grad for name, weight in weights if weight.requires_grad}


@pytest.mark.parametrize("strategy", [Distributed, Padded])
@pytest.mark.parametrize("model", MODELS)
def test_a_strategy_gives_plain_pytorch_s_gradients(process_group, model, strategy):
    config = build_config(preset_settings("tiny") | {"model.jitter": 0} | MODELS[model])
    expected = gradients(config, Strategy)
    torch.testing.assert_close(gradients(config, strategy), expected)
    assert skips_weights(config.model) == any(one is None for one in expected[1].values())


def test_muon_takes_the_same_step_with_matrices_stacked():
    def stepped(stacked):
        torch.manual_seed(0)
        weights = [torch.randn(2, 12, 8, requires_grad=True) for _ in range(3)]
        for scale, weight in enumerate(weights, start=1):
            weight.grad = scale * torch.randn_like(weight)
        Muon(weights, 0.1, 0.1, stacked).step()
        return weights

    torch.testing.assert_close(stepped(True), stepped(False))


def test_xla_without_its_package_names_the_extra(toy_corpus, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch_xla", None)
    with pytest.raises(EdwardError, match=r"(?s)needs PyTorch/XLA.*\[xla\]"):
        train(toy_corpus, device="xla", out=tmp_path / "run")


def test_torchrun_is_refused_where_it_cannot_help(monkeypatch):
    third = Processes(rank=2, count=3, launched=True)
    with pytest.raises(EdwardError, match="without torchrun"):
        training_device("xla", third)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    with pytest.raises(EdwardError, match="--nproc-per-node 2"):
        training_device("auto", third)
