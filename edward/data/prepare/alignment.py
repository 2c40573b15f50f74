"""Whether two sentences translate each other, as the rest of their corpus suggests.

A sample shows which words occur together. A regression then learns what each kind of evidence
weighs, by telling the sample's pairs from pairs that are mismatched on purpose. So it needs to
know no language, and a word that it has never met counts for nothing.

The shortlist's table cannot serve: it would vouch for the very pairs that it was learned from.
These counts can leave a pair out.
"""

import zlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import regex
from numpy.typing import NDArray

from edward.data.read.formats.record import Pair
from edward.data.read.varieties import UNSPACED

Array = NDArray[Any]

# They bound the memory, whatever the corpus.
SAMPLE_PAIRS, PAIRS_AT_A_TIME, LONGEST_TEXT = 20_000, 250, 1000
_MOST_LINKS, _MOST_WORDS, _FITTED_PAIRS = 2_000_000, 80, 4000

TOKEN = regex.compile(
    rf"[[\p{{L}}\p{{M}}]--{UNSPACED}]++|\p{{Han}}|{UNSPACED}{{1,2}}|\d++|\S", regex.VERSION1
)
_STEMS = 4, 7  # Letters. Most inflections and many cognates share four; seven tell words apart.
# A word is evidence of one kind for each strength of its best link, and each count of sightings.
_STRENGTHS, _SIGHTINGS, _IDENTICAL = (0.04, 0.1, 0.2, 0.35, 0.55, 1.5), (1, 2, 4, 10, 30, 100), 2
_KINDS = (len(_STRENGTHS) + 1, len(_SIGHTINGS) + 1, 2)
_STEADY_SIGHTINGS, _RIDGE = 4, 20.0
_FEWEST_PAIRS = 50
_FEWEST_BAD, _MOST_BAD = 0.002, 0.6  # Shares of the pairs. With more, the good ones are not known.
# The share of the pairs within one point above the cut. A third as many good ones are below it.
_MOST_NEAR = 0.045
_EAGERNESS = 2.7  # From even odds to the cut: a bad pair does more harm than a good one helps.
_HIGHEST_CUT = -0.15
# A score that needs no second look, and by how much a neighbour must better a lower one.
_BEYOND_DOUBT, _NEIGHBOUR_LEAD = 6.0, 3.0
_REWORDED_SHARE = 0.35


class _Sentence(NamedTuple):
    stems: list[int]
    length: int


@lru_cache(maxsize=2 * PAIRS_AT_A_TIME)
def _sentence(text: str) -> _Sentence:
    words = TOKEN.findall(text[:LONGEST_TEXT].casefold())
    opening = zlib.crc32(f"^{''.join(words[:1])}".encode()) >> 1  # As "Where" and "Wo" open alike.
    stems = dict.fromkeys(chain([opening], *map(_stems, words)))
    return _Sentence([*stems][:_MOST_WORDS], len(text.strip()) + 3)


@lru_cache(maxsize=1 << 14)
def _stems(word: str) -> tuple[int, ...]:
    return tuple(zlib.crc32(word[:letters].encode()) >> 1 for letters in _STEMS)


def _is_reworded(one: str, other: str) -> bool:
    """Many corpora list a sentence's translations in a row, and the freer ones are good too."""
    fewer, more = sorted((set(_sentence(text).stems) for text in (one, other)), key=len)
    return len(fewer & more) >= _REWORDED_SHARE * len(fewer)


@dataclass(frozen=True)
class _Side:
    """The stems of several sentences, end to end."""

    stem_n: Array
    size_b: Array
    length_b: Array

    @classmethod
    def of(cls, sentences: Iterable[_Sentence]) -> "_Side":
        stems, lengths = zip(*sentences, strict=True)
        stem_n = np.fromiter(chain.from_iterable(stems), np.int64)
        return cls(stem_n, np.array([*map(len, stems)]), np.array(lengths))

    @property
    def row_n(self) -> Array:
        return np.arange(len(self.size_b)).repeat(self.size_b)

    def also_in(self, other: "_Side") -> Array:
        """Whether each stem is in the other's sentence of the same place."""
        return np.isin(self.row_n << 32 | self.stem_n, other.row_n << 32 | other.stem_n)


def _links(source: _Side, target: _Side) -> tuple[Array, Array, Array]:
    """Each source stem with each target stem of its pair: their places, and a key for the two."""
    size_n, end_n = target.size_b[source.row_n], target.size_b.cumsum()[source.row_n]
    source_l = np.arange(len(size_n)).repeat(size_n)
    target_l = np.arange(len(source_l)) + (end_n - size_n.cumsum()).repeat(size_n)
    return source_l, target_l, source.stem_n[source_l] << 32 | target.stem_n[target_l]


class _Counts:
    def __init__(self, key_n: Array) -> None:
        self.key_k, self.count_k = np.unique(key_n, return_counts=True)

    def __getitem__(self, key_n: Array) -> Array:
        key_u, place_n = np.unique(key_n, return_inverse=True)  # In order, the search is faster.
        at_u = self.key_k.searchsorted(key_u).clip(max=len(self.key_k) - 1)
        return np.where(self.key_k[at_u] == key_u, self.count_k[at_u], 0)[place_n]


class Alignment:
    """Scores a pair by the log of how much likelier it is as a translation than by chance."""

    def __init__(self, sample: Sequence[Pair]) -> None:
        """`sample` is in random order."""
        rows, links = dict[Pair, tuple[_Sentence, _Sentence]](), 0
        for pair in sample:
            if links < _MOST_LINKS and pair not in rows:
                source, target = rows[pair] = _sentence(pair[0]), _sentence(pair[1])
                links += len(source.stems) * len(target.stems)
        self._sample = set(rows)
        self.least_score = -np.inf
        """Below it, a pair is misaligned. None is, if the sample gives too little evidence."""
        sources, targets = zip(*rows.values() or [(_sentence(""),) * 2], strict=True)
        self._count(_Side.of(sources), _Side.of(targets))
        if len(rows) >= _FEWEST_PAIRS:
            self._fit(sources[:_FITTED_PAIRS], targets[:_FITTED_PAIRS])

    @property
    def has_evidence(self) -> bool:
        return bool(np.isfinite(self.least_score))

    def scores(self, pairs: Sequence[Pair]) -> Array:
        """Zero speaks neither for a pair nor against it."""
        if not (self.has_evidence and pairs):
            return np.zeros(len(pairs))
        source, target = (_Side.of(map(_sentence, side)) for side in zip(*pairs, strict=True))
        own_b = np.array([pair in self._sample for pair in pairs], int)
        evidence_bf = self._evidence(
            source, target, own_b, own_b[source.row_n], own_b[target.row_n]
        )
        return evidence_bf @ self._weight_f * [max(map(len, p)) <= LONGEST_TEXT for p in pairs]

    def misaligned(self, pairs: Sequence[Pair], score_b: Array) -> Array:
        """Of pairs in their corpus's order: those that match badly, or worse than a neighbour.

        The sentences of one document share names and topic, and so may pass for translations.
        """
        is_bad_b = score_b < self.least_score
        for step in (-1, 1):
            other = [pairs[(row + step) % len(pairs)][0] for row in range(len(pairs))]
            doubted = np.flatnonzero(~is_bad_b & (score_b < _BEYOND_DOUBT)).tolist()
            rows = [row for row in doubted if not _is_reworded(pairs[row][0], other[row])]
            crossed = [(other[row], pairs[row][1]) for row in rows]
            is_bad_b[rows] = self.scores(crossed) > score_b[rows] + _NEIGHBOUR_LEAD
        return is_bad_b

    def is_translated(self, word: str) -> bool | None:
        """Whether the sample's pairs seldom have it on both sides, as they have a name."""
        stem = np.array(_stems(word.casefold())[:1])
        seen = max(self._alone[0][stem][0], self._alone[1][stem][0])
        kept = self._together[stem << 32 | stem][0]
        return bool(kept < seen / 4) if kept or seen > 1 else None

    def _count(self, source: _Side, target: _Side) -> None:
        self._together = _Counts(_links(source, target)[2])
        self._alone = _Counts(source.stem_n), _Counts(target.stem_n)
        self._pairs = len(source.size_b)
        self._ratio = np.median(np.log(source.length_b / target.length_b))
        # It tells most when a word that has a steady partner comes without it.
        is_common_k = self._together.count_k > _STEADY_SIGHTINGS
        stems = np.divmod(self._together.key_k[is_common_k], 1 << 32)
        alone = self._alone[0][stems[0]], self._alone[1][stems[1]]
        is_steady_k = self._strength(self._together.count_k[is_common_k] - 1, *alone) > 0.5
        self._steady = [np.unique(stem_k[is_steady_k]) for stem_k in stems]

    def _strength(self, together_l: Array, source_l: Array, target_l: Array) -> Array:
        """Dice's coefficient, beyond chance."""
        return 2 * (together_l - source_l * target_l / self._pairs) / (source_l + target_l + 1)

    def _evidence(
        self, source: _Side, target: _Side, own_b: Array, own_s: Array, own_t: Array
    ) -> Array:
        """Each pair's words by kind, and its lengths.

        The counts leave out the `own_b` pairs of the sample that its sides come from, of which
        `own_s` have each source stem and `own_t` each target stem.
        """
        source_l, target_l, key_l = _links(source, target)
        seen_s, seen_t = (
            self._alone[0][source.stem_n] - own_s,
            self._alone[1][target.stem_n] - own_t,
        )
        own_l = (own_s - own_b[source.row_n])[source_l] + own_t[target_l]
        strength_l = self._strength(
            self._together[key_l] - own_l, seen_s[source_l], seen_t[target_l]
        )
        strength_l[source.stem_n[source_l] == target.stem_n[target_l]] = _IDENTICAL
        words_b = np.zeros((len(own_b), *_KINDS))
        sides = (source, source_l, seen_s), (target, target_l, seen_t)
        for (side, word_l, seen_n), steady in zip(sides, self._steady, strict=True):
            best_n = np.zeros(len(seen_n))
            np.maximum.at(best_n, word_l, strength_l)
            kind = np.digitize(best_n, _STRENGTHS), np.digitize(seen_n, _SIGHTINGS)
            np.add.at(words_b, (side.row_n, *kind, np.isin(side.stem_n, steady).astype(int)), 1)
        gap_b = 3 * np.abs(np.log(source.length_b / target.length_b) - self._ratio)
        lengths = gap_b, gap_b**2 / 2, gap_b * np.sqrt(source.length_b + target.length_b) / 9
        return np.column_stack([words_b.reshape(len(own_b), -1), *lengths, np.full(len(own_b), 5)])

    def _fit(self, sources: Sequence[_Sentence], targets: Sequence[_Sentence]) -> None:
        real, mismatched = [], []
        for start in range(0, len(sources) - 1, PAIRS_AT_A_TIME):
            parts = (side[start : start + PAIRS_AT_A_TIME] for side in (sources, targets))
            (source, other_source), (target, other_target) = (
                (_Side.of(part), _Side.of([*part[1:], part[0]])) for part in parts
            )
            one_b, one_s = np.ones_like(source.size_b), np.ones_like(source.stem_n)
            real.append(self._evidence(source, target, one_b, one_s, np.ones_like(target.stem_n)))
            own = 1 + source.also_in(other_source), 1 + other_target.also_in(target)
            mismatched.append(self._evidence(source, other_target, 2 * one_b, *own))
        real_bf, chance_bf = np.vstack(real), np.vstack(mismatched)

        # Some of the real pairs are mismatched too, and count for less in each round.
        good_b = np.ones(len(real_bf))
        for _ in range(3):
            self._weight_f = _regression(real_bf, good_b, chance_bf)
            real_b, chance_b = real_bf @ self._weight_f, chance_bf @ self._weight_f
            # Hardly any good pair scores below half of the mismatched ones.
            bad = np.clip(2 * np.mean(real_b <= np.median(chance_b)), _FEWEST_BAD, _MOST_BAD)
            log_odds = np.log(bad / (1 - bad))
            good_b = _sigmoid(real_b - log_odds)
        if bad < _MOST_BAD:
            self.least_score = min(log_odds + _EAGERNESS, _HIGHEST_CUT)
            # The good pairs thin out steadily, so those just above a cut tell how many it loses.
            while self._near(real_b) - bad * self._near(chance_b) > _MOST_NEAR:
                self.least_score -= 0.1

    def _near(self, score_b: Array) -> float:
        return float(np.mean((self.least_score <= score_b) & (score_b < self.least_score + 1)))


def _regression(real_bf: Array, good_b: Array, chance_bf: Array) -> Array:
    """Logistic, by Newton's method, with both kinds of pair weighing the same in all."""
    x_nf, y_n = np.vstack([real_bf, chance_bf]), np.repeat([1, 0], len(good_b))
    share_n = np.append(good_b, np.full_like(good_b, good_b.mean()))
    weight_f = np.zeros(x_nf.shape[1])
    for _ in range(8):
        p_n = _sigmoid(x_nf @ weight_f)
        curve_ff = x_nf.T * (share_n * p_n * (1 - p_n)) @ x_nf + _RIDGE * np.eye(len(weight_f))
        weight_f += np.linalg.solve(curve_ff, x_nf.T @ (share_n * (y_n - p_n)) - _RIDGE * weight_f)
    return weight_f


def _sigmoid(x: Array) -> Array:
    return (1 + np.tanh(x / 2)) / 2
