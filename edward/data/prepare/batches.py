"""An endless, repeatable stream of batches of about equal token count."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from random import Random
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from edward.data.prepare.augment import AugmentConfig, Change, draw_changes
from edward.data.prepare.tokenized import Example, Indices, TrainingSet
from edward.data.prepare.vocabulary import PLACEHOLDERS, prefix_length, stand_ins
from edward.data.read.corpus import SamplePair
from edward_runtime.search.backend import pad
from edward_runtime.search.search import length_batches
from edward_runtime.text.vocabulary import Vocabulary


@dataclass(frozen=True)
class Batch:
    source_bs: Tensor
    real_bs: Tensor
    """False on padding."""
    target_bt: Tensor
    """The decoder's input: the start token and any prefix, then the translation."""
    label_bt: Tensor
    """What it should predict: the translation, then the end token."""
    real_bt: Tensor
    direction_b: Tensor
    tokens: int
    rehearsed_at: int = 0
    """Above 0, the width at which a parent's predictions take the place of the labels."""

    @property
    def tensors(self) -> list[Tensor]:
        return [value for value in vars(self).values() if torch.is_tensor(value)]

    def map(self, change: Callable[[Tensor], Tensor]) -> "Batch":
        changed: list[Any] = [change(v) if torch.is_tensor(v) else v for v in vars(self).values()]
        return Batch(*changed)

    def to(self, device: torch.device) -> "Batch":
        return self.map(lambda tensor: tensor.to(device, non_blocking=device.type == "cuda"))


class Cursor(NamedTuple):
    """The place of the next batch in the stream."""

    epoch: int = 0
    pool: int = 0
    batch: int = 0


@dataclass(frozen=True)
class Shard:
    """One process's part of the batches of an update."""

    batches: dict[int, Batch]
    """By their place in the update."""
    tokens: int
    """Of the whole update."""
    cursor: Cursor
    """Where the next update begins."""
    size: int = 1
    """The batches of the whole update."""


@dataclass
class _Group:
    """A batch, as far as it can be known without reading its examples."""

    members: list[int | Example] = field(default_factory=list)
    """An example's index or, once it is augmented, the example."""
    tokens: int = 0


@dataclass(frozen=True)
class BatchStream:
    examples: TrainingSet
    vocabulary: Vocabulary
    augment: AugmentConfig
    batch_tokens: int
    max_length: int
    seed: int
    temperature: float = 1.0
    pool_size: int = 25_000
    """Examples sorted by length together: enough for tight batches, few enough for memory."""

    def shards(self, cursor: Cursor, size: int, places: Sequence[int]) -> Iterator[Shard]:
        """Of each `size` batches in turn, those at `places`.

        All processes walk the one stream, so a cursor means the same however many there are.
        """
        stream = self._groups(cursor)
        while True:
            groups, cursors = zip(*islice(stream, size), strict=True)
            own = {place: self._batch(groups[place]) for place in places}
            yield Shard(own, sum(group.tokens for group in groups), cursors[-1], size)

    def _batch(self, group: _Group) -> Batch:
        examples = [self.examples[one] if isinstance(one, int) else one for one in group.members]
        return collate(examples, self.vocabulary)

    def _groups(self, cursor: Cursor) -> Iterator[tuple[_Group, Cursor]]:
        epoch, first_pool, first_batch = cursor
        while True:
            order = self.examples.epoch(self.temperature, np.random.default_rng([self.seed, epoch]))
            pools = np.array_split(order, -(-len(order) // self.pool_size))
            for pool in range(first_pool, len(pools)):
                groups = self._group(pools[pool], Random(f"{self.seed}/{epoch}/{pool}"))
                for index in range(first_batch, len(groups)):
                    yield groups[index], Cursor(epoch, pool, index + 1)
                first_batch = 0
            epoch, first_pool = epoch + 1, 0

    def _group(self, index_n: Indices, random: Random) -> list[_Group]:
        members: list[int | Example] = index_n.tolist()
        source_n, target_n = self.examples.lengths(index_n)
        for at, index in enumerate(index_n.tolist()):
            if changes := draw_changes(self.augment, random):
                members[at] = example = self._augmented(self.examples[index], changes, random)
                source_n[at], target_n[at] = len(example.source), len(example.target)
        length_n = np.maximum(source_n, target_n) + 1
        lengths, targets, groups = length_n.tolist(), target_n.tolist(), [_Group()]
        opening = self.vocabulary.opening_length
        for at in np.lexsort((source_n, target_n, length_n)).tolist():
            if (rows := len(groups[-1].members)) and (rows + 1) * lengths[at] > self.batch_tokens:
                groups.append(_Group())
            groups[-1].members.append(members[at])
            groups[-1].tokens += targets[at] + opening
        random.shuffle(groups)
        return groups

    def _augmented(self, example: Example, changes: Sequence[Change], random: Random) -> Example:
        vocabulary = self.vocabulary
        source, target = vocabulary.source.decode(example.source), vocabulary.decode(example.target)
        for change in changes:
            source, target = change(source, target, random)
        source, target = source.translate(self._stand_ins), target.translate(self._stand_ins)
        sides = vocabulary.encode(source), vocabulary.target.encode(target)
        changed = Example(*sides, example.direction)
        return changed if changed.length + prefix_length(vocabulary) <= self.max_length else example

    @cached_property
    def _stand_ins(self) -> dict[int, str]:
        return dict(zip(map(ord, PLACEHOLDERS), stand_ins(self.vocabulary), strict=True))


def pair_batches(
    pairs: Sequence[SamplePair], vocabulary: Vocabulary, directions: Sequence[str], max_length: int
) -> Iterator[Batch]:
    """Each of `pairs` once, for measuring. An overlong side counts by its beginning."""
    examples = [
        Example(
            vocabulary.encode(pair.source)[: max_length - vocabulary.frame_length],
            vocabulary.target.encode(pair.target)[: max_length - vocabulary.opening_length],
            directions.index(pair.direction),
        )
        for pair in pairs
    ]
    for rows in length_batches([max(e.source, e.target, key=len) for e in examples]):
        yield collate([examples[row] for row in rows], vocabulary)


def collate(examples: Sequence[Example], vocabulary: Vocabulary) -> Batch:
    def padded(rows: list[list[int]]) -> tuple[Tensor, Tensor]:
        ids, lengths = map(torch.from_numpy, pad(rows, vocabulary.pad))
        return ids, torch.arange(ids.shape[1]) < lengths[:, None]

    source_bs, real_bs = padded([vocabulary.frame(e.source, e.direction) for e in examples])
    inputs = [[*vocabulary.opening(e.direction), *e.target] for e in examples]
    target_bt, real_bt = padded(inputs)
    label_bt, _ = padded([[*row[1:], vocabulary.end] for row in inputs])
    direction_b = torch.tensor([example.direction for example in examples])
    return Batch(source_bs, real_bs, target_bt, label_bt, real_bt, direction_b, int(real_bt.sum()))
