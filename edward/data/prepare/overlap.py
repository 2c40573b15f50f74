"""Keeping what is trained on apart from what is scored, by short hashes of the pairs."""

import zlib
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from hashlib import blake2b
from pathlib import Path

import numpy as np

from edward.data.read.corpus import Pair, comparable
from edward.data.read.dropped import Dropped
from edward_runtime.errors import EdwardError

TRAINED_PAIRS_FILE = "trained_pairs.bin"

# Against a million pairs, three in a million others are taken for one of them.
_HASH_BYTES = 5
_MAGIC = b"EDTP"
_MOST_COMPRESSION = 8  # A gap's lowest byte is random, and does not shrink.


def pair_hashes(pair: Pair, by_sentence: bool = False) -> list[int]:
    """The same in either direction, whatever the case and spacing. Nothing for a blank.

    A teacher's translation stands in no corpus, so such a pair is known `by_sentence`.
    """
    sides = _sentence_hashes(pair)
    return sides if by_sentence else _joined(sides)


def _sentence_hashes(pair: Pair) -> list[int]:
    texts = filter(None, map(comparable, pair))
    return [int.from_bytes(blake2b(t.encode(), digest_size=_HASH_BYTES).digest()) for t in texts]


def _joined(sides: list[int]) -> list[int]:
    return [sum(sides) % 256**_HASH_BYTES] if len(sides) == 2 else []


class HashedPairs:
    """A set of `pair_hashes`, in eight bytes each."""

    def __init__(self, hashes: Iterable[int] = ()) -> None:
        self.hashes = array("Q", np.unique(np.asarray(array("Q", hashes))).tobytes())

    def __contains__(self, pair: Pair) -> bool:
        sides = _sentence_hashes(pair)
        return self.has_any([*sides, *_joined(sides)])

    def has_any(self, hashes: list[int]) -> bool:
        own = self.hashes
        return any((at := bisect_left(own, one)) < len(own) and own[at] == one for one in hashes)


class HeldOut:
    """The text that is kept for scoring."""

    def __init__(
        self, validation: Iterable[Pair], test: Iterable[Pair], by_sentence: bool = False
    ) -> None:
        self._by_sentence = by_sentence
        self._parts = {
            reason: HashedPairs(one for pair in pairs for one in pair_hashes(pair, by_sentence))
            for reason, pairs in {"in_test": test, "in_validation": validation}.items()
        }

    def others(self, pairs: Iterable[Pair], dropped: Dropped) -> Iterator[Pair]:
        """Those that may be trained on. The rest are counted in `dropped`."""
        for pair in pairs:
            hashes = pair_hashes(pair, self._by_sentence)
            for reason, part in self._parts.items():
                if part.has_any(hashes):
                    dropped.add(reason, pair)
                    break
            else:
                yield pair


@dataclass(frozen=True)
class TrainedPairs:
    """A checkpoint's record of what it was trained on. The default is that of one without."""

    pairs: HashedPairs = field(default_factory=HashedPairs)
    is_complete: bool = False
    """Not if the weights go back to a model that kept no record."""

    def adding(self, pairs: HashedPairs) -> "TrainedPairs":
        return TrainedPairs(HashedPairs(self.pairs.hashes + pairs.hashes), self.is_complete)

    def serialized(self) -> bytes:
        """The gaps between the sorted hashes, a byte of each at a time, so that zlib packs them."""
        gap_n = np.diff(np.asarray(self.pairs.hashes), prepend=np.uint64(0)).astype("<u8")
        planes = gap_n.view(np.uint8).reshape(-1, 8).T[:_HASH_BYTES].tobytes()
        packer = zlib.compressobj(strategy=zlib.Z_RLE)
        return _MAGIC + packer.compress(bytes([self.is_complete]) + planes) + packer.flush()


def read_trained_pairs(checkpoint: Path) -> TrainedPairs:
    file, unpacker = checkpoint / TRAINED_PAIRS_FILE, zlib.decompressobj()
    if not file.exists():
        return TrainedPairs()
    try:
        content = file.read_bytes()
        plain = unpacker.decompress(content[len(_MAGIC) :], _MOST_COMPRESSION * len(content))
        if not (content.startswith(_MAGIC) and unpacker.eof):
            raise ValueError("it is cut short, or of another kind")
        plane_kn = np.frombuffer(plain, np.uint8, offset=1).reshape(_HASH_BYTES, -1)
    except (OSError, ValueError, zlib.error) as error:
        raise EdwardError(
            f"{file} is damaged: {error}.\nRestore it from a good copy, or delete it and lose the "
            "record of what was trained on."
        ) from error
    gap_n = np.pad(plane_kn, [(0, 8 - _HASH_BYTES), (0, 0)]).T.copy().view("<u8")
    return TrainedPairs(HashedPairs(array("Q", gap_n.cumsum().tobytes())), bool(plain[0]))
