"""Finding where a corpus goes wrong as a whole: its sides slip apart, or change places."""

import re
import zlib
from array import array
from collections.abc import Callable, Mapping
from math import log
from typing import NamedTuple

import numpy as np

from edward.data.prepare.alignment import Array
from edward.data.read.formats.record import Pair

_MOST_OFFSET = 50
_BLOCK, _OVERLAP = 4096, 256
# What a row says for a slip, if 70% of the rows after one match better at its offset.
_FOR, _AGAINST = log(0.7 / 0.5), log(0.3 / 0.5)
_CERTAINTY = 6.0  # Even rows that tell nothing seem to slip in one of e^this corpora at most.
_SWAPPED_VOTES = 8
# Less is left to the rules for single rows. A slip that is never made up for has one cause.
_LEAST_SHARE, _LEAST_SHARE_TO_THE_END = 0.25, 0.05
_MARKS = re.compile(r"\d+|[?!:%]")
_PLAIN_MARKS = str.maketrans("？؟！：", "??!:")


class Slip(NamedTuple):
    row: int
    """The first that is wrong, from 0."""
    offset: int
    """How many rows later the second side comes."""


class Outline:
    """Five bytes of each row. A word table would not do: a shifted corpus teaches none."""

    def __init__(self) -> None:
        self._rows = array("b")

    def add(self, pair: Pair, swapped: int) -> None:
        """`swapped` is 1 if its languages seem to be, -1 if they seem right, and else 0."""
        for text in pair:
            marks = "".join(sorted(_MARKS.findall(text.translate(_PLAIN_MARKS))))
            length = min(round(16 * log(len(text) + 3)), 127)
            self._rows.extend([length, zlib.crc32(marks.encode()) % 128])
        self._rows.append(swapped)

    def swap(self) -> Slip | None:
        vote_n = self._columns[4]
        least = min(_SWAPPED_VOTES, max(3, len(vote_n) / 2))
        return self._slip({0: least}, lambda row_n, _: vote_n[row_n] - 0.01)

    def shift(self) -> Slip | None:
        first_n, first_marks_n, second_n, second_marks_n, _ = self._columns
        if not (rows := len(first_n)):
            return None
        ratio = first_n.mean() - second_n.mean()

        def gap(row_n: Array, offset: int) -> Array:
            other_n = (row_n + offset).clip(0, rows - 1)
            differ_n = first_marks_n[row_n] != second_marks_n[other_n]
            return np.abs(first_n[row_n] - ratio - second_n[other_n]) + 6 * differ_n

        def gain(row_n: Array, offset: int) -> Array:
            is_inside_n = (row_n + offset >= 0) & (row_n + offset < rows)
            better_n = (gap(row_n, 0) - gap(row_n, offset)) * is_inside_n
            return _FOR * (better_n > 1) + _AGAINST * (better_n < -1)

        offsets = [sign * size for size in range(1, _MOST_OFFSET + 1) for sign in (1, -1)]
        # A small offset is likelier, so it takes less evidence. The chances 1 / 4k² sum to under 1.
        return self._slip({k: log(rows * 4 * k**2) + _CERTAINTY for k in offsets}, gain)

    @property
    def _columns(self) -> Array:
        return np.frombuffer(self._rows, np.int8).reshape(-1, 5).T

    def _slip(self, least: Mapping[int, float], gain: Callable[[Array, int], Array]) -> Slip | None:
        """By the stretches of rows that together gain the `least` that their offset needs."""
        is_wrong_n, first = np.zeros(len(self._rows) // 5, bool), None
        for block in range(0, len(is_wrong_n), _BLOCK):
            row_n = np.arange(max(0, block - _OVERLAP), min(block + _BLOCK, len(is_wrong_n)))
            for offset, needed in least.items():
                sum_n = np.append(0, gain(row_n, offset).cumsum())
                end = (sum_n - np.minimum.accumulate(sum_n)).argmax()
                start = sum_n[: end + 1].argmin()
                if sum_n[end] - sum_n[start] >= needed:
                    is_wrong_n[row_n[start:end]] = True
                    slip = Slip(int(row_n[start]), offset)
                    first = min(first or slip, slip)
        if not first:
            return None
        share = _LEAST_SHARE_TO_THE_END if is_wrong_n[-_MOST_OFFSET:].any() else _LEAST_SHARE
        return first if is_wrong_n.mean() >= share else None
