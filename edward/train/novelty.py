"""What is new to a model: added pieces and directions, and pieces in unusually frequent use.

Their embeddings have the most to learn, and can move furthest without harm to what the model knew.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from edward.data.prepare.tokenized import TrainingSet
from edward_runtime.text.vocabulary import Vocabulary

_COUNTED_EXAMPLES = 50_000
_RATE_FOR_EXCESS = 2.0


class Extension(NamedTuple):
    """A table that a run has added rows to."""

    name: str
    inherited_rows: int
    rows: int


def extensions(parent: nn.Module, child: nn.Module) -> tuple[Extension, ...]:
    old = {name: len(table) for name, table in parent.named_parameters()}
    new = {name: len(table) for name, table in child.named_parameters() if table.ndim == 2}
    return tuple(Extension(n, old[n], rows) for n, rows in new.items() if old.get(n, rows) < rows)


def added_rates(added: Sequence[Extension], rate: float) -> dict[str, Tensor]:
    """By a table's name, the factor on each row's learning rate."""
    return {
        name: torch.where(torch.arange(rows) < inherited, 1.0, rate)[:, None]
        for name, inherited, rows in added
    }


def usual_shares(pieces: int) -> NDArray[np.float64]:
    """By Zipf's law, since a vocabulary lists its commonest pieces first and added ones last."""
    weight_v = 1 / (np.arange(pieces) + 10.0)
    return weight_v / float(weight_v.sum())


def piece_rates(examples: TrainingSet, vocabulary: Vocabulary, most: float) -> dict[str, Tensor]:
    """Like `added_rates`: from 1 to `most`, by how much more than usual each piece is used."""
    source_v, target_v = np.zeros(len(vocabulary.source)), np.zeros(len(vocabulary))
    for index in examples.epoch(1, np.random.default_rng(0))[:_COUNTED_EXAMPLES].tolist():
        source, target, _ = examples[index]
        np.add.at(target_v if vocabulary.is_shared else source_v, source, 1)
        np.add.at(target_v, target, 1)

    def rates(count_v: NDArray[np.float64], side: Vocabulary) -> Tensor:
        ids = list(side.piece_ids().values())
        shares = usual_shares(len(ids))
        usual_v = np.full_like(count_v, shares[-1])  # Bytes are as rare as the rarest piece.
        usual_v[ids] = shares
        excess_v = count_v / count_v.sum() / usual_v
        return torch.tensor(_RATE_FOR_EXCESS * excess_v).float().clamp(1, most)[:, None]

    written = ["embedding.tokens", "embedding.untied"]
    found = dict.fromkeys(written, rates(target_v, vocabulary.target))
    if not vocabulary.is_shared:
        found["embedding.source_tokens"] = rates(source_v, vocabulary.source)
    return found
