import numpy as np

from edward_runtime.bundle.bundle import Bundle
from edward_runtime.engines import load_backend
from edward_runtime.search.backend import pad


def assert_independent_rows(bundle, lengths):
    """To the last bit, since rounding the activations can make a last bit another word."""
    backend, random = load_backend(Bundle.open(bundle), 1), np.random.default_rng(0)
    sources = [random.integers(4, 30, length) for length in lengths]
    together = backend.encode(*pad(sources, 0), 0)
    alone = [backend.encode(*pad([source], 0), 0) for source in sources]
    for _ in range(3):
        token_b1 = random.integers(4, 30, (len(alone), 1))
        expected_bv = np.concatenate([d.step(t) for d, t in zip(alone, token_b1, strict=True)])
        np.testing.assert_array_equal(together.step(token_b1[:, 0]), expected_bv)
        rows = random.permutation(len(alone))[: max(2, len(alone) - 1)]
        together.select(rows)
        alone = [alone[row] for row in rows]
