import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from edward.model.config import ModelConfig
from edward.model.experts import Experts, MixtureOfExperts, Pass

CONFIG = ModelConfig(size=16, heads=2, widths=(4, 8, 32), direction_size=4)


def random_case(seed):
    torch.manual_seed(seed)
    block = MixtureOfExperts(CONFIG).eval()
    for weight in (block.film.weight, block.router.threshold.weight):
        torch.nn.init.normal_(weight)
    real_bs = torch.arange(5) < torch.tensor([[5], [3], [1]])
    return block, torch.randn(3, 5, 16), torch.randn(3, 4), real_bs


def run(block, x_bsd, direction_bc, real_bs, width, dense=False):
    run = Pass(width, torch.zeros(len(x_bsd)), dense)
    return block(x_bsd, direction_bc, real_bs, run), run.routings[0]


@given(seed=st.integers(0, 1000), width=st.integers(4, 32), idle_expert=st.booleans())
def test_sparse_and_dense_forms_give_the_same_outputs_and_gradients(seed, width, idle_expert):
    block, x_bsd, direction_bc, real_bs = random_case(seed)
    if idle_expert:
        block.router.score.bias.data[2] = -30
    inputs = [x_bsd.requires_grad_(), direction_bc.requires_grad_(), *block.parameters()]
    probe = torch.randn_like(x_bsd)
    results = []
    for dense in (False, True):
        output, _ = run(block, x_bsd, direction_bc, real_bs, width, dense)
        results.append([output, *torch.autograd.grad((output * probe).sum(), inputs)])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)


def test_block_follows_the_method_token_by_token():
    block, x_bsd, direction_bc, real_bs = random_case(0)
    output_bsd, routing = run(block, x_bsd, direction_bc, real_bs, width=8)

    def expert(bank, index, x):
        hidden = F.silu(bank.gate[index, :8] @ x) * (bank.up[index, :8] @ x)
        return (32 / 8) ** 0.5 * hidden @ bank.down[index, :8]

    for b, s in real_bs.nonzero().tolist():
        x, e = x_bsd[b, s], direction_bc[b]
        score = torch.sigmoid(block.router.score(x))
        threshold = 0.05 + 0.55 * torch.sigmoid(block.router.threshold(e))
        chosen = (score > threshold) | (score == score.max())
        gate = chosen * score / (chosen * score).sum()
        gamma, beta = block.film(e).chunk(2)
        expected = sum(gate[i] * expert(block.routed, i, x) for i in range(4))
        expected += 0.1 * expert(block.shared, 0, (1 + gamma) * x + beta)
        torch.testing.assert_close(output_bsd[b, s], expected, atol=1e-5, rtol=1e-4)
    assert len(routing.active_te.sum(-1).unique()) > 2  # The case did vary its number of experts.


def test_one_expert_runs_even_when_no_score_reaches_the_threshold():
    block, x_bsd, direction_bc, real_bs = random_case(0)
    block.router.score.bias.data -= 20
    _, routing = run(block, x_bsd, direction_bc, real_bs, width=8)
    assert routing.active_te.sum(-1).tolist() == real_bs.flatten().tolist()
    torch.testing.assert_close(routing.gate_te.sum(-1), real_bs.flatten().float())


def test_the_threshold_learns_through_the_hard_choice():
    block, x_bsd, direction_bc, real_bs = random_case(0)
    run(block, x_bsd, direction_bc, real_bs, width=8)[1].active_te.sum().backward()
    assert block.router.threshold.bias.grad.item() < 0


@pytest.mark.parametrize("width", [64, 200, 512])
def test_psi_keeps_the_expected_norm(width):
    torch.manual_seed(0)
    config = ModelConfig(size=64, widths=(1024,))
    experts, x_td, gate_te = Experts(1, config), torch.randn(500, 64), torch.ones(500, 1)
    narrow, wide = (experts.dense(x_td, gate_te, w).square().mean().item() for w in (width, 1024))
    assert narrow == pytest.approx(wide, rel=0.15)
