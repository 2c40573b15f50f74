from functools import partial
from itertools import product

import numpy as np
import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from edward.data.prepare.batches import Batch
from edward.model.config import ModelConfig
from edward.model.router import Routing
from edward.model.transformer import Transformer
from edward.train.learner import learning_rate
from edward.train.loss.objective import draw_widths, objective, routing_loss
from edward.train.loss.prediction import prediction_loss
from edward.train.muon import Muon, orthogonalise
from edward.train.settings.config import TrainConfig


def plain_loss(state_xptd, embedding_vd, bias_v, label_t, weight_t, config):
    def entropy(log_p_ptv):
        smoothed = {"label_smoothing": config.label_smoothing, "reduction": "none"}
        each = [F.cross_entropy(own, label_t, **smoothed) for own in log_p_ptv]
        return torch.stack(each).mean(0) @ weight_t

    def kl(log_p, log_q):
        return ((log_p.exp() * (log_p - log_q)).sum(-1) @ weight_t).mean()

    *exits, full = F.linear(state_xptd, embedding_vd, bias_v).log_softmax(-1)
    if len(full) == 1:
        divergence = torch.zeros((), dtype=full.dtype)
    elif config.pairing in ("distil", "sandwich"):
        divergence = kl(full[0].detach(), full[1])
    else:
        divergence = (kl(full[0], full[1]) + kl(full[1], full[0])) / 2
    value, taught = entropy(full) + config.consistency * divergence, config.exit_distillation
    for early in exits:
        own = (1 - taught) * entropy(early) + taught * kl(full.detach(), early)
        value = value + config.exit_weight * own / len(exits)
    return value, entropy(full), divergence


@given(
    shape=st.tuples(st.integers(1, 3), st.integers(1, 2), st.sampled_from([1, 64, 150])),
    config=st.builds(
        TrainConfig,
        label_smoothing=st.sampled_from([0.1, 0]),
        consistency=st.sampled_from([1, 0, 5]),
        pairing=st.sampled_from(["dual", "distil", "sandwich"]),
        exit_weight=st.sampled_from([0.3, 1]),
        exit_distillation=st.sampled_from([0.25, 0, 1]),
    ),
)
def test_fused_loss_and_gradients_equal_the_plain_formula(shape, config):
    tokens = shape[-1]
    torch.manual_seed(tokens)
    inputs = [
        torch.randn(size, dtype=torch.float64, requires_grad=True)
        for size in ((*shape, 8), (30, 8), (30,))
    ]
    label_t, weight_t = torch.randint(30, (tokens,)), torch.rand(tokens, dtype=torch.float64)
    results = []
    for loss_of in (partial(prediction_loss, most_logits=1), plain_loss):  # In several chunks.
        value, *parts = loss_of(*inputs, label_t, weight_t, config)
        results.append([value, *parts, *torch.autograd.grad(0.3 * value, inputs)])
    torch.testing.assert_close(*results)


def small_model(**fields):
    torch.manual_seed(0)
    shape = {"size": 16, "heads": 2, "encoder_layers": 1, "decoder_layers": 2, "widths": (4, 8)}
    return Transformer(ModelConfig(**shape, vocabulary_size=20, **fields), 2).eval()


def ragged_batch():
    """The last row is all padding."""
    source_bs, target_bt, label_bt = torch.randint(20, (3, 3, 5))
    real_bs, real_bt = torch.arange(5) < torch.tensor([[[5], [2], [0]], [[3], [5], [0]]])
    return Batch(source_bs, real_bs, target_bt, label_bt, real_bt, torch.tensor([0, 1, 0]), 8)


def gradients(model, *arguments, **options):
    loss = objective(model, *arguments, **options)
    names, weights = zip(*model.named_parameters(), strict=True)
    found = torch.autograd.grad(loss.value, weights, materialize_grads=True)
    return vars(loss), dict(zip(names, found, strict=True))


@pytest.mark.parametrize(
    "fields", [{}, {"experts": 0}, {"router": "top_k", "top_k": 2}, {"depths": (1,)}]
)
def test_static_shapes_give_the_same_loss_and_gradients(fields):
    model, arguments = small_model(**fields), (ragged_batch(), [8, 4], TrainConfig())
    torch.testing.assert_close(
        gradients(model, *arguments, static=True), gradients(model, *arguments)
    )


def test_an_exit_trains_the_layers_below_it_and_leaves_those_above_alone():
    model, batch = small_model(depths=(1,)), ragged_batch()
    (_, without), (_, with_exit) = (
        gradients(model, batch, [8, 4], TrainConfig(exit_weight=weight)) for weight in (0, 1)
    )
    moved = {name for name in without if not torch.allclose(without[name], with_exit[name])}
    assert any(name.startswith("decoder.0.") for name in moved)
    assert not any(name.startswith(("decoder.1.", "decoder_norm")) for name in moved)


@pytest.mark.parametrize(
    ("pairing", "dropout", "expected"),
    [
        ("dual", 0.1, {(a, b) for a, b in product((1, 2, 4), repeat=2) if a >= b}),
        ("dual", 0.0, {(1,), (2,), (4,), (2, 1), (4, 1), (4, 2)}),
        ("single", 0.1, {(1,), (2,), (4,)}),
        ("rdrop", 0.1, {(1, 1), (2, 2), (4, 4)}),
        ("distil", 0.1, {(a, b) for a, b in product((1, 2, 4), repeat=2) if a >= b}),
        ("anchor", 0.1, {(4, 1), (4, 2), (4, 4)}),
        ("sandwich", 0.1, {(4, 1), (4, 2)}),
    ],
)
def test_each_pairing_draws_its_own_widths(pairing, dropout, expected):
    model, config = ModelConfig(widths=(1, 2, 4), dropout=dropout), TrainConfig(pairing=pairing)
    random = np.random.default_rng(0)
    assert {tuple(draw_widths(model, config, random)) for _ in range(200)} == expected


@pytest.mark.parametrize("thresholded", [True, False])
def test_routing_loss_follows_the_method_and_ignores_padding(thresholded):
    score_te = torch.tensor([[0.6, 0.2, 0.1, 0.1], [0.8, 0.8, 0.2, 0.2], [0, 0, 0, 0]])
    active_te = (score_te > 0.5).float()
    routing = Routing(score_te, active_te, active_te, real_t=torch.tensor([1.0, 1, 0]))
    sparsity, balance = (1.5 - 1.25) ** 2, 4 * (2 / 3 * 0.5 + 1 / 3 * 0.3)
    loss, active = routing_loss([routing, routing], TrainConfig(), thresholded)
    assert loss.item() == pytest.approx(thresholded * 0.1 * sparsity + 0.01 * balance)
    assert active.item() == 1.5


@pytest.mark.parametrize(
    ("step", "expected"), [(5, 0.5), (10, 1), (40, 0.5), (101, (10 / 101) ** 0.5), (160, 0.1025)]
)
def test_learning_rate_warms_up_decays_and_cools(step, expected):
    config = TrainConfig(learning_rate=1, warmup_steps=10, cooldown_start=100, cooldown_steps=100)
    assert learning_rate(step, config) == pytest.approx(expected)


@pytest.mark.parametrize("shape", [(8, 24), (24, 8), (3, 24, 8)])
def test_muon_evens_out_singular_values_and_keeps_the_direction(shape):
    torch.manual_seed(0)
    gradient = 50 * torch.randn(shape)
    step = orthogonalise(gradient)
    assert ((torch.linalg.svdvals(step) - 1).abs() < 0.35).all()
    assert F.cosine_similarity(step.flatten(), gradient.flatten(), dim=0) > 0.9


@pytest.mark.parametrize("even_units", [False, True])
def test_even_units_give_a_unit_with_a_faint_gradient_its_share_of_the_step(even_units):
    torch.manual_seed(0)
    weight_ewd = torch.zeros(2, 64, 8, requires_grad=True)
    weight_ewd.grad = torch.randn(2, 64, 8)
    weight_ewd.grad[:, 32:] /= 10
    Muon([weight_ewd], 0.1, 0.0, stacked=False, even_units=even_units).step()
    share = (weight_ewd[:, 32:].norm() / weight_ewd[:, :32].norm()).item()
    assert share == pytest.approx(1 if even_units else 0.1, rel=0.25)
