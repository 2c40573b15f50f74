"""What the search needs from whatever runs the model."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Ids = NDArray[np.int64]
Floats = NDArray[np.float32]


class Decoding(Protocol):
    """A batch of sentences in mid-translation. It owns their cache."""

    def step(self, token_b: Ids) -> Floats:
        """Feed each row its next token, and get the logits of the one after it, to keep."""

    def select(self, rows: Ids) -> None:
        """Go on with these rows, in this order; a row may repeat."""


class Backend(Protocol):
    """One variant of a model, ready to run. It keeps no state between sentences."""

    @property
    def name(self) -> str:
        """What really executes the model, with its version."""

    def encode(self, source_bs: Ids, length_b: Ids, direction: int) -> Decoding:
        """Read a batch of padded sentences."""


def pad(rows: Sequence[Sequence[int]], pad_id: int) -> tuple[Ids, Ids]:
    """Rows of ids as one matrix, and their lengths."""
    length_b = np.array([len(row) for row in rows], dtype=np.int64)
    ids_bs = np.full((len(rows), length_b.max()), pad_id, dtype=np.int64)
    for padded, row in zip(ids_bs, rows, strict=True):
        padded[: len(row)] = row
    return ids_bs, length_b
