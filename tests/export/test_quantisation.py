from dataclasses import replace

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from edward.store.checkpoint import load_checkpoint
from edward_export import validate
from edward_export.quantise.calibration_text import predictions, write_calibration_text
from edward_export.quantise.gptq import gptq
from edward_export.quantise.rounding import INT4_GROUP, to_int4, to_int8
from edward_export.quantise.sensitivity import most_sensitive
from edward_export.spec import BundleSpec
from edward_export.variant.cut import cut
from edward_runtime.bundle.bundle import Bundle


def normal(seed, *shape):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(seed))


@given(seed=st.integers(0, 1000), groups=st.integers(1, 3), power=st.integers(-6, 4))
def test_each_row_keeps_its_precision_whatever_the_size_of_the_others(seed, groups, power):
    weight_oi = normal(seed, 4, groups * INT4_GROUP) * torch.tensor([0, 1, 1, 10.0**power])[:, None]
    four = to_int4(weight_oi)
    assert four.level_oi.min() >= -8 and four.level_oi.max() <= 7
    assert ((four.weight_oi() - weight_oi).norm(dim=1) <= 0.16 * weight_oi.norm(dim=1)).all()
    eight = to_int8(weight_oi)
    error_o = (eight.weight_oi() - weight_oi).abs().amax(dim=1)
    assert (error_o <= 0.501 * eight.scale_og[:, 0]).all()


@given(seed=st.integers(0, 1000), pair_safe=st.booleans(), peak=st.floats(6, 40))
def test_weights_that_marian_rounded_are_not_rounded_again(seed, pair_safe, peak):
    """It has one scale for a matrix, so few rows reach the top level."""
    multiplier = 127 / peak
    weight_oi = (normal(seed, 8, 64).clamp(-2.9, 2.9) * multiplier).round() / multiplier
    torch.testing.assert_close(to_int8(weight_oi, pair_safe).weight_oi(), weight_oi)


@torch.no_grad()
def test_what_all_words_share_takes_no_bits():
    starter = load_checkpoint("starter")
    embedding, spec = starter.model.embedding, BundleSpec(64, ("de-en",), precision="int4")
    plain = cut(starter, replace(spec, precision="fp32"))
    texts = [write_calibration_text(plain, starter.vocabulary, spec.directions)[0].first(2)]
    error = (to_int4(embedding.tokens).weight_oi() - embedding.tokens).norm()

    embedding.tokens[:, ::8] += 1
    embedding.directions[:, ::8] -= embedding.scale
    variant = cut(starter, spec)
    table_vd = variant.model.embedding.tokens
    assert (to_int4(table_vd).weight_oi() - table_vd).norm() <= error
    assert (predictions(variant, texts) - predictions(plain, texts)).abs().max() < 1e-3


@settings(max_examples=10)
@given(seed=st.integers(0, 1000))
def test_gptq_lowers_the_error_on_new_inputs(seed):
    weight_oi, mixing_ki = normal(seed, 16, 96), normal(seed + 1, 12, 96)
    seen_ti, new_ti = normal(seed + 2, 2, 200, 12) @ mixing_ki
    rounded_oi = gptq(weight_oi, seen_ti.T @ seen_ti).weight_oi()

    def error(stored_oi):
        return (new_ti @ (stored_oi - weight_oi).T).norm()

    assert error(rounded_oi) < 0.7 * error(to_int4(weight_oi).weight_oi())


@pytest.mark.parametrize("width", [64, 256])
def test_the_starter_in_int4_is_at_most_065_of_int8(bundle_for, width):
    four, eight = (Bundle.open(bundle_for(width=width, precision=p)) for p in ("int4", "int8"))
    assert four.bytes <= 0.65 * eight.bytes


def test_sensitive_matrices_in_int8_keep_the_widest_starter_close(bundle_for):
    verdict = validate(bundle_for(precision="int4"))
    assert verdict.passed and verdict.median_kl < 0.012


@torch.no_grad()
def test_the_matrix_that_loses_most_stays_in_int8():
    starter = load_checkpoint("starter")
    variant = cut(starter, BundleSpec(64, ("de-en",), "dense"))
    weights = {n: w.data for n, w in variant.named_parameters() if n.endswith("output.weight")}
    harmed = "model.encoder.1.attention.output.weight"
    rounded = {name: to_int8(w * (0.5 if name == harmed else 0.99)) for name, w in weights.items()}
    texts = write_calibration_text(variant, starter.vocabulary, ["de-en"])
    assert most_sensitive(variant, rounded, texts, budget=10_000) == {harmed}  # Room for one.


def test_an_int4_bundle_that_fails_is_tried_again_with_more_in_int8(
    edward, bundle_for, few_sentences
):
    command = ["export", "starter", "--precision", "int4", "--routing", "dense", "--json"]
    run = edward(*command, "--validate-on", few_sentences, "--max-kl", 0.01, "--max-chrf-loss", 9)
    [result] = run.json["bundles"]
    assert run.status == 0 and "Trying again" in run.err
    assert result["bytes"] > 1.2 * Bundle.open(bundle_for(width=64, precision="int4")).bytes
