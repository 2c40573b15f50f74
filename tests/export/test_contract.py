"""What must hold for a bundle of any target."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edward.checkpoint import load_checkpoint
from edward.reference import Reference
from edward.starter import sample_sentences
from edward.translate import translate
from edward_export.targets import TARGETS
from edward_runtime import Translator
from edward_runtime.backend import pad
from edward_runtime.backends import load_backend
from edward_runtime.bundle import Bundle

pytestmark = pytest.mark.parametrize("target", TARGETS)
both_routings = pytest.mark.parametrize("routing", ["sparse", "dense"])
WIDTH = 100  # Neither the widest nor a trained one.


@pytest.fixture(scope="module")
def starter():
    return load_checkpoint("starter")


@both_routings
@pytest.mark.parametrize("directions", [(), ("en-de",)])
def test_fp32_logits_equal_the_reference_also_after_a_reordering(
    bundle_for, starter, target, routing, directions
):
    options = {"routing": routing, "directions": directions}
    bundle = Bundle.open(bundle_for("starter", WIDTH, target, "fp32", **options))
    backend, reference = load_backend(bundle, 1), Reference(starter.model, WIDTH)
    lengths = st.sampled_from([1, 2, 7, 20, starter.model.config.max_length])

    @settings(max_examples=10)
    @given(
        lengths=st.lists(lengths, min_size=1, max_size=3),
        direction=st.sampled_from(bundle.manifest.directions),
        seed=st.integers(0, 100),
    )
    def check(lengths, direction, seed):
        chance = np.random.default_rng(seed)
        batch = pad([chance.integers(300, 1000, length) for length in lengths], 0)
        actual = backend.encode(*batch, bundle.manifest.directions.index(direction))
        expected = reference.encode(*batch, starter.directions.index(direction))
        size = len(lengths)
        for _ in range(4):
            token_b = chance.integers(300, 1000, size)
            np.testing.assert_allclose(actual.step(token_b), expected.step(token_b), atol=1e-3)
            rows = chance.integers(0, size, chance.integers(1, 5))
            actual.select(rows), expected.select(rows)
            size = len(rows)

    check()


@pytest.mark.parametrize("beam", [1, 4])
def test_fp32_translates_like_the_reference_whatever_its_batch_mates(bundle_for, target, beam):
    options = {"routing": "dense", "directions": ()}
    translator = Translator.load(bundle_for("starter", WIDTH, target, "fp32", **options))
    lines = sample_sentences("de-en")[:12]
    together = translator.translate_batch(lines, "de-en", beam)
    assert together == [translator.translate(line, "de-en", beam) for line in lines]
    assert together == list(translate("starter", lines, direction="de-en", width=WIDTH, beam=beam))


@both_routings
def test_int8_stores_each_weight_once(bundle_for, target, routing):
    bundle = Bundle.open(bundle_for(target=target, routing=routing))
    parameters = bundle.manifest.variant.total_parameters
    assert bundle.bytes <= 1.15 * parameters + 1e6
    # The allowance above is large beside the starter, and could hide a second embedding.
    assert bundle.bytes - bundle.manifest.files["vocabulary.model"].bytes <= 1.1 * parameters


def test_no_state_leaks_from_one_sentence_to_the_next(bundle_for, target):
    translator, lines = Translator.load(bundle_for(target=target)), sample_sentences("en-de")[:6]
    forwards = [translator.translate(line, "en-de") for line in lines]
    assert forwards[::-1] == [translator.translate(line, "en-de") for line in lines[::-1]]
