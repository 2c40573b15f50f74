"""A lexical shortlist: the few words that are worth scoring, given the sentence.

docs/formats.md specifies the file and the rule, which the C++ runtime shares.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from edward_runtime.search.backend import Decoding, Floats, Ids

UNLISTED = -1e9
"""The logit of a word that is left out. Finite, so that no difference of two is NaN."""
MOST_WEIGHT = 255

_MAGIC = int.from_bytes(b"EDSL", "little")
_NUMBER = np.dtype("<u4")
_WEIGHT_BITS = 8


@dataclass(frozen=True)
class Lexicon:
    """For one direction: which words each source piece suggests, and with what weight.

    One entry stands at each index, in rising order of row and word. The row after the last
    piece's holds the words that any sentence suggests.
    """

    pieces: int
    row_n: NDArray[np.int32]
    word_n: NDArray[np.int32]
    weight_n: NDArray[np.uint8]
    target_pieces: int = 0
    """Above 0, the words are from a vocabulary of their own, with so many pieces."""

    @property
    def columns(self) -> int:
        """The words that there are to choose from."""
        return self.target_pieces or self.pieces

    def choose(self, source_s: Ids, count: int) -> Ids:
        """The `count` best words for a framed source, in rising order."""
        row_r = np.append(source_s, self.pieces).astype(np.int32)
        first_r, last_r = self.row_n.searchsorted([row_r, row_r + 1])
        rows = list(map(slice, first_r.tolist(), last_r.tolist()))
        word_e = np.concatenate([self.word_n[row] for row in rows], dtype=np.intp)
        weight_e = np.concatenate([self.weight_n[row] for row in rows], dtype=np.int16)
        score_v = np.zeros(self.columns, np.int16)
        np.maximum.at(score_v, word_e, weight_e)
        if not self.target_pieces:
            score_v[source_s] = MOST_WEIGHT + 1
        # Most words score nothing, and of those only the first few can be needed.
        is_candidate_v = score_v > 0
        is_candidate_v[:count] = True
        word_c = np.flatnonzero(is_candidate_v)
        return np.sort(word_c[np.argsort(-score_v[word_c], kind="stable")[:count]])

    def where(self, kept_n: NDArray[np.bool_]) -> "Lexicon":
        row_n, word_n, weight_n = self.row_n[kept_n], self.word_n[kept_n], self.weight_n[kept_n]
        return Lexicon(self.pieces, row_n, word_n, weight_n, self.target_pieces)


def format_lexicons(lexicons: Sequence[Lexicon]) -> bytes:
    pieces = lexicons[0].pieces
    sizes = [np.bincount(lexicon.row_n, minlength=pieces + 1) for lexicon in lexicons]
    header = [_MAGIC, len(lexicons), pieces]
    offsets = np.cumsum(np.concatenate([[0], *sizes]))
    entries = (each.word_n.astype(_NUMBER) << _WEIGHT_BITS | each.weight_n for each in lexicons)
    return b"".join(np.asarray(p, _NUMBER).tobytes() for p in chain([header, offsets], entries))


def parse_lexicons(content: bytes, directions: int, target_pieces: int = 0) -> tuple[Lexicon, ...]:
    """Raises ValueError unless `content` is a whole file for so many directions."""
    numbers = np.frombuffer(content, _NUMBER, len(content) // _NUMBER.itemsize)
    if len(numbers) < 3 or numbers[:2].tolist() != [_MAGIC, directions]:
        raise ValueError("it is not a shortlist for this model's directions")
    pieces = int(numbers[2])
    rows = pieces + 1
    offsets, entries = np.split(numbers[3:], [directions * rows + 1])
    is_whole = len(offsets) == directions * rows + 1 and numbers.nbytes == len(content)
    sizes = np.subtract(offsets[1:], offsets[:-1], dtype=np.int64)
    if not is_whole or offsets[0] or offsets[-1] != len(entries) or sizes.min() < 0:
        raise ValueError("its rows do not fit its size")
    word_n = (entries >> _WEIGHT_BITS).astype(np.int32)
    if word_n.max(initial=0) >= (target_pieces or pieces):
        raise ValueError("it lists a word that the vocabulary lacks")
    row_n = np.repeat(np.tile(np.arange(rows, dtype=np.int32), directions), sizes)
    columns = (
        np.split(c, offsets[rows:-1:rows]) for c in (row_n, word_n, entries.astype(np.uint8))
    )
    return tuple(
        Lexicon(pieces, r, w, weight, target_pieces) for r, w, weight in zip(*columns, strict=True)
    )


class ListingBackend(Protocol):
    """A backend whose graphs score only the words that they are given."""

    @property
    def name(self) -> str: ...

    def encode(self, source_bs: Ids, length_b: Ids, direction: int, word_bn: Ids) -> Decoding:
        """Each row's logits will be those of its own row of `word_bn`."""


@dataclass(frozen=True)
class Shortlisted:
    """Gives such a backend its words, and spreads its logits over the whole vocabulary."""

    backend: ListingBackend
    lexicons: Sequence[Lexicon]
    words: int

    @property
    def name(self) -> str:
        return self.backend.name

    def encode(self, source_bs: Ids, length_b: Ids, direction: int) -> "_Decoding":
        lexicon, sources = self.lexicons[direction], zip(source_bs, length_b, strict=True)
        word_bn = np.stack([lexicon.choose(ids[:length], self.words) for ids, length in sources])
        listed = self.backend.encode(source_bs, length_b, direction, word_bn)
        return _Decoding(listed, word_bn, lexicon.columns)


class _Decoding:
    def __init__(self, listed: Decoding, word_bn: Ids, pieces: int) -> None:
        self._listed, self._word_bn, self._pieces = listed, word_bn, pieces
        self._sentence_b = np.arange(len(word_bn))
        self.chooser = getattr(listed, "chooser", None)
        """One of its own gives tokens, and not their places on the list."""

    def step(self, token_b: Ids) -> Floats:
        logits_bv = np.full((len(token_b), self._pieces), UNLISTED, np.float32)
        rows = zip(logits_bv, self._sentence_b, self._listed.step(token_b), strict=True)
        for logits_v, sentence, logits_n in rows:
            logits_v[self._word_bn[sentence]] = logits_n
        return logits_bv

    def select(self, rows: Ids) -> None:
        self._listed.select(rows)
        self._sentence_b = self._sentence_b[rows]
