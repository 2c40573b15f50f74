"""The step that decides a variant's rounded weights."""

from edward.progress import Progress
from edward_export.quantise.gptq import round_to_int4
from edward_export.spec import BundleSpec
from edward_export.variant.cut import Variant
from edward_runtime.text.vocabulary import Vocabulary


def quantise(
    variant: Variant, spec: BundleSpec, vocabulary: Vocabulary, progress: Progress
) -> Variant:
    if spec.precision == "int4":
        round_to_int4(variant, vocabulary, progress).put_into(variant, spec.int4_experts_only)
    return variant
