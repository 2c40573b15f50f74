"""The roster's noise, and samples and their consensus."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edward.starter import starter_sentences
from edward_runtime import EdwardError, Translator
from edward_runtime.search import random_numbers
from edward_runtime.search.consensus import Sampling, most_agreed
from edward_runtime.search.roster import Roster


def test_the_hash_is_splitmix64():
    # Its first output from the state 0, which other runtimes must match.
    assert random_numbers.uniform(0) == ((0xE220A8397B1DCDAF >> 40) + 0.5) / 2**24


@pytest.mark.parametrize(
    ("kind", "mean", "spread"),
    [("gumbel", np.euler_gamma, np.pi / 6**0.5), ("logistic", 0, np.pi / 3**0.5)],
)
def test_noise_has_its_distribution_and_each_layers_temperature(kind, mean, spread):
    noise_plne = Roster(9, (0, 0.5, 2)).noise(kind, 500, 3, 4)
    assert not noise_plne[:, :, 0].any() and not noise_plne[:, 0].any()
    drawn = [noise_plne[:, layer, 1:].ravel() / scale for layer, scale in ((1, 0.5), (2, 2))]
    for one in drawn:
        assert (one.mean(), one.std()) == pytest.approx((mean, spread), abs=0.05)
    assert abs(np.corrcoef(*drawn)[0, 1]) < 0.03


@given(routings=st.integers(2, 8), positions=st.integers(1, 8), seed=st.integers(0, 2**32 - 1))
def test_a_larger_roster_begins_with_the_smaller_one(routings, positions, seed):
    small, large = Roster(routings, seed=seed), Roster(9, seed=seed)
    expected = large.noise("gumbel", 9, 2, 4)[:positions, :, :routings]
    np.testing.assert_array_equal(small.noise("gumbel", positions, 2, 4), expected)


@pytest.mark.parametrize(
    "settings",
    [(0,), (65,), (2.5,), (8, -1), (8, float("nan")), (8, "auto"), (8, (0.1, 11)), (8, 0.1, -1)],
)
def test_a_roster_refuses_bad_settings(settings):
    with pytest.raises(EdwardError, match="Choose"):
        Roster(*settings)


class Dice:
    """A backend that predicts the same for every row."""

    PROBABILITIES = np.array([0.6, 0.3, 0.09, 0.01], np.float32)

    def encode(self, source_bs, length_b, direction):
        self.sentences_read = len(source_bs)
        return self

    def step(self, token_b):
        return np.tile(np.log(self.PROBABILITIES), (len(token_b), 1))

    def select(self, rows):
        pass


def test_greedy_search_over_noisy_logits_samples_all_but_the_unlikely():
    dice, ids_b = Dice(), np.ones(100, np.int64)
    decoding = Sampling(dice, 50, seed=0).encode(ids_b[:, None], ids_b, 0)
    token_tb = np.stack([decoding.step(ids_b).argmax(-1) for _ in range(200)])
    share_v = np.bincount(token_tb.ravel(), minlength=4) / token_tb.size
    sharpened_v = Dice.PROBABILITIES[:3] ** 2  # By a temperature of 0.5.
    np.testing.assert_allclose(share_v[:3], sharpened_v / sharpened_v.sum(), atol=0.015)
    assert (share_v[3], dice.sentences_read) == (0, 2)


@pytest.mark.parametrize(
    ("texts", "winner"),
    [
        (["a bird", "the cat sat", "the cat sat down", "the cat sits"], 1),
        (["yes", "no", "no"], 1),
        (["yes", "no"], 0),
        (["x", "", ""], 1),
    ],
)
def test_the_consensus_is_the_text_nearest_to_the_others(texts, winner):
    assert most_agreed(texts) == winner


def test_a_consensus_follows_its_seed_and_not_its_batch_mates(bundle_for):
    translator = Translator.load(bundle_for(precision="fp32"))
    lines = starter_sentences("en-de")[:30]
    one, other = (translator.translate_batch(lines, "en-de", samples=5, seed=s) for s in (1, 2))
    assert one != other
    assert one == ["".join(translator.stream(line, "en-de", samples=5, seed=1)) for line in lines]
    # Of two candidates each is as near to the other, so the search's own stands.
    searched = translator.translate_batch(lines, "en-de", beam=2)
    assert translator.translate_batch(lines, "en-de", beam=2, samples=2) == searched
