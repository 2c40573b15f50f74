import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs

from edward.inference.reference import Reference
from edward.inspect import inspect
from edward.model.attention import SSRU
from edward.model.config import ModelConfig
from edward.model.experts import Pass
from edward.model.noise import Dropout, seeded_noise
from edward.model.transformer import Embedding, Transformer
from edward_runtime.search.backend import pad

CONFIG = ModelConfig(
    size=16, heads=2, encoder_layers=2, decoder_layers=2, widths=(4, 16), vocabulary_size=300
)
tokens = st.integers(4, 299)


FAMILIES = {
    "ours": {},
    "firefox": {
        "decoder": "ssru",
        "source_vocabulary_size": 310,
        "positions": "marian",
        "zero_start": True,
        "norm_placement": "post",
        "biases": True,
    },
    "m2m": {"positions": "marian", "position_offset": 2},
    "mbart": {"positions": "learned", "embedding_norm": True},
    "distances": {"decoder": "ssru", "max_distance": 3},
}


@given(
    sources=st.lists(st.lists(tokens, min_size=1, max_size=9), min_size=1, max_size=3),
    target=st.lists(tokens, min_size=1, max_size=5),
    family=st.sampled_from(list(FAMILIES)),
)
def test_cached_decoding_of_a_padded_batch_equals_full_decoding_of_each_sentence(
    sources, target, family
):
    torch.manual_seed(0)
    config = structs.replace(CONFIG, **FAMILIES[family])
    model = Transformer(config, directions=2).eval().requires_grad_(False)
    decoding = Reference(model, 8).encode(*pad(sources, 0), direction=1)
    cached_btv = np.stack([decoding.step(np.full(len(sources), token)) for token in target], axis=1)

    for source, cached_tv in zip(sources, cached_btv, strict=True):
        source_bs, target_bt = torch.tensor([source]), torch.tensor([target])
        run = Pass(8, torch.tensor([1]))
        state_btd = model(source_bs, source_bs > 0, target_bt, target_bt > 0, run)
        np.testing.assert_allclose(cached_tv, model.embedding.logits(state_btd)[0], atol=1e-4)


def test_ssru_follows_its_formula():
    unit, x_1td = SSRU(structs.replace(CONFIG, biases=True)), torch.randn(1, 4, 16)
    cell_d = torch.zeros(16)
    for x_d, output_d in zip(x_1td[0], unit(x_1td, None, None)[0][0], strict=True):
        candidate_d, forget_d = unit.candidate_forget(x_d).chunk(2)
        cell_d = forget_d.sigmoid() * cell_d + (1 - forget_d.sigmoid()) * candidate_d
        torch.testing.assert_close(output_d, cell_d.relu())


def test_marian_starts_from_its_positions_alone_and_each_side_has_its_own_table():
    embedding = Embedding(structs.replace(CONFIG, **FAMILIES["firefox"]), directions=1)
    angle_tf = torch.arange(2)[:, None] * 10_000 ** (-torch.arange(8) / 7)
    position_td = torch.cat([angle_tf.sin(), angle_tf.cos()], dim=-1)
    fed = torch.tensor([[7, 9]]), torch.arange(2), torch.tensor([0])
    source_td = 4 * embedding.source_tokens[[7, 9]]
    target_td = 4 * embedding.tokens[[7, 9]] * torch.tensor([[0], [1]])
    torch.testing.assert_close(embedding("source", *fed)[0], source_td + position_td)
    torch.testing.assert_close(embedding("target", *fed)[0], target_td + position_td)


def test_paper_preset_has_the_papers_parameter_counts():
    by_width = {variant.width: variant for variant in inspect(preset="paper").variants}
    assert by_width[2048].active_parameters == pytest.approx(161e6, rel=0.05)
    assert by_width[1024].active_parameters == pytest.approx(102e6, rel=0.05)
    assert 51e6 <= by_width[256].active_parameters <= 59e6
    ratio = by_width[2048].total_parameters / by_width[256].total_parameters
    assert ratio == pytest.approx(4, rel=0.05)


def test_dropout_keeps_the_mean_and_repeats_under_a_seed():
    outputs = []
    for _ in range(2):
        with seeded_noise(7, torch.device("cpu")):
            outputs.append(Dropout(0.25)(torch.ones(10_000)))
    assert torch.equal(*outputs)
    assert (outputs[0] == 0).float().mean().item() == pytest.approx(0.25, abs=0.02)
    assert outputs[0].mean().item() == pytest.approx(1, abs=0.03)
