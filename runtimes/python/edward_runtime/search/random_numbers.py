"""Random numbers that depend only on what they are for, and are the same in every language.

Nothing is drawn in sequence, so a sentence's translation never depends on its batch mates.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from edward_runtime.errors import EdwardError

Doubles = NDArray[np.float64]

_SEEDS = 2**32


def check_seed(seed: int) -> None:
    if not (isinstance(seed, int) and 0 <= seed < _SEEDS):
        raise EdwardError(f"the seed {seed!r} is out of range.\nChoose 0 to {_SEEDS - 1}.")


def uniform(*counters: ArrayLike) -> Doubles:
    """Strictly between 0 and 1, for whole numbers that broadcast against each other."""
    state = np.zeros(1, dtype=np.uint64)
    for counter in counters:  # One step of SplitMix64 for each.
        state = state + np.asarray(counter, dtype=np.uint64) + np.uint64(0x9E3779B97F4A7C15)
        state = (state ^ state >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
        state = (state ^ state >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
        state ^= state >> np.uint64(31)
    return ((state >> np.uint64(40)).astype(np.float64) + 0.5) / 2**24


def gumbel(*counters: ArrayLike) -> Doubles:
    return -np.log(-np.log(uniform(*counters)))


def logistic(*counters: ArrayLike) -> Doubles:
    share = uniform(*counters)
    return np.log(share / (1 - share))
