"""How fast a model could be, if reading its weights were all that it had to do.

One sentence at a time, every step reads all of the decoder's weights to use each once. So memory
bandwidth, and not arithmetic, is the limit.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache
from timeit import repeat

import numpy as np
from numpy.typing import NDArray

from edward.model.config import ModelConfig
from edward_runtime.turns import Record

BYTES_A_WEIGHT = {"fp32": 4.0, "fp16": 2.0, "int8": 1.0, "int4": 0.5 + 2 / 32}
"""The least that each precision takes. int4 has a scale of two bytes for every 32 weights."""

_BYTES_READ, _LEAST_PASSES, _MOST_PASSES = 4 * 10**9, 20, 1000


@dataclass(frozen=True)
class Traffic:
    """The bytes of weights that must be read."""

    encode: float
    step: float

    @classmethod
    def of(
        cls,
        config: ModelConfig,
        width: int,
        precision: str,
        active_experts: float = 0.0,
        shortlist: int | None = None,
    ) -> "Traffic":
        projection = config.size * config.heads * config.head_size
        experts = active_experts + (not config.experts or config.shared != "none")
        feed_forward = experts * (2 + config.gated) * config.size * width
        mixer = 2 * config.size**2 if config.is_recurrent else 4 * projection
        # Of cross-attention's four projections, `encode` does two and `step` the others.
        cross = 2 * projection * config.decoder_layers
        words = (shortlist or config.vocabulary_size) * config.size
        each = BYTES_A_WEIGHT[precision]
        return cls(
            each * (config.encoder_layers * (4 * projection + feed_forward) + cross),
            each * (config.decoder_layers * (mixer + feed_forward) + cross + words),
        )


def share_of_limit(traffic: Traffic, record: Record, threads: int) -> float:
    """The least time in which the calls could have read their weights, over the time they took."""
    # What one step has read, the caches may still hold for the next; the encoder's seldom.
    encode = traffic.encode / bandwidth(round(traffic.encode + traffic.step), threads)
    step = traffic.step / bandwidth(round(traffic.step), threads)
    least = sum(encode + max(call.lengths) * step for call in record.calls if call.lengths)
    return least / record.seconds


@cache
def bandwidth(size: int, threads: int) -> float:
    """The most bytes a second at which these threads read a buffer of this size over and over."""
    parts = np.array_split(np.ones(size + threads, np.uint8), threads)
    passes = min(max(_LEAST_PASSES, _BYTES_READ // size), _MOST_PASSES)

    def best_rate(part: NDArray[np.uint8]) -> float:
        # NumPy's `max` is vectorised, and so quicker than any memory.
        return part.nbytes / min(repeat(part.max, number=1, repeat=passes))

    with ThreadPoolExecutor(threads) as pool:
        return sum(pool.map(best_rate, parts))
