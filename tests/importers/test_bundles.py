"""An imported model exports like any other."""

import copy
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from edward.inference.reference import Reference
from edward.store.checkpoint import load_checkpoint
from edward.translate import translate
from edward_export import Gate, export
from edward_export.spec import BundleSpec
from edward_export.targets.unbatched import Encode, Step
from edward_export.variant.cut import cut
from edward_export.variant.rescaling import measure
from edward_runtime import EdwardError, Translator
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_search
from edward_runtime.pack import Pack
from edward_runtime.search.shortlist import UNLISTED

SOURCE, TARGET = [*range(40, 58), 1], list(range(70, 86))


@pytest.fixture(scope="module")
def few_pairs(held_out, tmp_path_factory):
    path = tmp_path_factory.mktemp("corpus") / "valid.tsv"
    path.write_text("".join(f"{a}\t{b}\n" for a, b in [("en", "de"), *held_out[:4]]), "utf-8")
    return path


def reference_logits(checkpoint, width, direction):
    decoding = Reference(checkpoint.model, width).encode(
        np.array([SOURCE]), np.array([len(SOURCE)]), checkpoint.directions.index(direction)
    )
    return np.concatenate([decoding.step(np.array([token])) for token in TARGET])


@torch.no_grad()
def padded_logits(variant, slots=24):
    """As a mobile target runs it: one sentence, with a padded source and past."""
    source_1s = torch.tensor([SOURCE + [0] * (slots - len(SOURCE))])
    mask_1s, direction_1 = (torch.arange(slots) < len(SOURCE))[None], torch.tensor([0])
    memories = Encode(variant)(source_1s, mask_1s, direction_1)
    pasts, logits = [torch.zeros_like(memory) for memory in memories], []
    for position, token in enumerate(TARGET):
        now = torch.tensor([token]), torch.tensor([position])
        logits_1v, *added = Step(variant)(*now, mask_1s, direction_1, *memories, *pasts)
        for past, new in zip(pasts, added, strict=True):
            past[:, :, position] = new[:, :, 0]
        logits.append(logits_1v)
    return torch.cat(logits).float().numpy()


def test_a_narrow_bundle_of_a_later_direction_passes_the_fp32_gate(
    kind, imported, few_pairs, tmp_path
):
    [bundle] = export(
        imported(kind),
        widths=[32],
        precisions=["fp32"],
        directions=["en-de"],
        validate_on=few_pairs,
        gate=Gate(min_chrf=0),
        out=tmp_path / "bundle",
    )
    assert bundle.validation.passed, bundle.validation.failures
    text = "Good morning, <b>{name}</b> 🙂"
    [expected] = translate(imported(kind), [text], direction="en-de", width=32)
    assert Translator.load(bundle.path).translate(text) == expected
    assert all(span in expected for span in ("<b>", "{name}", "🙂"))

    readme = (bundle.path / "README.md").read_text(encoding="utf-8")
    assert "cc-by-4.0" in readme and "Developed by A Model Maker" in readme


def test_int8_stays_close(kind, imported, bundle_for):
    checkpoint = load_checkpoint(imported(kind))
    search = load_search(Bundle.open(bundle_for(checkpoint.path, width=32)))
    direction = checkpoint.directions.index("en-de")
    decoding = search.backend.encode(np.array([SOURCE]), np.array([len(SOURCE)]), direction)
    actual_tv = np.concatenate([decoding.step(np.array([token])) for token in TARGET])
    expected_tv = reference_logits(checkpoint, 32, "en-de")
    assert np.abs(actual_tv - expected_tv).mean() < 0.05 * expected_tv[:, :-1].std()


def test_a_padded_past_gives_the_same_logits(kind, imported):
    checkpoint = load_checkpoint(imported(kind))
    variant = cut(checkpoint, BundleSpec(48, ("en-de",), "dense"))
    expected_tv = reference_logits(checkpoint, 48, "en-de")
    np.testing.assert_allclose(padded_logits(variant), expected_tv, atol=1e-4)


def test_a_residual_stream_beyond_fp16_is_scaled_into_its_range(imported):
    checkpoint = load_checkpoint(imported("t5"))
    loud = replace(checkpoint, model=copy.deepcopy(checkpoint.model))
    for layer in (loud.model.encoder[-1], loud.model.decoder[-1]):
        layer.experts.shared.up *= 300
        layer.experts.shared.down *= 300
    spec, expected_tv = BundleSpec(64, ("en-de",), "dense"), reference_logits(loud, 64, "en-de")
    np.testing.assert_allclose(padded_logits(cut(loud, spec)), expected_tv, atol=1e-4)
    np.testing.assert_allclose(padded_logits(cut(loud, spec).half()), expected_tv, atol=0.05)
    assert measure(loud, 64).residual_peak ** 2 > torch.finfo(torch.half).max


def test_loud_channels_are_levelled_for_int8(kind, imported):
    checkpoint = load_checkpoint(imported(kind))
    model, pre_norm = checkpoint.model, checkpoint.model.config.norm_placement == "pre"
    name = "decoder_norm" if pre_norm else "decoder.0.experts_norm"
    names = [name, "encoder.0.experts_norm"] if pre_norm else [name]
    for name in names:
        model.get_submodule(name).weight[3] = 100
    variant = cut(checkpoint, BundleSpec(64, ("en-de",), "dense"))
    assert all(variant.model.get_submodule(name).weight[3] < 50 for name in names)
    expected_tv = reference_logits(checkpoint, 64, "en-de")
    np.testing.assert_allclose(padded_logits(variant), expected_tv, atol=1e-3)


def test_the_prefix_counts_towards_the_limit(imported, bundle_for):
    bundle = Bundle.open(bundle_for(imported("t5"), width=32))
    search, lengths = load_search(bundle), []

    class Mute:
        def encode(self, source_bs, length_b, direction):
            lengths.append(source_bs.shape[1])
            return self

        def step(self, token_b):
            return np.eye(4, dtype=np.float32)[[search.vocabulary.end] * len(token_b)]

    translator = Translator(
        Pack(replace(search, backend=Mute(), max_length=64), ["en-fr", "en-de"])
    )
    for direction in translator.directions:
        for words in range(1, 64):
            translator.translate("a " * words, direction)
    assert max(lengths) == 64


@pytest.mark.parametrize("prefixes", [[["▁no-such-piece"], []], [[]], [["▁"] * 255, []]])
def test_a_bundle_with_broken_prefixes_is_refused(prefixes, imported, bundle_for, tmp_path):
    bundle = shutil.copytree(bundle_for(imported("t5"), width=32), tmp_path / "bundle")
    manifest = json.loads((bundle / "manifest.json").read_bytes())
    (bundle / "manifest.json").write_text(json.dumps(manifest | {"prefixes": prefixes}))
    with pytest.raises(EdwardError, match="prefix"):
        Translator.load(bundle)


@pytest.mark.parametrize("target", ["executorch", "coreml", "litert"])
def test_t5_exports_to_a_mobile_target(target, imported, bundle_for, tmp_path):
    """Its distance bias is the one part that has to know of their padded past."""
    config = shutil.copytree(imported("t5"), tmp_path / "t5") / "config.json"
    described = json.loads(config.read_bytes())
    described["model"]["max_length"] = 64  # A longer one has more buckets to convert.
    config.write_text(json.dumps(described))
    checkpoint = load_checkpoint(config.parent)
    bundle = Bundle.open(bundle_for(checkpoint.path, 32, target, directions=["en-de"]))
    decoding = load_search(bundle).backend.encode(np.array([SOURCE]), np.array([len(SOURCE)]), 0)
    actual_tv = np.concatenate([decoding.step(np.array([token])) for token in TARGET])
    expected_tv = reference_logits(checkpoint, 32, "en-de")
    assert np.abs(actual_tv - expected_tv).mean() < 0.05 * expected_tv.std()


def test_calibration_gives_a_shortlist_that_changes_no_listed_logit(kind, imported, bundle_for):
    options = {"precision": "fp32", "directions": ["en-de"]}
    whole, listed = (
        load_search(Bundle.open(bundle_for(imported(kind), 32, shortlist=words, **options)))
        for words in (None, 256)
    )
    [whole_v], [listed_v] = (next(s.force([SOURCE], [[5]], 0)) for s in (whole, listed))
    is_listed_v = listed_v != UNLISTED
    assert is_listed_v.sum() == 256 and is_listed_v[[*SOURCE, whole.vocabulary.end]].all()
    np.testing.assert_allclose(listed_v[is_listed_v], whole_v[is_listed_v], atol=1e-4)
