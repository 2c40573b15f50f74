"""What an export makes of the dials, how it chooses a routing, and the work that it shares."""

import shutil
from collections import Counter
from functools import partial
from pathlib import Path

import pytest

from edward.inference.dials import Dials
from edward.store.checkpoint import load_checkpoint
from edward.train import train
from edward_export import export, memo
from edward_export.bundle import writing as packaging
from edward_export.variant import cut as variant
from edward_export.variant import routing
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.manifest import RosterDefaults


@pytest.fixture(autouse=True)
def forgetful():
    memo._memo_of.cache_clear()
    yield
    memo._memo_of.cache_clear()


def test_the_dials_reach_the_name_manifest_readme_and_gate(edward, few_sentences):
    flags = "--max-experts 1 --alpha 0.3 --roe 3 --roe-temperature 0.5,0.25 --shortlist 1024"
    common = ["export", "starter", "--precision", "fp32", "--routing", "dense", "--json"]
    [result] = edward(*common, *flags.split(), "--validate-on", few_sentences).json["bundles"]
    name = "starter-64-onnx-fp32-dense-experts1-alpha0.3-roe3-t0.5_0.25-shortlist1024"
    assert result["path"] == str(Path("bundles", name))
    manifest = Bundle.open(result["path"]).manifest
    cut = manifest.variant
    assert (cut.max_experts, cut.alpha, cut.active_experts) == (1, 0.3, pytest.approx(1))
    assert manifest.roster == RosterDefaults(3, (0.5, 0.25), 0)
    readme = Path(result["path"], "README.md").read_text()
    assert "an expert cap of 1, alpha 0.3, a shortlist of 1,024 words, a roster of 3" in readme
    # The graph is judged against the model with the same dials, and their cost is shown apart.
    assert manifest.validation.median_kl < 1e-6 and manifest.validation.cut_chrf_delta < -1
    again = ["validate", result["path"], "--corpus", few_sentences]
    assert (edward(*again).status, edward(*again, "--max-drop", 1).status) == (0, 3)


def test_a_shallower_decoder_is_smaller_and_validates_against_its_own_exit(toy_corpus, tmp_path):
    settings = {"model.decoder_layers": 2, "model.depths": [1], "train.valid_sentences": 4}
    run = train(toy_corpus, preset="tiny", steps=3, settings=settings, out=tmp_path / "deep")
    options = {"precisions": ["fp32"], "routing": "dense"}
    shallow, deep = (
        export(run.checkpoint, dials=Dials(decoder_layers=n), out=tmp_path / str(n), **options)[0]
        for n in (1, 2)
    )
    assert shallow.validation.passed and deep.validation.passed and shallow.bytes < deep.bytes
    first, second = (Bundle.open(each.path).manifest.variant for each in (shallow, deep))
    assert (first.decoder_layers, second.decoder_layers) == (1, None)
    assert first.total_parameters < second.total_parameters


def test_auto_is_settled_before_it_is_stored(tiny_checkpoint, tmp_path):
    dials = Dials(max_experts=1, alpha="auto")
    [result] = export(tiny_checkpoint, dials=dials, routing="dense", out=tmp_path / "bundle")
    assert (Bundle.open(result.path).manifest.variant.alpha or 1) == result.dials.factor


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        ("--decoder-layers 1", "not trained to stop"),
        ("--roe 4 --target litert", "no graph for a roster"),
        ("--roe 4 --roe-temperature 0.1,0.2,0.3", "3 temperatures"),
        ("--alpha nan", "alpha cannot be"),
        ("--tune-on=", "empty name"),
    ],
)
def test_a_dial_that_cannot_work_is_refused_at_once(edward, flags, words, tmp_path):
    run = edward("export", "starter", *flags.split())
    assert (run.status, list(tmp_path.iterdir())) == (2, [])
    assert words in run.err


@pytest.mark.parametrize("expected", ["sparse", "dense"])
def test_only_a_clear_lead_overrules_the_expected_routing(expected):
    for sparse, chosen in ((0.8, "sparse"), (0.93, expected), (1.07, expected), (1.25, "dense")):
        assert routing.winner({"sparse": sparse, "dense": 1.0}, expected) == chosen


@pytest.mark.parametrize("quick", ["sparse", "dense"])
def test_auto_exports_the_form_that_ran_faster(quick, tiny_checkpoint, monkeypatch, tmp_path):
    forms, load = {}, routing.load_search

    def noting(bundle):
        search = load(bundle)
        forms[id(search)] = bundle.manifest.variant.routing
        return search

    monkeypatch.setattr(routing, "load_search", noting)
    monkeypatch.setattr(routing, "_seconds", lambda search, _: 1 + (forms[id(search)] != quick))
    [auto] = export(tiny_checkpoint, validate=False, out=tmp_path / "auto")
    [named] = export(tiny_checkpoint, validate=False, routing=quick, out=tmp_path / "named")
    assert auto.routing == quick
    assert Bundle.open(auto.path).manifest == Bundle.open(named.path).manifest


def test_exports_of_one_model_share_their_work_and_give_the_same_bytes(
    tiny_checkpoint, monkeypatch, tmp_path
):
    calls = Counter()

    def counted(work, *arguments):
        calls[work.__name__] += 1
        return work(*arguments)

    for module, name in ((variant, "measure"), (packaging, "round_to_int4")):
        monkeypatch.setattr(module, name, partial(counted, getattr(module, name)))

    def weights(checkpoint, out, precisions):
        options = {"routing": "dense", "validate": False, "precisions": precisions}
        bundles = export(checkpoint, out=tmp_path / out, **options)
        return [Bundle.open(each.path).manifest.files["weights.bin"] for each in bundles]

    first = weights(tiny_checkpoint, "a", ["int8", "int4"])
    assert weights(tiny_checkpoint, "b", ["int4", "int8"]) == first[::-1]
    assert calls == {"measure": 1, "round_to_int4": 1}

    changed = shutil.copytree(tiny_checkpoint, tmp_path / "changed")
    config = changed / "config.json"
    config.write_text(config.read_text().replace('"shared_damping": 0.1', '"shared_damping": 0.2'))
    assert load_checkpoint(changed).sha256 != load_checkpoint(tiny_checkpoint).sha256
    weights(changed, "c", ["int4"])
    assert calls == {"measure": 2, "round_to_int4": 2}
