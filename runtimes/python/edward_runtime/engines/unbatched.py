"""The host's side of graphs that take one sentence at a time, and a padded past."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from edward_runtime.bundle.manifest import Manifest
from edward_runtime.search.backend import Floats, Ids

Arrays = Sequence[NDArray[Any]]

Call = Callable[[str, int, Arrays], Arrays]
"""Runs "encode" or "step", for a bucket if the bundle has them, with ports in the manifest's order.

Threads may call it at once, and what it returns is the caller's to keep.
"""

_SLOTS_AT_A_TIME = 16


class Row(Protocol):
    """One hypothesis in mid-translation."""

    def step(self, token: int) -> Floats:
        """The next logits, as [1, words]."""

    def fork(self) -> "Row":
        """A copy that can go its own way."""


@dataclass(frozen=True)
class UnbatchedBackend:
    name: str
    begin: Callable[[Ids, int, Ids | None], Row]
    """Encodes one sentence, without padding, for a direction and with any shortlist's words."""

    def encode(
        self, source_bs: Ids, length_b: Ids, direction: int, word_bn: Ids | None = None
    ) -> "_Decoding":
        lists = [None] * len(source_bs) if word_bn is None else list(word_bn)
        rows = zip(source_bs, length_b, lists, strict=True)
        return _Decoding([self.begin(ids[:length], direction, own) for ids, length, own in rows])


@dataclass
class _Decoding:
    rows: list[Row]

    def step(self, token_b: Ids) -> Floats:
        steps = zip(self.rows, token_b.tolist(), strict=True)
        return np.concatenate([row.step(token) for row, token in steps])

    def select(self, rows: Ids) -> None:
        chosen = rows.tolist()
        self.rows = [
            self.rows[row].fork() if row in chosen[:place] else self.rows[row]
            for place, row in enumerate(chosen)
        ]


@dataclass
class CachedRow:
    """A row whose cache the host keeps, and passes to each step."""

    call: Call
    manifest: Manifest
    direction_1: NDArray[np.int32]
    mask_1s: NDArray[np.int32]
    memories: Arrays
    pasts: Arrays
    listed: Arrays
    """What `encode` looked up for a shortlist."""
    position: int = 0

    @classmethod
    def begin(
        cls, call: Call, manifest: Manifest, source_s: Ids, direction: int, word_n: Ids | None
    ) -> "CachedRow":
        length = _bucket(manifest, len(source_s)) or len(source_s)
        source_1s, mask_1s = np.zeros((2, 1, length), dtype=np.int32)
        source_1s[0, : len(source_s)], mask_1s[0, : len(source_s)] = source_s, 1
        direction_1 = np.array([direction], dtype=np.int32)
        words = [] if word_n is None else [word_n.astype(np.int32)]
        outputs = call("encode", length, [source_1s, mask_1s, direction_1, *words])
        count = len(manifest.graphs.encode.outputs)
        memories, listed = outputs[:count], outputs[count:]
        sizes = (int(cell.shape[3]) for cell in manifest.graphs.step.cells)
        cells = [np.zeros((1, 1, 1, size), np.float32) for size in sizes]
        pasts = cells or [memory[:, :, :0] for memory in memories]
        return cls(call, manifest, direction_1, mask_1s, memories, pasts, listed)

    def step(self, token: int) -> Floats:
        slot = 0 if self.manifest.graphs.step.cells else self.position
        if slot == self.pasts[0].shape[2]:
            self._make_room()
        token_1, position_1 = np.array([[token], [self.position]], dtype=np.int32)
        inputs = [token_1, position_1, self.mask_1s, self.direction_1, *self.memories, *self.pasts]
        logits_1v, *added = self.call("step", self.mask_1s.shape[1], [*inputs, *self.listed])
        for past, new in zip(self.pasts, added, strict=True):
            past[:, :, slot] = new[:, :, 0]
        self.position += 1
        return logits_1v

    def fork(self) -> "CachedRow":
        return replace(self, pasts=[past.copy() for past in self.pasts])

    def _make_room(self) -> None:
        if slots := _bucket(self.manifest, max(self.position + 1, self.mask_1s.shape[1])):
            self.mask_1s = _padded(self.mask_1s, 1, slots)  # One bucket serves source and past.
            self.memories = [_padded(memory, 2, slots) for memory in self.memories]
        else:
            slots = min(self.position + _SLOTS_AT_A_TIME, self.manifest.limits.max_length)
        self.pasts = [_padded(past, 2, slots) for past in self.pasts]


def _bucket(manifest: Manifest, length: int) -> int | None:
    return next((bucket for bucket in manifest.limits.buckets if bucket >= length), None)


def _padded(array: NDArray[Any], axis: int, length: int) -> NDArray[Any]:
    padded = np.zeros((*array.shape[:axis], length, *array.shape[axis + 1 :]), array.dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded
