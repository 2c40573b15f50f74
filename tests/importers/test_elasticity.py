"""Calibration, and training an imported model."""

import json

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from edward.data.prepare.batches import pair_batches
from edward.importers.calibration import fit_repair, rank_units
from edward.model.experts import Pass
from edward.model.transformer import Transformer
from edward.model.weights import upcycled_weights
from edward.store.checkpoint import load_checkpoint
from edward.store.locations import SAMPLE_CORPUS
from edward.train import train
from edward_export import Gate, export
from edward_runtime import EdwardError

QUICK = {"train.valid_sentences": 2, "train.batch_tokens": 300}


@torch.no_grad()
def log_probabilities(checkpoint, width, model=None):
    model = model or checkpoint.model
    [batch] = pair_batches(checkpoint.sample[:30], checkpoint.vocabulary, checkpoint.directions, 64)
    run = Pass(width, batch.direction_b)
    state_btd = model(batch.source_bs, batch.real_bs, batch.target_bt, batch.real_bt, run)
    return model.embedding.logits(state_btd[batch.real_bt]).log_softmax(-1)


def divergence(checkpoint, width, model=None):
    full_tv, cut_tv = log_probabilities(checkpoint, 64), log_probabilities(checkpoint, width, model)
    return (full_tv.exp() * (full_tv - cut_tv)).sum(-1).mean().item()


@given(st.integers(0, 1000))
def test_a_loud_unit_goes_if_its_twin_can_stand_in(seed):
    torch.manual_seed(seed)
    loud_t2, quiet_t2 = 3 * torch.randn(500, 2), torch.randn(500, 2)
    hidden_tw = torch.cat([loud_t2, torch.zeros(500, 2), loud_t2, quiet_t2], dim=1).double()
    down_wd = torch.eye(8)
    order_w = rank_units(hidden_tw.T @ hidden_tw, down_wd, 4)
    hidden_tw, down_wd = hidden_tw[:, order_w], down_wd[order_w]
    repaired_wd = down_wd[:4] + fit_repair(hidden_tw.T @ hidden_tw, down_wd, 4)
    expected_td = hidden_tw.float() @ down_wd
    assert sorted(order_w.tolist()) == list(range(8))
    assert (hidden_tw[:, :4].float() @ repaired_wd - expected_td).norm() < 0.03 * expected_td.norm()


def test_wider_is_closer_and_repairs_help_on_unseen_text(kind, imported):
    checkpoint = load_checkpoint(imported(kind))
    assert checkpoint.model.config.widths == (16, 32, 48, 64)
    repaired = [divergence(checkpoint, width) for width in (16, 32, 48)]
    assert repaired == sorted(repaired, reverse=True)
    for width, at_width in zip((16, 32, 48), repaired, strict=True):  # No cliff just above one.
        assert divergence(checkpoint, width + 1) == pytest.approx(at_width, rel=0.1)
    for name, weight in checkpoint.model.named_parameters():
        if ".repairs." in name:
            weight.zero_()
    assert repaired[0] < 0.8 * divergence(checkpoint, 16)


@pytest.mark.parametrize("width", [16, 40, 64])
def test_an_upcycled_model_starts_as_the_same_function(kind, imported, width):
    checkpoint = load_checkpoint(imported(kind))
    mixture = Transformer(replace(checkpoint.model.config, experts=4), len(checkpoint.directions))
    mixture.load_state_dict(upcycled_weights(checkpoint.model, mixture))
    actual_tv = log_probabilities(checkpoint, width, mixture.eval())
    torch.testing.assert_close(actual_tv, log_probabilities(checkpoint, width), atol=1e-4, rtol=0)


@pytest.mark.parametrize("kind", ["t5", "tagged"])
def test_upcycling_trains_and_exports_with_either_routing(kind, imported, tmp_path):
    settings = QUICK | {"model.experts": 4, "train.learning_rate": 3e-3, "augment.copy": 0.5}
    out = tmp_path / "mixture"
    result = train(SAMPLE_CORPUS, init=imported(kind), settings=settings, steps=20, out=out)
    first, last = map(json.loads, (out / "log.jsonl").read_text().splitlines()[1:3])
    assert last["loss"] < first["loss"] and result.active_experts >= 1
    checkpoint = load_checkpoint(out)
    assert checkpoint.description.licence.startswith("cc-by-4.0, and the terms of the data")
    up = checkpoint.model.encoder[0].experts.routed.up
    assert not torch.equal(up[0], up[1])
    for routing in ("sparse", "dense"):
        options = {"precisions": ["fp32"], "directions": ["en-de"], "routing": routing}
        [bundle] = export(out, **options, gate=Gate(min_chrf=0), out=tmp_path / routing)
        assert bundle.validation.passed, bundle.validation.failures


@pytest.mark.parametrize("precision", ["fp32", "bf16"])
def test_training_the_repairs_leaves_the_full_width_alone_and_resumes(
    precision, imported, tmp_path
):
    before = load_checkpoint(imported("marian"))
    settings = QUICK | {"train.precision": precision, "train.consistency": 100}
    options = {"init": before.path, "preset": "repair", "settings": settings}
    train(SAMPLE_CORPUS, **options, steps=30, out=tmp_path / "whole")
    after = load_checkpoint(tmp_path / "whole")
    assert divergence(before, 64, after.model) == 0
    assert divergence(before, 16, after.model) < divergence(before, 16)

    train(SAMPLE_CORPUS, **options, steps=10, out=tmp_path / "parts")
    train(resume=True, steps=30, out=tmp_path / "parts")
    assert load_checkpoint(tmp_path / "parts").sha256 == after.sha256


def test_a_model_without_repairs_cannot_train_only_them(tmp_path):
    with pytest.raises(EdwardError, match="`calibrate_on`"):
        train(SAMPLE_CORPUS, init="starter", preset="repair", out=tmp_path / "out")


def test_a_mixture_keeps_its_number_of_experts(tmp_path):
    with pytest.raises(EdwardError, match=r"model\.experts was 4"):
        train(SAMPLE_CORPUS, init="starter", settings={"model.experts": 2}, out=tmp_path / "out")
