from dataclasses import replace

import numpy as np
import pytest
import torch

from edward.data.read.corpus import SamplePair
from edward.starter import starter_sentences
from edward.train import train
from edward_export import Gate, export, pipeline
from edward_export.gate.comparison import Comparison, Sentence
from edward_export.gate.limits import DEFAULT_GATES
from edward_export.gate.verdict import judge, judge_each
from edward_export.variant.cut import cut
from edward_export.variant.folding import FoldedRouter
from edward_runtime.bundle.bundle import Bundle

FP32, INT8 = DEFAULT_GATES["fp32"], DEFAULT_GATES["int8"]


def frozen_routing(checkpoint, spec):
    """As a trace leaves it: every token goes where the traced one went."""
    variant = cut(checkpoint, spec)
    for router in variant.modules():
        if isinstance(router, FoldedRouter):
            traced = router.score(torch.ones(router.score.in_features))
            router.score = torch.nn.Linear(router.score.in_features, len(traced))
            router.score.weight.data.zero_(), router.score.bias.data.copy_(traced)
    return variant


def no_psi(checkpoint, spec):
    variant = cut(checkpoint, spec)
    for name, weight in variant.named_parameters():
        if name.endswith(".down"):
            weight.data *= (spec.width / checkpoint.model.config.widths[-1]) ** 0.5
    return variant


def wrong_direction(checkpoint, spec):
    return cut(checkpoint, replace(spec, directions=spec.directions[::-1]))


@pytest.mark.parametrize("kind", ["onnx fp32", "onnx int8", "native int8"])
@pytest.mark.parametrize("make", [cut, frozen_routing, no_psi, wrong_direction])
def test_gate_passes_only_the_sound_graph(make, kind, few_sentences, monkeypatch, tmp_path):
    monkeypatch.setattr(pipeline, "cut", make)
    target, precision = kind.split()
    # On so few sentences chrF is noise, so the other limits must tell the graphs apart.
    options = {
        "targets": [target],
        "precisions": [precision],
        "validate_on": few_sentences,
        "gate": Gate(max_chrf_loss=99),
    }
    [result] = export("starter", widths=[128], out=tmp_path / "out", **options)
    assert result.validation.passed == (make is cut)
    assert [path.name for path in tmp_path.iterdir()] == (["out"] if make is cut else [])


def test_a_failed_export_exits_3_explains_itself_and_keeps_the_old_bundle(
    edward, own_bundle, few_sentences, monkeypatch
):
    before = Bundle.open(own_bundle)
    monkeypatch.setattr(pipeline, "cut", no_psi)
    flags = ["--width", 64, "--direction", "de-en", "--validate-on", few_sentences, "--json"]
    run = edward("export", "starter", *flags, "--out", own_bundle)
    assert run.status == 3
    assert run.json["bundles"][0]["path"] is None
    assert all(words in run.err for words in ("median KL", "reference: ", "bundle: ", "Try "))
    assert Bundle.open(own_bundle) == before


def comparison(spoilt=0, uncut_is_better=False, logits=(2.0, 1.0, 0.0)):
    result = Comparison("nothing")
    for index, line in enumerate(starter_sentences("en-de")[:60]):
        reference = line[: len(line) // 2] if uncut_is_better else line
        own = "?" if index < spoilt else reference
        result.sentences.append(Sentence(SamplePair("de-en", "", line), own, reference, line))
    result.add_tokens(np.array([[2.0, 1.0, 0.0]]), np.array([logits]))
    return result


@pytest.mark.parametrize(("spoilt", "passed"), [(1, True), (3, True), (15, False)])
def test_a_chrf_loss_fails_only_when_it_is_not_noise(spoilt, passed):
    verdict = judge(comparison(spoilt), INT8, "")
    assert verdict.chrf_delta < -0.5
    assert verdict.passed == passed


def test_the_same_words_do_not_excuse_a_different_distribution():
    verdict = judge(comparison(logits=(4.0, 1.0, 0.0)), INT8, "")
    assert (verdict.top1_agreement, verdict.identical_fraction) == (1, 1)
    assert [failure.partition(":")[0] for failure in verdict.failures] == ["median KL divergence"]
    assert judge(comparison(logits=(4.0, 1.0, 0.0)), Gate(max_kl=1).over(INT8), "").passed


@pytest.mark.parametrize("error", [0, 0.01])
def test_the_last_bits_of_the_logits_do_not_reach_the_manifest(error):
    def figures(jitter):
        measured, logit_tv = comparison(), np.random.default_rng(0).normal(size=(2, 9, 500))
        expected_tv, actual_tv = logit_tv[0] + jitter, logit_tv[0] + error * logit_tv[1]
        measured.add_tokens(np.float32(expected_tv), np.float32(actual_tv))
        return judge(measured, INT8, "").figures()

    assert figures(0) == figures(np.linspace(0, 1e-6, 500))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_logits_that_are_not_finite_fail(bad):
    verdict = judge(comparison(logits=(bad, 1.0, 0.0)), INT8, "")
    assert "the logits hold NaN or infinity" in verdict.failures


def test_the_cost_of_the_cut_is_shown_but_fails_only_under_max_drop():
    measured = comparison(uncut_is_better=True)
    verdict = judge(measured, FP32, "")
    assert verdict.passed and verdict.total_chrf_delta == verdict.cut_chrf_delta < -20
    assert not judge(measured, Gate(max_drop=5).over(FP32), "").passed


@pytest.mark.parametrize(("stack", "factor"), [("encoder", 1.07), ("decoder", 0.93)])
def test_int8_shows_a_7_percent_error_in_the_experts(
    stack, factor, few_sentences, monkeypatch, tmp_path
):
    def too_loud_or_quiet(checkpoint, spec):
        variant = cut(checkpoint, spec)
        for name, weight in variant.model.get_submodule(stack).named_parameters():
            if name.endswith(".down"):
                weight.data = weight.data * factor
        return variant

    monkeypatch.setattr(pipeline, "cut", too_loud_or_quiet)
    [result] = export("starter", directions=["de-en"], validate_on=few_sentences, out=tmp_path)
    failures = dict(failure.split(": ") for failure in result.validation.failures)
    error = float(failures[f"error in the {stack}'s experts"].partition("%")[0])
    assert result.path is None and error == pytest.approx(100 * (factor - 1), abs=1.5)


def test_a_good_direction_does_not_hide_a_bad_one():
    good, bad = comparison(), comparison(logits=(1.0, 2.0, 0.0))
    good.add_tokens(*np.tile([2.0, 1.0, 0.0], (2, 99, 1)))
    verdict = judge_each({"de-en": good, "fr-en": bad}, INT8, "")
    assert verdict.top1_agreement > 0.99 and not verdict.passed
    assert all(failure.endswith("in fr-en") for failure in verdict.failures)
    assert [own.passed for own in verdict.directions.values()] == [True, False]


@pytest.mark.parametrize(("invented", "passed"), [(0, True), (1, True), (2, False)])
def test_collapsed_sentences_are_counted_though_the_averages_hide_them(invented, passed):
    measured, lines = comparison(), starter_sentences("en-de")
    for index in range(4):
        long, other = (" ".join(lines[at : at + 4]) for at in (4 * index, 60 + 4 * index))
        own = other if index < invented else long
        measured.sentences.append(Sentence(SamplePair("de-en", long, long), own, long, long))
    verdict = judge(measured, INT8, "")
    assert (verdict.collapsed, verdict.passed) == (invented, passed)


def test_fluent_text_that_ignores_its_source_is_below_the_floor():
    measured, fluent = comparison(), "I think that there is something in the house."
    measured.sentences = [Sentence(each.pair, *[fluent] * 3) for each in measured.sentences]
    verdict = judge(measured, INT8, "")
    assert verdict.chrf > 10 and "below the floor" in verdict.failures[0]
    assert judge(measured, Gate(min_chrf=10).over(INT8), "").passed


def test_an_untrained_model_is_refused_unless_the_floor_is_lowered(toy_corpus, tmp_path):
    untrained = train(toy_corpus, preset="tiny", steps=1, out=tmp_path / "run").checkpoint
    options = {"precisions": ["fp32"], "directions": ["de-en"], "out": tmp_path / "out"}
    [refused] = export(untrained, **options)
    assert refused.path is None and "below the floor" in refused.validation.failures[0]
    assert export(untrained, gate=Gate(min_chrf=0), **options)[0].path
