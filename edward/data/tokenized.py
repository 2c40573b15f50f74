"""Training pairs, cleaned and tokenised once into a memory-mapped file."""

import tempfile
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from hashlib import blake2b
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from edward_runtime.vocabulary import Vocabulary


class Example(NamedTuple):
    source: list[int]
    target: list[int]
    direction: int

    @property
    def length(self) -> int:
        """Of the longer side, with its start or end token."""
        return max(len(self.source), len(self.target)) + 1


class TokenizedPairs:
    """One language pair's text. Both of its directions read the same copy."""

    def __init__(
        self,
        pairs: Iterable[tuple[str, str]],
        vocabulary: Vocabulary,
        max_length: int,
        held_out: Set[tuple[str, str]],
    ) -> None:
        self.dropped: Counter[str] = Counter()
        bounds, digests = array("q", [0]), bytearray()
        # The file has no name, so no crash can leave it behind.
        with tempfile.TemporaryFile() as file:
            for pair in pairs:
                sides = [array("i", vocabulary.encode(text)) for text in pair]
                fault = "in_validation" if pair in held_out else _fault(sides, max_length)
                if fault:
                    self.dropped[fault] += 1
                    continue
                digests += blake2b(repr(pair).encode(), digest_size=8).digest()
                for side in sides:
                    file.write(side)
                    bounds.append(bounds[-1] + len(side))
            file.flush()
            self._ids = np.asarray(np.memmap(file, np.intc, "r") if digests else [])
        self._bounds = bounds
        self._kept = np.sort(np.unique(np.frombuffer(digests, np.int64), return_index=True)[1])
        if duplicates := len(bounds) // 2 - len(self._kept):
            self.dropped["duplicate"] = duplicates

    def __len__(self) -> int:
        return len(self._kept)

    def __getitem__(self, index: int) -> tuple[list[int], list[int]]:
        at = 2 * int(self._kept[index])
        start, middle, end = self._bounds[at : at + 3]
        return self._ids[start:middle].tolist(), self._ids[middle:end].tolist()


def _fault(sides: Sequence[Sequence[int]], max_length: int) -> str | None:
    shorter, longer = sorted(map(len, sides))
    if shorter == 0:
        return "empty"
    if longer >= max_length:
        return "overlong"
    # The constant spares short pairs, where "No." may well take six words.
    return "unequal" if longer > 3 * shorter + 10 else None


class Task(NamedTuple):
    """Pairs read in one direction."""

    pairs: TokenizedPairs
    swapped: bool
    direction: int


class TrainingSet:
    """The examples of all tasks, as one sequence."""

    def __init__(self, tasks: Sequence[Task]) -> None:
        self._tasks = tasks
        self._starts = [0, *accumulate(len(task.pairs) for task in tasks)]

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> Example:
        which = bisect_right(self._starts, index) - 1
        pairs, swapped, direction = self._tasks[which]
        first, second = pairs[index - self._starts[which]]
        return Example(second, first, direction) if swapped else Example(first, second, direction)
