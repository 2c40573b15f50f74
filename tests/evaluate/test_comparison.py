"""Significance against a baseline, macro-averages, and COMET."""

import sys
from dataclasses import replace

import pytest

from edward.evaluate import Dials, Evaluation, Resources, averages, evaluate
from edward.evaluate.results import Scores
from edward.evaluate.significance import PValues, paired_bootstrap
from edward.starter import starter_sentences
from edward.store.locations import SAMPLE_CORPUS
from edward_runtime import EdwardError

VALID = SAMPLE_CORPUS / "valid"
REFERENCES = starter_sentences("en-de")[:40]


def spoilt(lines, rows):
    return [line[::-1] if row in rows else line for row, line in enumerate(lines)]


def result(corpus, direction, bleu, pairs=None, **fields):
    scores = (bleu, 2 * bleu, 100 - bleu, "", None, None)
    return Evaluation(corpus, "test", direction, 64, 10, *scores, training_pairs=pairs, **fields)


def by_name(results, *resources):
    return {(one.by, one.name): one for one in averages(results, *resources)}


def test_the_bootstrap_tells_a_real_difference_from_chance_and_from_none():
    ours = spoilt(REFERENCES, range(5))
    worse, alike = (
        vars(paired_bootstrap(ours, spoilt(REFERENCES, rows), REFERENCES, "de-en")).values()
        for rows in (range(20), range(5, 11))
    )
    assert max(worse) < 0.01 and min(alike) > 0.1
    assert paired_bootstrap(ours, ours, REFERENCES, "de-en") == PValues(1, 1, 1)


def test_a_baseline_runs_at_its_widest_with_no_dials(bundle_for):
    test = {"directions": "de-en", "limit": 15}
    [alone] = evaluate("starter", VALID, widths=[256], **test)
    [crippled] = evaluate(
        "starter", VALID, widths=[8], dials=Dials(untrained_width=True), baseline="starter", **test
    )
    theirs = crippled.baseline
    assert (theirs.model, theirs.width, theirs.bleu) == ("starter", 256, alone.bleu)
    assert crippled.bleu < theirs.bleu and theirs.p_values.bleu < 0.05
    [exported] = evaluate(bundle_for(), VALID, **test)
    assert alone.executed_with.startswith("torch ")
    assert exported.executed_with.startswith("onnxruntime ")


def test_a_test_set_counts_once_and_one_too_small_to_resample_is_named(edward, bundle_for):
    flags = ["--direction=de-en,de-en", "--limit=1", "--baseline", bundle_for(), "--json"]
    run = edward("evaluate", bundle_for(), VALID, VALID, *flags)
    assert len(run.json["results"]) == 1
    assert "p-values cannot be trusted" in run.err


def test_a_baseline_must_have_the_direction(bundle_for):
    with pytest.raises(EdwardError, match="translates de-en, not en-de"):
        evaluate("starter", VALID, baseline=bundle_for(directions=["de-en"]))


def test_each_domain_counts_alike_in_its_direction_and_each_direction_in_the_rest():
    results = [result("law", "de-en", 10), result("news", "de-en", 30), result("news", "vi-en", 50)]
    bleu = {key: one.bleu for key, one in by_name(results).items()}
    assert bleu == {
        ("direction", "de-en"): 20,
        ("direction", "vi-en"): 50,
        ("corpus", "law"): 10,
        ("corpus", "news"): 40,
        ("language", "de"): 20,
        ("language", "en"): 35,
        ("language", "vi"): 50,
        ("all", "all"): 35,
    }
    both = averages([*results, replace(results[0], width=128)])
    assert [(one.width, one.bleu) for one in both if one.by == "all"] == [(64, 35), (128, 10)]


def test_resource_groups_follow_their_bounds():
    sizes = {"aa-en": 99_999, "bb-en": 100_000, "cc-en": 900_000, "dd-en": 900_001, "ee-en": None}
    results = [result("news", direction, 10, pairs) for direction, pairs in sizes.items()]

    def counts(*bounds):
        found = averages(results, Resources(*bounds))
        return [(one.name, one.results) for one in found if one.by == "resource"]

    assert counts() == [("high", 1), ("medium", 2), ("low", 1)]
    assert counts(1, 100_000) == [("high", 2), ("medium", 2)]
    with pytest.raises(EdwardError, match="`low`"):
        Resources(2, 1)


def test_a_groups_quality_kept_is_that_of_its_mean():
    results = [
        result("news", direction, bleu, uncapped=Scores(bleu=before, chrf=0, ter=0))
        for direction, bleu, before in (("de-en", 30, 40), ("vi-en", 0, 10))
    ]
    average = by_name(results)["all", "all"]
    assert (average.bleu_kept, average.chrf_kept) == (pytest.approx(0.6), None)


def test_comet_says_how_to_install_it(edward, monkeypatch):
    monkeypatch.setitem(sys.modules, "comet", None)
    run = edward("evaluate", "starter", VALID, "--comet")
    assert run.status == 2 and "[comet]" in run.err


def test_comet_gets_each_triple_and_is_marked_untested(edward, monkeypatch, tmp_path, bundle_for):
    """Against a stand-in for its package, whose score needs all three texts in their places."""
    (tmp_path / "comet.py").write_text(
        "from types import SimpleNamespace as Box\n"
        "download_model = str\n"
        "def predict(triples, gpus, progress_bar):\n"
        "    assert not gpus\n"
        "    right = [one['ref'] in one['mt'] and 'müde' in one['src'] for one in triples]\n"
        "    return Box(system_score=sum(right) / len(right))\n"
        "def load_from_checkpoint(path):\n"
        "    return Box(predict=predict)\n",
        encoding="utf-8",
    )
    (tmp_path / "test.de").write_text("Wo ist der Bahnhof?\nIch bin müde.\n", encoding="utf-8")
    (tmp_path / "test.en").write_text("Something else.\ntired\n")
    monkeypatch.syspath_prepend(tmp_path)
    bundle = bundle_for()
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    run = edward(
        "evaluate", bundle, "test", "--direction=de-en", "--comet", "--device=cpu", "--json"
    )
    del sys.modules["comet"]
    assert run.json["results"][0]["comet"] == run.json["averages"][0]["comet"] == 50
    assert "COMET is untested" in run.err
