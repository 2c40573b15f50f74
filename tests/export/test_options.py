"""What an export makes of the dials, and how it chooses a routing."""

from pathlib import Path

import pytest

from edward.inference.dials import Dials
from edward.model.config import ModelConfig
from edward.train import train
from edward_export import Gate, export
from edward_export.targets import TARGETS
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.manifest import RosterDefaults


def test_the_dials_reach_the_name_manifest_readme_and_gate(edward, few_sentences):
    flags = "--max-experts 1 --alpha 0.3 --roe 3 --roe-temperature 0.5,0.25 --shortlist 1024"
    flags += " --width 64 --precision fp32 --routing dense --json"
    run = edward("export", "starter", *flags.split(), "--validate-on", few_sentences)
    [result] = run.json["bundles"]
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
    options = {"precisions": ["fp32"], "gate": Gate(min_chrf=0)}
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


def test_the_size_of_an_expert_decides_the_routing():
    def chosen(target, width):
        return TARGETS[target].routing("auto", ModelConfig(size=512), width)

    assert (chosen("onnx", 255), chosen("onnx", 256), chosen("coreml", 2048)) == (
        "dense",
        "sparse",
        "dense",
    )


def test_a_bundle_does_not_depend_on_the_others_of_its_export(tiny_checkpoint, tmp_path):
    def weights(out, precisions):
        bundles = export(tiny_checkpoint, precisions=precisions, validate=False, out=tmp_path / out)
        return [Bundle.open(each.path).manifest.files["weights.bin"] for each in bundles]

    assert weights("a", ["int8", "int4"]) == weights("b", ["int4", "int8"])[::-1]
