import torch
from hypothesis import given
from hypothesis import strategies as st

from edward_export.quantisation import INT4_GROUP, to_int4, to_int8

weights = st.builds(
    lambda seed, groups, power: (
        torch.randn(5, groups * INT4_GROUP, generator=torch.Generator().manual_seed(seed))
        * torch.tensor([0, 1, 1, 1, 10.0**power])[:, None]
    ),
    st.integers(0, 1000),
    st.integers(1, 3),
    st.integers(-6, 4),
)


def relative_error(rounded, weight_oi):
    restored_oi = rounded.level_oi.unflatten(1, (rounded.scale_og.shape[1], -1))
    restored_oi = (restored_oi * rounded.scale_og[..., None]).flatten(1)
    return (restored_oi - weight_oi).norm(dim=1) / weight_oi.norm(dim=1).clamp_min(1e-30)


@given(weights)
def test_each_row_keeps_its_precision_whatever_the_size_of_the_others(weight_oi):
    rounded = to_int4(weight_oi)
    assert rounded.level_oi.min() >= -8 and rounded.level_oi.max() <= 7
    assert relative_error(rounded, weight_oi).max() < 0.16
    rounded = to_int8(weight_oi)
    assert (
        0.501 * rounded.scale_o >= (rounded.level_oi * rounded.scale_o[:, None] - weight_oi).abs().T
    ).all()
