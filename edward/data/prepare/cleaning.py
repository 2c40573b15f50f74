"""Which pairs are not worth training on."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from hashlib import blake2b

from edward.data.read.formats.record import Pair

_IDEOGRAPH_OR_SYLLABLE = re.compile("[\u2e80-\ud7ff]")


class Cleaner:
    """Judges the pairs of one stream in order, and counts in `dropped` those that it rejects."""

    def __init__(self, max_length: int, dropped: Counter[str]) -> None:
        self._max_length, self._dropped = max_length, dropped
        # Hashes by their first two bytes: about 10 bytes each, where a set would take 70.
        self._kept: dict[bytes, bytearray] = defaultdict(bytearray)

    def keeps(self, pair: Pair, lengths: Iterable[int]) -> bool:
        """`lengths` are those of its sides, in tokens."""
        key = blake2b(repr(pair).encode(), digest_size=10).digest()
        if fault := self._fault(key, *sorted(lengths)):
            self._dropped[fault] += 1
        else:
            self._kept[key[:2]] += key[2:]
        return not fault

    def _fault(self, key: bytes, shorter: int, longer: int) -> str | None:
        if shorter == 0:
            return "empty"
        if longer >= self._max_length:
            return "overlong"
        if longer > 3 * shorter + 10:  # "No." may well take six words.
            return "unequal"
        return "duplicate" if key[2:] in self._kept[key[:2]] else None


def estimate_tokens(text: str) -> int:
    """For want of a vocabulary: a token for four letters, and at least one for each word."""
    letters = len(text.strip()) + 3 * len(_IDEOGRAPH_OR_SYLLABLE.findall(text))
    return max(-(-letters // 4), len(text.split()))


def describe_dropped(dropped: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {why}" for why, count in dropped.items()) or "none"
