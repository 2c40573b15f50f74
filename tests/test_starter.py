import gzip

import pytest

from edward.evaluate import evaluate
from edward.evaluate.routing import expert_use
from edward.inspect import inspect
from edward.starter.pack import pack
from edward.store.checkpoint import load_checkpoint
from edward.store.locations import SAMPLE_CORPUS, STARTER
from edward.train.settings.layers import build_config, file_settings, preset_settings
from edward_export import validate


def lines(split, language):
    return (SAMPLE_CORPUS / f"{split}.{language}").read_text(encoding="utf-8").splitlines()


def test_the_starter_is_small_and_is_what_its_recipe_describes():
    starter = load_checkpoint("starter")
    recipe = preset_settings("starter") | file_settings(STARTER.parent / "recipe.toml")
    assert starter.description.model == build_config(recipe).model
    assert sum(file.stat().st_size for file in STARTER.iterdir()) <= 25e6
    assert all(1.15 <= variant.active_experts <= 1.7 for variant in inspect("starter").variants)


@pytest.mark.parametrize("width", [64, 128, 256])
def test_no_expert_is_dead(width):
    starter = load_checkpoint("starter")  # Both directions, since an expert may serve mostly one.
    assert expert_use(starter, starter.sample, width).least_share > 0.1


@pytest.mark.parametrize("routing", ["sparse", "dense"])
def test_int8_is_well_inside_its_gate(routing, bundle_for):
    verdict = validate(bundle_for(routing=routing))
    assert verdict.median_kl < 1e-3 and verdict.top1_agreement > 0.98


def test_its_validation_sample_is_the_packaged_one_and_apart_from_the_fine_tuning_pairs():
    sources = [pair.source for pair in load_checkpoint("starter").sample]
    assert sources == lines("valid", "de") + lines("valid", "en")
    assert len(lines("valid", "de")) >= 100
    assert not set(sources) & {*lines("train", "de"), *lines("train", "en")}


def test_packing_leaves_the_corpus_and_the_optimiser_behind(tiny_checkpoint, tmp_path):
    pack(tiny_checkpoint, tmp_path / "packed")
    assert load_checkpoint(tmp_path / "packed").sample == load_checkpoint("starter").sample
    assert not (tmp_path / "packed" / "resume.safetensors").exists()


@pytest.mark.parametrize("language", ["de", "en"])
def test_no_packaged_sentence_is_tatoebas(real_data, language):
    packaged = {*lines("train", language), *lines("valid", language)}
    for split in ("train", "valid", "test"):
        with gzip.open(real_data / f"tatoeba/de-en/{split}.{language}.gz", "rt") as file:
            assert packaged.isdisjoint(line.strip() for line in file)


def test_its_quality_on_tatoeba(real_data):
    results = evaluate("starter", real_data / "tatoeba/de-en", widths=[64, 256])
    bleu = {(result.direction, result.width): result.bleu for result in results}
    assert bleu["de-en", 256] >= 36 and bleu["en-de", 256] >= 30
    assert all(bleu[direction, 256] - bleu[direction, 64] <= 2 for direction in ("de-en", "en-de"))
    assert all(1.15 <= result.active_experts <= 1.7 for result in results)
