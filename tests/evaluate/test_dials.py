import math
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch.nn.functional as F
from msgspec import structs

from edward.data.prepare.batches import pair_batches
from edward.data.read.corpus import SamplePair
from edward.evaluate import Dials, evaluate
from edward.evaluate.routing import overshoot
from edward.evaluate.tuning import perplexity, resolve_dials
from edward.inference.reference import reference_search
from edward.model.experts import Pass
from edward.starter import starter_sentences
from edward.store.checkpoint import load_checkpoint
from edward.store.locations import SAMPLE_CORPUS
from edward_runtime import EdwardError, Translator
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_search
from edward_runtime.search.choosing import log_softmax
from edward_runtime.search.roster import Roster
from edward_runtime.search.search import Search
from edward_runtime.search.shortlist import UNLISTED

VALID = SAMPLE_CORPUS / "valid"
LINES = "".join(f"{line}\n" for line in starter_sentences("en-de")[:12])


def cost(checkpoint, dials):
    search = reference_search(checkpoint.model, checkpoint.vocabulary, 64, dials)
    return perplexity(search, checkpoint.directions, checkpoint.sample)


def test_perplexity_is_that_of_a_full_pass(top_2):
    checkpoint, dials = load_checkpoint(top_2), Dials(max_experts=1, alpha=0.8, decoder_layers=1)
    model = checkpoint.model
    [batch] = pair_batches(checkpoint.sample, checkpoint.vocabulary, checkpoint.directions, 128)
    run = Pass(64, batch.direction_b, depth=1, dials=dials)
    state_btd = model(batch.source_bs, batch.real_bs, batch.target_bt, batch.real_bt, run)
    logits_tv = model.embedding.logits(state_btd[batch.real_bt])
    expected = math.exp(F.cross_entropy(logits_tv, batch.label_bt[batch.real_bt]))
    assert cost(checkpoint, dials) == pytest.approx(expected, rel=1e-3)


def test_auto_alpha_finds_the_factor_that_undoes_a_known_inflation(top_2):
    checkpoint, dials = load_checkpoint(top_2), Dials(max_experts=1, alpha="auto")
    before = resolve_dials(checkpoint, 64, dials).alpha
    for name, weight in checkpoint.model.named_parameters():
        if name.endswith("routed.down"):
            weight *= 1.5
    assert resolve_dials(checkpoint, 64, dials).alpha == pytest.approx(before / 1.5, abs=0.05)


def test_auto_tunes_alpha_without_noise_and_then_each_layers_temperature(top_2, monkeypatch):
    def made_up(search, directions, pairs):
        dials = search.backend.dials
        if dials.roe == 1:
            return abs(dials.alpha - 0.7)
        return math.dist(dials.roe_temperature, (0.25, 0.06)) if dials.alpha == 0.7 else 0

    monkeypatch.setattr("edward.evaluate.tuning.perplexity", made_up)
    dials = resolve_dials(
        load_checkpoint(top_2), 64, Dials(alpha="auto", roe=4, roe_temperature="auto")
    )
    assert dials == Dials(alpha=0.7, roe=4, roe_temperature=(0.25, 0.05))


def test_tuning_reads_the_valid_split_and_never_a_test_set(top_2, tmp_path):
    checkpoint, dials = load_checkpoint(top_2), Dials(alpha="auto")
    for language, text in {"de": "Guten Morgen.\n", "en": "Good morning.\n"}.items():
        for split in ("valid", "test"):
            (tmp_path / f"{split}.{language}").write_text(text)
    with pytest.raises(EdwardError, match="named as a test set"):
        resolve_dials(checkpoint, 64, dials, tune_on=tmp_path / "test")
    (tmp_path / "test.de").write_text("Reading\nthis\nwould fail.\n")
    assert resolve_dials(checkpoint, 64, dials, tmp_path) == resolve_dials(
        checkpoint, 64, dials, tmp_path / "valid"
    )


@pytest.mark.parametrize("stem", ["test", "newstest2014", "tst2013"])
def test_a_test_set_is_refused_in_a_folder_of_any_name(top_2, tmp_path, stem):
    (folder := tmp_path / "wmt").mkdir()
    (folder / f"{stem}.de").write_text("Guten Morgen.\n")
    (folder / f"{stem}.en").write_text("Good morning.\n")
    with pytest.raises(EdwardError, match="named as a test set"):
        resolve_dials(load_checkpoint(top_2), 64, Dials(alpha="auto"), tune_on=folder)


def test_evaluate_says_when_it_scores_what_it_tuned_on(edward, top_2, tmp_path):
    (tmp_path / "latest-dev.tsv").write_text("Guten Morgen.\tGood morning.\n")
    (tmp_path / "test.tsv").write_text("Gute Nacht.\tGood night.\n")
    flags = [
        "--width",
        "64",
        "--alpha",
        "auto",
        "--tune-on",
        "latest-dev.tsv",
        "--columns",
        "de,en",
    ]
    apart, same = (edward("evaluate", top_2, f, *flags) for f in ("test.tsv", "latest-dev.tsv"))
    assert (apart.status, same.status) == (0, 0) and "flatters" not in apart.err
    assert "tuned on 2 of the 2 pairs that are scored" in same.err


def test_perplexity_leaves_out_the_tokens_that_a_shortlist_lacks(top_2):
    vocabulary = load_checkpoint(top_2).vocabulary
    logits_1v = np.full((1, len(vocabulary)), UNLISTED, np.float32)
    logits_1v[0, [vocabulary.end, *vocabulary.encode("Good")[:1]]] = 0
    backend = SimpleNamespace(encode=lambda *_: SimpleNamespace(step=lambda _: logits_1v))
    pairs = [SamplePair("de-en", "Guten Morgen.", "Good morning.")]
    assert perplexity(Search(backend, vocabulary, 32), ["de-en"], pairs) == pytest.approx(2)


@pytest.mark.parametrize(
    ("flags", "is_idle"),
    [("--max-experts 2", True), ("--alpha token", True), ("--max-experts 1 --alpha token", False)],
)
def test_a_dial_that_changes_nothing_says_so(edward, top_2, flags, is_idle):
    run = edward("translate", top_2, "--direction", "de-en", *flags.split())
    assert run.status == 0 and ("changes nothing" in run.err) == is_idle


def test_a_cap_overshoots_and_alpha_takes_it_back(top_2):
    checkpoint = load_checkpoint(top_2)

    def by_layer(**dials):
        return overshoot(checkpoint, checkpoint.sample, 64, Dials(**dials))

    assert list(by_layer(decoder_layers=1)) == ["encoder.0", "encoder.1", "encoder.2", "decoder.0"]
    assert list(by_layer(alpha=0.5).values()) == pytest.approx([0.5] * 5)
    capped, corrected = (
        np.mean(list(by_layer(max_experts=1, alpha=alpha).values())) for alpha in ("none", "token")
    )
    assert capped > 1.05 and abs(corrected - 1) < (capped - 1) / 2


def test_evaluate_reports_what_a_cap_keeps_by_language_and_resource_group(edward, top_2):
    command = ("evaluate", top_2, VALID, "--width", 64, "--limit", 10)
    plain = edward(*command, "--json").json["results"]
    capped = edward(*command, "--max-experts", 1, "--json").json
    for before, after in zip(plain, capped["results"], strict=True):
        assert (before["active_experts"], after["active_experts"]) == pytest.approx((2, 1))
        assert after["chrf_kept"] == pytest.approx(after["chrf"] / before["chrf"])
        assert (before["chrf_kept"], before["overshoot"]) == (None, {})
    averages = {(one["by"], one["name"]): one for one in capped["averages"]}
    assert averages["resource", "low"]["overshoot"] == capped["results"][1]["overshoot"]
    assert averages["language", "de"]["results"] == 2
    text = edward(*command, "--max-experts", 1, "--low-resource", 10, "--baseline", top_2).out
    assert all(word in text for word in ("chrF kept", "medium", "decoder.1", "Δ BLEU"))


@pytest.mark.parametrize(
    "flags",
    [
        "--max-experts 1",
        "--alpha 0.5",
        "--decoder-layers 1",
        "--roe 8 --roe-temperature 5",
        "--samples 6",
        "--width 8 --untrained-width",
    ],
)
def test_each_dial_reaches_the_translation(edward, top_2, flags):
    command = ("translate", top_2, "--direction", "en-de")
    turned = edward(*command, *flags.split(), stdin=LINES)
    assert turned.status == 0 and turned.out.count("\n") == 12
    assert turned.out != edward(*command, stdin=LINES).out


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--decoder-layers 1", "not trained to stop after decoder layer 1"),
        ("--width 8", "narrowest trained width"),
        ("--alpha 0", "alpha cannot be 0.0"),
        ("--alpha nan", "alpha cannot be nan"),
        ("--alpha much", "not none, token, auto or a number"),
        ("--roe 65", "Choose 1 to 64"),
        ("--roe 2 --roe-temperature 0,0,0", "3 temperatures do not fit 2 decoder layers"),
        ("--roe 2 --roe-temperature inf", "temperature cannot be inf"),
        ("--roe-temperature auto", "Add --roe N"),
        ("--samples 65", "Choose 1 to 64"),
        ("--seed -1", "seed -1 is out of range"),
        ("--tune-on nowhere", "nothing to tune"),
    ],
)
def test_a_bad_dial_is_refused_with_the_way_out(edward, flags, message):
    run = edward("translate", "starter", "--direction", "de-en", *flags.split())
    assert run.status == 2 and message in run.err


def test_a_dense_model_has_no_experts_to_turn(top_2):
    config = structs.replace(load_checkpoint(top_2).model.config, experts=0)
    for dials in (Dials(max_experts=1), Dials(alpha="token"), Dials(roe=2)):
        with pytest.raises(EdwardError, match="this model is dense"):
            dials.check(config)


@pytest.mark.parametrize("routing", ["dense", "sparse"])
@pytest.mark.parametrize("router", ["threshold", "top_k"])
def test_a_bundles_roster_equals_the_references(bundle_for, top_2, router, routing):
    path = top_2 if router == "top_k" else "starter"
    folded = Dials(max_experts=1, alpha="token") if routing == "sparse" else Dials()
    bundle = bundle_for(path, 64, precision="fp32", routing=routing, dials=folded)
    checkpoint, roster = load_checkpoint(path), Roster(4, (1.0, 2.0), seed=3)
    dials = replace(folded, roe=4, roe_temperature=roster.temperature, seed=3)
    reference = reference_search(checkpoint.model, checkpoint.vocabulary, 64, dials)
    search, plain = (load_search(Bundle.open(bundle), 1, one) for one in (roster, None))
    sources = [checkpoint.vocabulary.encode(line) for line in starter_sentences("de-en")[:3]]
    targets = reference.run(sources, 0, beam=3)
    assert search.run(sources, 0, beam=3) == targets
    ours, theirs, clean = (
        log_softmax(np.concatenate(list(one.force(sources, targets, 0))))
        for one in (search, reference, plain)
    )
    np.testing.assert_allclose(ours, theirs, atol=1e-3)
    assert np.abs(ours - clean).max() > 0.1


def test_a_bundle_keeps_its_dials(edward, bundle_for, top_2, tmp_path):
    dials = Dials(max_experts=1, alpha=0.8, roe=8, roe_temperature=5.0, seed=2)
    bundle = bundle_for(top_2, 64, precision="fp32", dials=dials)

    def translated(model, flags=""):
        return edward("translate", model, "--direction", "en-de", *flags.split(), stdin=LINES)

    folded = "--width 64 --max-experts 1 --alpha 0.8"
    expected = translated(top_2, f"{folded} --roe 8 --roe-temperature 5 --seed 2").out
    assert translated(bundle).out == translated(bundle, folded).out == expected
    assert Translator.load(bundle).translate(LINES, "en-de") == expected
    quiet = translated(top_2, folded).out
    assert translated(bundle, "--roe 1").out == quiet != expected
    assert Translator.load(bundle, roster=Roster()).translate(LINES, "en-de") == quiet

    for flag, message in {
        "--max-experts 2": "with --max-experts 1, not 2",
        "--alpha auto": "alpha 0.8, not auto",
        "--decoder-layers 1": "Leave out --decoder-layers, or give the checkpoint",
        "--roe-temperature auto": "--tune-on",
    }.items():
        run = translated(bundle, flag)
        assert run.status == 2 and message in run.err

    for language in ("de", "en"):
        lines = (SAMPLE_CORPUS / f"train.{language}").read_text(encoding="utf-8").splitlines(True)
        (tmp_path / f"dev.{language}").write_text("".join(lines[:3]), encoding="utf-8")
    auto = Dials(roe=2, roe_temperature="auto")
    [result] = evaluate(
        bundle, VALID, directions="de-en", limit=2, dials=auto, tune_on=tmp_path / "dev"
    )
    assert replace(result.dials, roe=8, roe_temperature=5.0) == dials
    assert len(result.dials.roe_temperature) == 2
    assert result in {result}


def test_a_bundle_without_the_graph_refuses_a_roster(request):
    with pytest.raises(EdwardError, match="no graph for a roster"):
        Translator.load(request.config.rootpath / "tests/formats/1/bundle", roster=Roster(8))
