"""Which pairs are not worth training on."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from hashlib import blake2b

from msgspec import Struct

from edward.data.read.corpus import Corpus, Pair
from edward.data.read.dropped import Dropped
from edward.progress import Progress

_IDEOGRAPH_OR_SYLLABLE = re.compile("[\u2e80-\ud7ff]")


class CleanConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Each rule has the name of the reason for which it drops a pair, or refuses a corpus."""

    copy: bool = True
    wrong_language: bool = True
    mojibake: bool = True
    numbers: bool = True
    misaligned: bool = True
    unequal: bool = True
    duplicate: bool = True
    shifted: bool = True
    swapped: bool = True


ALL_RULES = CleanConfig()
FIRST_RULES = CleanConfig(
    **{rule: rule in ("unequal", "duplicate") for rule in CleanConfig.__struct_fields__}
)
"""Those of a run that stored none."""


def cleaned(corpus: Corpus, config: CleanConfig, progress: Progress) -> Corpus:
    return corpus


class Cleaner:
    """Judges the pairs of one stream in order, and counts in `dropped` those that it rejects."""

    def __init__(self, max_length: int, dropped: Dropped, config: CleanConfig = ALL_RULES) -> None:
        self._max_length, self._dropped, self._config = max_length, dropped, config
        # Hashes by their first two bytes: about 10 bytes each, where a set would take 70.
        self._kept: dict[bytes, bytearray] = defaultdict(bytearray)

    def keeps(self, pair: Pair, lengths: Iterable[int]) -> bool:
        """`lengths` are those of its sides, in tokens."""
        key = blake2b(repr(pair).encode(), digest_size=10).digest()
        if fault := self._fault(key, *sorted(lengths)):
            self._dropped.add(fault, pair)
        elif self._config.duplicate:
            self._kept[key[:2]] += key[2:]
        return not fault

    def _fault(self, key: bytes, shorter: int, longer: int) -> str | None:
        if shorter == 0:
            return "empty"
        if longer >= self._max_length:
            return "overlong"
        if self._config.unequal and longer > 3 * shorter + 10:  # "No." may well take six words.
            return "unequal"
        return "duplicate" if key[2:] in self._kept[key[:2]] else None


def estimate_tokens(text: str) -> int:
    """For want of a vocabulary: a token for four letters, and at least one for each word."""
    letters = len(text.strip()) + 3 * len(_IDEOGRAPH_OR_SYLLABLE.findall(text))
    return max(-(-letters // 4), len(text.split()))


def describe_dropped(dropped: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {why}" for why, count in dropped.items()) or "none"
