"""Training pairs, cleaned and tokenised once into a memory-mapped file."""

import mmap
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from edward.data.prepare.cleaning import Cleaner
from edward.data.prepare.overlap import HashedPairs, pair_hashes
from edward.data.read.formats.record import Pair
from edward.store.scratch import scratch_file
from edward_runtime.text.vocabulary import Vocabulary

Indices = NDArray[np.uint32]

_TOKEN_BYTES = array("i").itemsize
_READS_BETWEEN_RELEASES = 128


class Example(NamedTuple):
    source: list[int]
    target: list[int]
    direction: int

    @property
    def length(self) -> int:
        """Of the longer side, with its start or end token."""
        return max(len(self.source), len(self.target)) + 1


class TokenizedPairs:
    """One language pair's text. Both of its directions read the same copy.

    The file has the tokens of both sides of each pair. Their lengths are kept in memory.
    """

    def __init__(
        self, pairs: Iterable[Pair], vocabulary: Vocabulary, cleaner: Cleaner, by_sentence: bool
    ) -> None:
        self.hashes = array("Q")
        self._offsets, for_targets = array("q", [0]), vocabulary.target
        self._source_lengths, self._reads = array("i"), 0
        with scratch_file(self) as file:
            for pair in pairs:
                source, target = vocabulary.encode(pair[0]), for_targets.encode(pair[1])
                if cleaner.keeps(pair, (len(source), len(target))):
                    self.hashes.extend(pair_hashes(pair, by_sentence))
                    written = file.write(array("i", [*source, *target]))
                    self._source_lengths.append(len(source))
                    self._offsets.append(self._offsets[-1] + written)
            file.write(bytes(_TOKEN_BYTES))  # An empty file cannot be mapped.
        self._map = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)

    def __len__(self) -> int:
        return len(self._offsets) - 1

    def __getitem__(self, index: int) -> tuple[list[int], list[int]]:
        start, end = self._offsets[index : index + 2]
        length, tokens = self._source_lengths[index], array("i", self._map[start:end]).tolist()
        self._reads += 1
        if self._reads % _READS_BETWEEN_RELEASES == 0 and hasattr(mmap, "MADV_DONTNEED"):
            # Pages that were read count as this process's memory until it lets go of them.
            self._map.madvise(mmap.MADV_DONTNEED)
        return tokens[:length], tokens[length:]

    def lengths(self, index_n: Indices) -> NDArray[np.int64]:
        """Of the first and the second side, as two rows. It does not touch the file."""
        offsets, first_n = np.asarray(self._offsets), np.asarray(self._source_lengths)[index_n]
        both_n = (offsets[index_n + 1] - offsets[index_n]) // _TOKEN_BYTES
        return np.stack([first_n, both_n - first_n])


class Task(NamedTuple):
    """Pairs read in one direction."""

    pairs: TokenizedPairs
    swapped: bool
    direction: int
    weight: float = 1.0
    """How often each of them is drawn, beside the pairs of other tasks."""


class TrainingSet:
    """The examples of all tasks, as one sequence."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._tasks = tasks
        self._starts = [0, *accumulate(len(task.pairs) for task in tasks)]

    def __len__(self) -> int:
        return self._starts[-1]

    @property
    def sizes(self) -> dict[int, int]:
        """The number of examples, by direction."""
        sizes = Counter[int]()
        for task in self._tasks:
            sizes[task.direction] += len(task.pairs)
        return sizes

    def hashed(self) -> HashedPairs:
        return HashedPairs(
            one for pairs in {task.pairs for task in self._tasks} for one in pairs.hashes
        )

    def epoch(self, temperature: float, random: np.random.Generator) -> Indices:
        """About as many indices as there are examples, in random order.

        Each direction has a share of them that follows its size to the power of 1 / `temperature`,
        and each task's part of that is multiplied by its weight.
        Within a task, no example comes twice before all have come once.
        """
        sizes, totals = np.diff(self._starts), self.sizes
        rates = [t.weight * totals[t.direction] ** (1 / temperature - 1) for t in self._tasks]
        counts = np.rint(len(self) * sizes * rates / (sizes @ rates)).astype(int)
        parts = []
        for start, size, count in zip(self._starts, sizes, counts, strict=False):
            own = np.arange(start, start + size, dtype=np.uint32)
            rounds, rest = divmod(count, size)
            parts.append(np.tile(own, rounds))
            if rest:
                parts.append(random.choice(own, rest, replace=False))
        order = np.concatenate(parts)
        random.shuffle(order)
        return order

    def lengths(self, index_n: Indices) -> NDArray[np.int64]:
        """Of the sources and the targets, as two rows."""
        length_2n = np.empty((2, len(index_n)), np.int64)
        for (pairs, swapped, *_), start in zip(self._tasks, self._starts, strict=False):
            own_n = (start <= index_n) & (index_n < start + len(pairs))
            length_2n[:, own_n] = pairs.lengths(index_n[own_n] - start)[:: -1 if swapped else 1]
        return length_2n

    def __getitem__(self, index: int) -> Example:
        which = bisect_right(self._starts, index) - 1
        pairs, swapped, direction, _ = self._tasks[which]
        first, second = pairs[index - self._starts[which]]
        return Example(second, first, direction) if swapped else Example(first, second, direction)
