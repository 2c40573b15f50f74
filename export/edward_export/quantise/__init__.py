"""Rounding a variant's weights to int8 or int4. The targets only store what this decides."""

from collections.abc import Mapping

import torch
from torch import Tensor

from edward.progress import SILENT, Progress
from edward_export.quantise.calibration_text import write_calibration_text
from edward_export.quantise.gptq import recording, round_with_gptq
from edward_export.quantise.rounding import INT4_GROUP, Quantised, to_int4, to_int8
from edward_export.quantise.sensitivity import is_expert, sensitive_matrices
from edward_export.spec import BundleSpec
from edward_export.variant.cut import Variant
from edward_runtime.text.vocabulary import Vocabulary


@torch.no_grad()
def quantise(
    variant: Variant, spec: BundleSpec, vocabulary: Vocabulary, progress: Progress = SILENT
) -> Variant:
    """A variant that shares these weights, and has their levels in `quantised`."""
    if not (matrices := _int4_matrices(variant, spec)):
        return round_to_nearest(variant, spec)
    progress.status("calibrating")
    with recording(matrices) as hessians:
        texts = write_calibration_text(variant, vocabulary, spec.directions)
    rounded = round_with_gptq(matrices, hessians, progress)
    progress.status("finding the sensitive matrices")
    for name in sensitive_matrices(variant, rounded, texts, vocabulary):
        del rounded[name]
    return _with_the_rest_in_int8(variant, spec, rounded)


@torch.no_grad()
def round_to_nearest(variant: Variant, spec: BundleSpec) -> Variant:
    """All that int8 needs, and enough for an int4 bundle that is only timed."""
    if spec.precision not in ("int8", "int4"):
        return variant
    rounded = {name: to_int4(weight) for name, weight in _int4_matrices(variant, spec).items()}
    return _with_the_rest_in_int8(variant, spec, rounded)


def _int4_matrices(variant: Variant, spec: BundleSpec) -> dict[str, Tensor]:
    return {
        name: weight_oi
        for name, weight_oi in variant.matrices().items()
        if spec.precision == "int4"
        and weight_oi.shape[1] % INT4_GROUP == 0
        and (is_expert(name) or not spec.int4_experts_only)
    }


def _with_the_rest_in_int8(
    variant: Variant, spec: BundleSpec, rounded: Mapping[str, Quantised]
) -> Variant:
    def is_pair_safe(name: str) -> bool:
        is_listed_in_integers = spec.target.is_own and name == variant.output_table
        return spec.target.pair_safe and (variant.is_multiplied(name) or is_listed_in_integers)

    quantised = {
        name: rounded.get(name) or to_int8(weight_oi, is_pair_safe(name))
        for name, weight_oi in variant.matrices().items()
    }
    return Variant(variant.model, variant.words, quantised)
