import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from edward.model.router import Routing
from edward.train import prediction_loss as fused
from edward.train.config import TrainConfig
from edward.train.learner import learning_rate
from edward.train.muon import orthogonalise
from edward.train.objective import routing_loss


def plain_loss(state_ptd, embedding_vd, label_t, smoothing, consistency):
    logits = state_ptd @ embedding_vd.T
    entropies = [
        F.cross_entropy(own, label_t, label_smoothing=smoothing, reduction="sum") for own in logits
    ]
    log_p, log_q = logits[0].log_softmax(-1), logits[-1].log_softmax(-1)
    both_ways = sum(
        F.kl_div(a, b, log_target=True, reduction="sum")
        for a, b in ((log_p, log_q), (log_q, log_p))
    )
    return sum(entropies) / len(logits) + consistency * both_ways / 2


@given(
    passes=st.integers(1, 2),
    tokens=st.sampled_from([1, 64, 150]),
    smoothing=st.sampled_from([0, 0.1]),
    consistency=st.sampled_from([0, 1, 5]),
)
def test_fused_loss_and_gradients_equal_the_plain_formula(passes, tokens, smoothing, consistency):
    torch.manual_seed(tokens)
    inputs = [
        torch.randn(shape, dtype=torch.float64, requires_grad=True)
        for shape in ((passes, tokens, 8), (30, 8))
    ]
    label_t, results = torch.randint(30, (tokens,)), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fused, "_CPU_CHUNK", 1)  # So that 150 tokens take several chunks.
        for loss_of in (fused.prediction_loss, plain_loss):
            loss = 0.3 * loss_of(*inputs, label_t, smoothing, consistency)
            results.append([loss, *torch.autograd.grad(loss, inputs)])
    torch.testing.assert_close(*results)


def test_routing_loss_follows_the_method_and_ignores_padding():
    score_te = torch.tensor([[0.6, 0.2, 0.1, 0.1], [0.8, 0.8, 0.2, 0.2], [0, 0, 0, 0]])
    active_te = (score_te > 0.5).float()
    routing = Routing(score_te, active_te, active_te, real_t=torch.tensor([1.0, 1, 0]))
    sparsity, balance = (1.5 - 1.25) ** 2, 4 * (2 / 3 * 0.5 + 1 / 3 * 0.3)
    expected = 0.1 * sparsity + 0.01 * balance
    assert routing_loss(routing, TrainConfig()).item() == pytest.approx(expected)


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
