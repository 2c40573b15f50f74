"""Which matrices of an int4 bundle stay in int8.

In a small model, the attention and the vocabulary are few of the bytes and most of the error. So
those that lose most for each byte stay in int8, for as long as the bundle stays small enough.
"""

from collections.abc import Mapping, Sequence

import torch.nn.functional as F

from edward.model.config import ModelConfig
from edward.store.checkpoint import vocabulary_files
from edward_export.quantise.calibration_text import Text, predictions
from edward_export.quantise.rounding import INT4_GROUP, Quantised
from edward_export.variant.cut import Variant
from edward_runtime.text.vocabulary import Vocabulary

_ROBUST_SIZE = 256  # From this model size on, every matrix bears four bits.
_GOAL = 0.645  # Of the int8 bundle's size.
_OUT_OF_REACH = 0.75  # A bundle that four bits cannot bring below this is hardly weights at all.
_GRAPHS_AND_DOCUMENTS = 100_000
_SENTENCES = 48


def is_small(config: ModelConfig) -> bool:
    return config.size < _ROBUST_SIZE


def is_expert(matrix: str) -> bool:
    """The experts' weights each lose a tenth of what the others do."""
    return ".experts." in matrix


def sensitive_matrices(
    variant: Variant,
    rounded: Mapping[str, Quantised],
    texts: Sequence[Text],
    vocabulary: Vocabulary,
) -> frozenset[str]:
    """Names among `rounded`, which has each matrix as it would be in four bits."""
    if not is_small(variant.model.config):
        return frozenset()
    candidates = {name: matrix for name, matrix in rounded.items() if not is_expert(name)}
    in_int8 = _int8_bytes(variant, vocabulary)
    in_int4 = in_int8 - sum(map(_saving, rounded.values()))
    if in_int4 > _OUT_OF_REACH * in_int8:
        return frozenset(candidates)
    return most_sensitive(variant, candidates, texts, _GOAL * in_int8 - in_int4)


def most_sensitive(
    variant: Variant, rounded: Mapping[str, Quantised], texts: Sequence[Text], budget: float
) -> frozenset[str]:
    """Those that lose most for each byte, up to `budget` more bytes in all."""
    price = {name: _saving(rounded[name]) for name in sorted(rounded)}
    loss = _losses(variant, {name: rounded[name] for name in price if price[name] <= budget}, texts)
    chosen = set()
    for name in sorted(loss, key=lambda name: -loss[name] / price[name]):
        if price[name] <= budget:
            budget -= price[name]
            chosen.add(name)
    return frozenset(chosen)


def _losses(
    variant: Variant, rounded: Mapping[str, Quantised], texts: Sequence[Text]
) -> dict[str, float]:
    """The KL divergence that each matrix causes alone."""
    texts = [text.first(_SENTENCES // len(texts) + 1) for text in texts]
    exact_tv, losses = predictions(variant, texts), {}
    for name, matrix in rounded.items():
        parameter = variant.get_parameter(name)
        exact_oi, parameter.data = parameter.data, matrix.weight_oi()
        moved_tv = predictions(variant, texts)
        parameter.data = exact_oi
        kl_t = F.kl_div(moved_tv, exact_tv, reduction="none", log_target=True).sum(-1)
        # By roots, or the few tokens whose routing happened to flip would decide.
        losses[name] = kl_t.clamp_min(0).sqrt().mean().item() ** 2
    return losses


def _int8_bytes(variant: Variant, vocabulary: Vocabulary) -> int:
    matrices = variant.matrices()
    weights = sum(
        w.numel() + 4 * len(w) if name in matrices else 4 * w.numel()
        for name, w in variant.named_parameters()
    )
    return weights + sum(map(len, vocabulary_files(vocabulary).values())) + _GRAPHS_AND_DOCUMENTS


def _saving(matrix: Quantised) -> float:
    """int8 has a scale of four bytes for each row, and int4 one of two for each group."""
    return matrix.level_oi.numel() * (0.5 - 2 / INT4_GROUP) + 4 * len(matrix.level_oi)
