"""`--trim-vocabulary`, for each kind of vocabulary."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edward.progress import SILENT
from edward.store.checkpoint import load_checkpoint
from edward.store.locations import SAMPLE_CORPUS
from edward.translate import translate
from edward_export import Gate, export, pipeline, validate
from edward_export.variant.trimming import trim
from edward_export.variant.usage import dispensable, read_usage
from edward_runtime import Translator

LINES = {
    language: (SAMPLE_CORPUS / f"train.{language}").read_text(encoding="utf-8").splitlines()
    for language in ("en", "de")
}


@pytest.fixture(scope="module")
def few_pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("few")
    for language, lines in LINES.items():
        (folder / f"train.{language}").write_text("\n".join(lines[:10]), encoding="utf-8")
    return folder


@pytest.fixture(params=["starter", "t5", "flan", "tagged"])
def checkpoint(request, imported):
    return "starter" if request.param == "starter" else imported(request.param)


def test_the_corpus_keeps_its_pieces_and_any_other_text_its_letters(checkpoint, few_pairs):
    whole = load_checkpoint(checkpoint)
    usage = read_usage(whole.vocabulary, ["en-de"], [few_pairs], None, SILENT)
    trimmed = trim(whole, usage, [], max_chrf_loss=math.inf).vocabulary
    assert len(trimmed) < 0.8 * len(whole.vocabulary)

    def spelt(vocabulary, text):
        return [vocabulary.decode([token]) for token in vocabulary.encode(text)]

    for source, target in zip(LINES["en"][:10], LINES["de"], strict=False):
        assert spelt(trimmed, source) == spelt(whole.vocabulary, source)
        assert spelt(trimmed.target, target) == spelt(whole.vocabulary.target, target)

    @given(st.sampled_from(LINES["en"]) | st.text(max_size=30))
    def survives(text):
        before, after = (v.decode(v.encode(text)) for v in (whole.vocabulary, trimmed))
        assert after == before

    survives()


def test_a_trimmed_bundle_is_smaller_exact_and_can_be_validated_again(
    checkpoint, few_pairs, tmp_path
):
    options = {
        "widths": [64],
        "precisions": ["fp32"],
        "directions": ["en-de"],
        "out": tmp_path / "b",
    }
    [whole] = export(checkpoint, validate=False, **options)
    gate = Gate(min_chrf=0, max_chrf_loss=100)
    options |= {"trim_vocabulary": few_pairs, "validate_on": few_pairs / "train", "gate": gate}
    [trimmed] = export(checkpoint, **options)
    assert trimmed.bytes < whole.bytes
    verdict = validate(trimmed.path, corpus=few_pairs / "train", gate=Gate(min_chrf=0))
    assert verdict.passed and verdict.identical_fraction == 1


@pytest.mark.parametrize("tokens", [5_000, 200_000])
def test_new_text_like_the_corpus_misses_about_the_share_that_is_allowed(tokens):
    zipf_v = 1 / np.arange(1, 20_001) ** 1.3
    zipf_v /= zipf_v.sum()
    used = Counter(np.random.default_rng(0).choice(len(zipf_v), tokens, p=zipf_v).tolist())
    dropped = dispensable(range(len(zipf_v))[::-1], used, most_missed=0.005)
    assert not used.keys() & dropped and zipf_v[dropped].sum() == pytest.approx(0.005, rel=0.4)


def test_a_small_corpus_keeps_enough_pieces_for_other_text(few_pairs, tmp_path):
    options = {"trim_vocabulary": few_pairs, "validate_on": few_pairs / "train"}
    [result] = export("starter", directions=["de-en"], out=tmp_path / "b", **options)
    assert result.path and validate(result.path).cut_chrf_delta > -0.5


def test_the_gate_refuses_a_trimming_that_only_its_own_text_survives(
    few_pairs, tmp_path, monkeypatch
):
    monkeypatch.setattr(pipeline, "trim", lambda model, usage, *_: trim(model, usage, [], math.inf))
    options = {"trim_vocabulary": few_pairs, "validate_on": few_pairs / "train"}
    [result] = export("starter", directions=["de-en"], precisions=["fp32"], out=tmp_path, **options)
    assert result.path is None and result.validation.cut_chrf_delta > -5
    assert "chrF lost against the whole vocabulary" in result.validation.failures[0]


def test_the_gate_shows_what_trimming_costs(edward, few_pairs):
    flags = ["--direction", "de-en", "--trim-vocabulary", few_pairs, "--max-chrf-loss", 30]
    [bundle] = edward("export", "starter", *flags, "--max-drop", 5, "--json").json["bundles"]
    assert bundle["path"] is None
    assert bundle["validation"]["cut_chrf_delta"] < -5


def test_each_corpus_of_a_list_keeps_its_pieces(few_pairs, toy_corpus):
    def used(*corpora):
        vocabulary = load_checkpoint("starter").vocabulary
        return set(read_usage(vocabulary, ["de-en"], corpora, None, SILENT).targets)

    assert used(few_pairs, toy_corpus) == used(few_pairs) | used(toy_corpus) != used(toy_corpus)


def test_on_its_corpus_a_trimmed_model_translates_as_before(few_pairs, tmp_path):
    options = {"widths": [256], "precisions": ["fp32"], "validate": False}
    [result] = export("starter", trim_vocabulary=SAMPLE_CORPUS, out=tmp_path / "b", **options)
    before = translate("starter", LINES["de"][:40], direction="de-en")
    after = Translator.load(result.path).translate_batch(LINES["de"][:40], "de-en")
    assert sum(a == b for a, b in zip(before, after, strict=True)) >= 25


def test_a_direction_that_the_corpus_lacks_is_refused(edward, imported, few_pairs):
    run = edward("export", imported("t5"), "--trim-vocabulary", few_pairs, "--no-validate")
    assert run.status == 2
    assert "has no en-fr" in run.err and "--direction" in run.err
