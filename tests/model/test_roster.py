import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from edward.inference.dials import Dials
from edward.inference.reference import Reference
from edward.model.config import ModelConfig
from edward.model.experts import Pass
from edward.model.transformer import Transformer
from edward_runtime.search.backend import pad

SIZES = {"size": 16, "heads": 2, "encoder_layers": 1, "widths": (8,), "vocabulary_size": 40}
SOURCES, TARGET = [[5, 6, 7], [8, 9]], [1, 11, 12]


def model_of(**fields):
    torch.manual_seed(0)
    model = Transformer(ModelConfig(**SIZES, **fields), 1).eval().requires_grad_(False)
    for weight in model.parameters():
        weight += 0.2 * torch.randn_like(weight)
    return model


def predictions(model, dials, sources=SOURCES):
    decoding = Reference(model, 8, dials).encode(*pad(sources, 0), 0)
    logits = [decoding.step(np.full(len(sources), token)) for token in TARGET]
    return torch.from_numpy(np.stack(logits, axis=1)).softmax(-1)


def one_routing_at_a_time(model, dials, source):
    """Each is an ordinary step after the clean cache, and only the first one's cache is kept."""
    real_1s = torch.ones(1, len(source), dtype=torch.bool)
    run = Pass(8, torch.tensor([0]), dials=dials)
    memories = model.encode(torch.tensor([source]), real_1s, run)
    pasts, noise_plne = model.empty_pasts(memories), Reference(model, 8, dials).noise_plne
    for position, token in enumerate(TARGET):
        fed = torch.tensor([token]), torch.tensor([position]), pasts, memories, real_1s, run
        steps = [model.step(*fed, noise_lne=one) for one in noise_plne[position].split(1, dim=1)]
        pasts = steps[0][1]
        states_nd = torch.cat([state_11d[0] for state_11d, _ in steps])
        yield model.embedding.logits(states_nd).softmax(-1).mean(0)


@settings(max_examples=25)
@given(
    router=st.sampled_from(["threshold", "top_k"]),
    layers=st.integers(1, 3),
    decoder=st.sampled_from(["attention", "ssru"]),
    max_distance=st.sampled_from([0, 2]),
    norm_placement=st.sampled_from(["pre", "post"]),
    dials=st.builds(
        Dials,
        roe=st.integers(2, 3),
        roe_temperature=st.just(2.0),
        seed=st.integers(0, 9),
        max_experts=st.sampled_from([None, 1]),
        alpha=st.sampled_from([None, "token"]),
    ),
)
def test_a_roster_is_the_mean_of_noisy_steps_over_a_clean_cache(layers, dials, **fields):
    model = model_of(decoder_layers=layers, **fields)
    expected = torch.stack(list(one_routing_at_a_time(model, dials, SOURCES[1])))
    torch.testing.assert_close(predictions(model, dials)[1], expected, atol=1e-5, rtol=1e-3)


@pytest.mark.parametrize("router", ["threshold", "top_k"])
def test_only_noise_changes_the_prediction_and_the_seed_repeats_it(router):
    model = model_of(decoder_layers=2, router=router)
    plain = predictions(model, Dials())
    torch.testing.assert_close(predictions(model, Dials(roe=4, roe_temperature=0)), plain)
    one, again, other = (
        predictions(model, Dials(roe=4, roe_temperature=2.0, seed=seed)) for seed in (1, 1, 2)
    )
    assert torch.equal(one, again)
    assert min((one - plain).abs().max(), (one - other).abs().max()) > 1e-3


def test_noise_decides_which_experts_run_but_not_their_scores():
    router = model_of(router="top_k").decoder[0].experts.router
    inputs = (torch.randn(1, 5, 16), None, torch.ones(1, 5))
    score_te = router(*inputs).score_te
    gate_te = router(*inputs, noise_se=torch.tensor([50.0, 0, 0, 90])).gate_te
    chosen_te = score_te * torch.tensor([1, 0, 0, 1])
    torch.testing.assert_close(gate_te, chosen_te / chosen_te.sum(-1, keepdim=True))
