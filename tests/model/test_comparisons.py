"""The baselines, the ablations and the decoder's exits, each a config of the one model."""

import pytest
import torch
import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from edward.inference.dials import Dials
from edward.model.config import ModelConfig
from edward.model.experts import Experts, MixtureOfExperts, Pass
from edward.model.transformer import Transformer
from edward.model.weights import count_parameters, inherited_weights
from edward_export.variant.folding import fold
from edward_runtime import EdwardError

SMALL = ModelConfig(
    size=16, heads=2, encoder_layers=1, decoder_layers=3, widths=(4, 8), vocabulary_size=50
)
ROUTERS = [{}, *({"router": "top_k", "top_k": k} for k in (1, 2, 3))]
configs = st.builds(
    lambda router, **fields: structs.replace(SMALL, **router, **fields),
    st.sampled_from(ROUTERS),
    shared=st.sampled_from(["direction", "common", "none"]),
    narrowing=st.sampled_from(["psi", "repair", "none"]),
    expert_gain=st.sampled_from([1.0, 0.3]),
    biases=st.booleans(),
)
dials = st.builds(
    Dials,
    max_experts=st.sampled_from([None, 1, 2, 3]),
    alpha=st.sampled_from([None, "token", 0.8]),
)


def scrambled(module):
    """No weight keeps a start of zero or one, behind which a fault could hide."""
    for weight in module.parameters():
        weight.data += 0.3 * torch.randn_like(weight)
    return module.eval()


def block_of(config):
    torch.manual_seed(0)
    return scrambled(MixtureOfExperts(config)), torch.randn(2, 9, 16), torch.randn(2, 32)


def routed(config, dials):
    block, x_bsd, direction_bc = block_of(config)
    return block.router(x_bsd, direction_bc, torch.ones(2, 9), dials)


def sentences(device="cpu"):
    ids_bs = torch.arange(10, device=device).view(2, 5)
    return ids_bs, ids_bs < 9, ids_bs, ids_bs < 9


@pytest.mark.parametrize("k", [1, 2])
def test_switch_keeps_its_probability_and_gshard_shares_out_its_two(k):
    block, x_bsd, direction_bc = block_of(structs.replace(SMALL, router="top_k", top_k=k))
    routing = block.router(x_bsd, direction_bc, torch.ones(2, 9))
    probability_te = F.linear(x_bsd, block.router.score.weight).softmax(-1).flatten(0, 1)
    best_tk, expert_tk = probability_te.topk(k)
    best_tk = best_tk if k == 1 else best_tk / best_tk.sum(-1, keepdim=True)
    torch.testing.assert_close(routing.gate_te, torch.zeros(18, 4).scatter(1, expert_tk, best_tk))
    torch.testing.assert_close(routing.score_te, probability_te)
    [gradient] = torch.autograd.grad(routing.gate_te.square().sum(), block.router.score.weight)
    assert gradient.abs().max() > 0.01


def test_a_top_k_router_runs_k_experts_also_when_scores_tie():
    block, x_bsd, direction_bc = block_of(structs.replace(SMALL, router="top_k"))
    routing = block.router(0 * x_bsd, direction_bc, torch.ones(2, 9))
    assert routing.active_te.sum(-1).unique().tolist() == [2]


@given(config=configs)
def test_sparse_and_dense_forms_give_the_same_gradients(config):
    block, x_bsd, direction_bc = block_of(config)
    gradients = []
    for dense in (False, True):
        output = block(x_bsd, direction_bc, torch.ones(2, 9), Pass(4, None, dense))
        gradients.append(torch.autograd.grad(output.square().mean(), list(block.parameters())))
    torch.testing.assert_close(*gradients, atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("router", ROUTERS)
def test_a_dense_pass_needs_no_value_on_the_host(router):
    model = Transformer(structs.replace(SMALL, depths=(1,), **router), 2).to("meta")
    run = Pass(4, torch.zeros(2, dtype=torch.long, device="meta"), dense=True)
    torch.stack(model.exits(*sentences("meta"), run)).sum().backward()
    assert model.embedding.tokens.grad.is_meta  # Which has shapes, and raises if a value is read.


def test_only_the_direction_aware_expert_tells_directions_apart():
    for shared, differs in {"direction": True, "common": False, "none": False}.items():
        block, x_bsd, direction_bc = block_of(structs.replace(SMALL, router="top_k", shared=shared))
        one, other = (
            block(x_bsd, e, torch.ones(2, 9), Pass(4, None)) for e in (direction_bc, -direction_bc)
        )
        assert torch.equal(one, other) != differs


def test_without_psi_a_width_is_a_plain_slice():
    experts = Experts(1, structs.replace(SMALL, narrowing="none"))
    assert torch.equal(experts.cut(4).down, experts.down[:, :4])


@given(config=configs)
def test_the_gain_scales_the_output_weights_of_every_width(config):
    quiet = scrambled(Experts(2, structs.replace(config, expert_gain=0.25)))
    plain = Experts(2, structs.replace(config, expert_gain=1.0))
    plain.load_state_dict(quiet.state_dict())
    for width in range(config.widths[0], config.widths[-1] + 1):
        assert torch.equal(4 * quiet.cut(width).down, plain.cut(width).down)


@given(config=configs, cap=st.integers(1, 4))
def test_a_cap_keeps_the_best_experts_and_the_tokens_alpha_keeps_the_norm(config, cap):
    full, capped = routed(config, Dials()), routed(config, Dials(max_experts=cap))
    corrected = routed(config, Dials(max_experts=cap, alpha="token"))
    best_te = torch.zeros(18, 4).scatter(1, full.score_te.topk(cap).indices, 1)
    assert torch.equal(capped.active_te, full.active_te * best_te)
    torch.testing.assert_close(capped.gate_te.sum(-1), full.gate_te.sum(-1))
    alpha_t = full.gate_te.norm(dim=-1) / capped.gate_te.norm(dim=-1)
    torch.testing.assert_close(corrected.gate_te, capped.gate_te * alpha_t[:, None])
    halved = routed(config, Dials(max_experts=cap, alpha=0.5))
    torch.testing.assert_close(halved.gate_te, capped.gate_te / 2)


@pytest.mark.parametrize("routing", ["sparse", "dense"])
@pytest.mark.parametrize("router", ROUTERS)
@given(config=configs, dials=dials, directions=st.integers(1, 2), noisy=st.booleans())
@torch.no_grad()
def test_a_folded_block_computes_the_same(routing, router, config, dials, directions, noisy):
    block, x_bsd, direction_bc = block_of(
        structs.replace(config, **{"router": "threshold"} | router)
    )
    noise_te = torch.randn(9, 4) if noisy else None
    run = Pass(4, None, dials=dials, noise_te=noise_te)
    expected = block(x_bsd, direction_bc[[directions - 1] * 2], torch.ones(2, 9), run)
    folded = fold(block, direction_bc[:directions], 4, routing, dials)
    output = folded(x_bsd, torch.tensor([directions - 1]), torch.ones(2, 9), run)
    torch.testing.assert_close(output, expected, atol=1e-3, rtol=1e-4)


def test_one_pass_gives_what_each_depth_gives_alone():
    model = scrambled(Transformer(structs.replace(SMALL, depths=(1, 2)), 2))
    direction_b = torch.tensor([0, 1])
    exits = model.exits(*sentences(), Pass(4, direction_b))
    for depth, state_btd in zip((1, 2, 3), exits, strict=True):
        run = Pass(4, direction_b, depth=depth)
        assert torch.equal(model(*sentences(), run), state_btd)
        assert len(run.routings) == 1 + depth
        assert torch.equal(model.at_depth(depth)(*sentences(), Pass(4, direction_b)), state_btd)
    assert (len(model.decoder), len(model.exit_norms)) == (3, 2)


def test_a_depth_without_an_exit_is_refused():
    config = structs.replace(SMALL, depths=(1,))
    with pytest.raises(EdwardError, match=r"(?s)not trained to stop.*`decoder_layers=1` or 3"):
        config.check_depth(2)
    with pytest.raises(EdwardError, match="has 3 decoder layers, not 4"):
        config.check_depth(4)
    with pytest.raises(ValueError, match="stay below decoder_layers 3"):
        ModelConfig(decoder_layers=3, depths=(3,))


def test_a_new_exit_starts_with_the_last_norm():
    parent = scrambled(Transformer(structs.replace(SMALL, experts=0, depths=(2,)), 2))
    child = Transformer(structs.replace(SMALL, depths=(1,), shared="none"), 2).eval()
    child.load_state_dict(inherited_weights(parent, child))
    assert torch.equal(child.exit_norm(1).weight, parent.decoder_norm.weight)
    states = [model(*sentences(), Pass(8, torch.tensor([0, 1]))) for model in (parent, child)]
    torch.testing.assert_close(*(state[sentences()[3]] for state in states), atol=1e-4, rtol=1e-4)


def test_parameter_counts_follow_the_config():
    def total(depth=None, **fields):
        return count_parameters(structs.replace(SMALL, **fields), 2, 4, 1, depth).total

    blocks, expert, film, threshold = 4, 3 * 4 * 16, 32 * 2 * 16, 32 + 1
    assert total() - total(shared="common") == blocks * film
    assert total() - total(shared="none") == blocks * (film + expert)
    assert total() - total(router="top_k") == blocks * (threshold + 4)
    assert total(depths=(1,)) == total(narrowing="none") == total()
    assert total(1, depths=(1,)) == total(decoder_layers=1)
    top_2 = count_parameters(structs.replace(SMALL, router="top_k"), 2, 4, 2)
    assert top_2.total - top_2.active == blocks * 2 * expert
