"""Learning from parallel text which words a source piece suggests, for the shortlist.

Each piece of a source is taken to emit each word at a rate of its own, and the rates are fitted by
expectation maximisation. That is IBM Model 1 without its normalisation over words, so that the
words can be fitted a few at a time, and a rate can be compared with a word's plain frequency.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edward.data.prepare.training_data import TrainingText
from edward.data.prepare.vocabulary import uniform_sample
from edward.progress import SILENT, Progress
from edward_runtime.search.shortlist import MOST_WEIGHT, Lexicon
from edward_runtime.text.vocabulary import Vocabulary

Array = NDArray[Any]

_PAIRS, _LONGEST_TEXT = 200_000, 1000  # They bound the memory, whatever the corpus.
_LINKS_AT_A_TIME = 200_000
_ITERATIONS = 4
_DOUBT = 2.0  # Sentences without the word, added to each piece's own: one sighting proves little.
_LEAST_RATE, _MOST_PER_PIECE = 0.008, 24
_NEAREST_RATE, _ROWS_AT_A_TIME = 0.1, 512
_NEIGHBOURS = {True: 32, False: 8}  # A piece that no source had is mostly of another language.
_RIDGE = 0.1
_STEPS_PER_HALVING = 12


def learn_lexicons(
    text: TrainingText,
    vocabulary: Vocabulary,
    directions: Sequence[str],
    earlier: Mapping[str, Lexicon] | None = None,
    progress: Progress = SILENT,
    embedding_vd: Array | None = None,
) -> list[Lexicon]:
    """One for each of a model's `directions`, empty if nothing is known of it.

    What an `earlier` lexicon suggests is kept, as a fine-tuned model keeps its old words. A
    trained model's embedding adds what it knows and a small corpus does not show.
    """
    lexicons = []
    for direction in directions:
        parts = [earlier[direction]] if earlier and direction in earlier else []
        if direction in text.directions:
            progress.status(f"Learning the {direction} shortlist")
            parts += _learned(text.pairs("train", direction), vocabulary, embedding_vd)
        lexicons.append(_joined(parts, vocabulary))
    return lexicons


def lexicon_from_rates(
    vocabulary: Vocabulary, row_n: Array, word_n: Array, rate_n: Array
) -> Lexicon:
    """From rates that were learned elsewhere."""
    listed = _weighted(len(vocabulary.source), row_n, word_n, rate_n)
    return _joined([listed, _copying(vocabulary)], vocabulary)


@dataclass(frozen=True)
class _Bags:
    """The distinct pieces of each sentence, end to end."""

    piece_n: Array
    size_b: Array

    @classmethod
    def of(cls, sentences: Iterable[Iterable[int]]) -> "_Bags":
        sizes: list[int] = []

        def distinct(ids: Iterable[int]) -> set[int]:
            sizes.append(len(bag := set(ids)))
            return bag

        piece_n = np.fromiter(chain.from_iterable(map(distinct, sentences)), np.int32)
        return cls(piece_n, np.array(sizes, np.int32))


def _learned(
    pairs: Iterable[tuple[str, str]], vocabulary: Vocabulary, embedding_vd: Array | None
) -> Iterator[Lexicon]:
    usable = (p for p in pairs if all(side.strip() and len(side) <= _LONGEST_TEXT for side in p))
    if not (sample := uniform_sample(usable, _PAIRS)):
        return
    pieces, target_side = len(vocabulary.source), vocabulary.target
    # One more piece is in every source, and takes the words that nothing else explains.
    sources = _Bags.of([*vocabulary.encode(source), pieces] for source, _ in sample)
    targets = _Bags.of(target_side.encode(target) for _, target in sample)
    del sample
    if not len(targets.piece_n):  # Such as control characters, which a vocabulary drops.
        return
    row_n, word_n, rate_n = map(np.concatenate, zip(*_rates(sources, targets, pieces), strict=True))
    yield _weighted(pieces, *_best_of_each_row(row_n, word_n, rate_n))

    count_v = np.bincount(targets.piece_n, minlength=len(vocabulary)).astype(float)
    if embedding_vd is not None:
        unit_vd, seen_words = _directions(embedding_vd), np.count_nonzero(count_v)
        count_v += _expected_counts(unit_vd, count_v)
        likely_w = np.argsort(-count_v, kind="stable")[:seen_words]
        is_seen_v = np.bincount(sources.piece_n)[:pieces] > 0
        for seen, count in _NEIGHBOURS.items() if vocabulary.is_shared else ():
            yield from _neighbours(unit_vd, np.flatnonzero(is_seen_v == seen), likely_w, count)
    word_n = np.flatnonzero(count_v)
    rate_n = count_v[word_n] / len(targets.size_b)
    yield _weighted(pieces, np.full_like(word_n, pieces), word_n, rate_n)
    yield _copying(vocabulary)


def _rates(sources: _Bags, targets: _Bags, pieces: int) -> Iterator[tuple[Array, Array, Array]]:
    """Rows, words and rates, for a few words at a time."""
    sentences_v = np.bincount(sources.piece_n) + _DOUBT
    start_b = np.cumsum(sources.size_b) - sources.size_b
    for word_t, sentence_t in _sightings(sources, targets):
        # A link joins one sighting of a word to one piece of that sentence's source.
        size_t = sources.size_b[sentence_t]
        first_t = np.cumsum(size_t) - size_t
        at_l = np.arange(size_t.sum()) + np.repeat(start_b[sentence_t] - first_t, size_t)
        key_l = np.repeat(word_t.astype(np.int64) * (pieces + 1), size_t) + sources.piece_n[at_l]
        key_n, entry_l = np.unique(key_l, return_inverse=True)
        word_n, row_n = np.divmod(key_n, pieces + 1)
        rate_n = np.ones(len(key_n))
        for _ in range(_ITERATIONS):
            share_l = rate_n[entry_l]
            share_l /= np.repeat(np.add.reduceat(share_l, first_t), size_t)
            rate_n = np.bincount(entry_l, share_l) / sentences_v[row_n]
        kept_n = (rate_n >= _LEAST_RATE) & (row_n != pieces)
        yield row_n[kept_n], word_n[kept_n], rate_n[kept_n]


def _sightings(sources: _Bags, targets: _Bags) -> Iterator[tuple[Array, Array]]:
    """Each word of each target, with its sentence, in parts that keep a word's together."""
    order_t = targets.piece_n.argsort(kind="stable")
    word_t = targets.piece_n[order_t]
    sentence_t = np.repeat(np.arange(len(targets.size_b), dtype=np.int32), targets.size_b)[order_t]
    part_v = np.cumsum(np.bincount(word_t, sources.size_b[sentence_t])) // _LINKS_AT_A_TIME
    cuts = np.flatnonzero(np.diff(part_v.astype(np.int32)[word_t])) + 1
    return zip(np.split(word_t, cuts), np.split(sentence_t, cuts), strict=True)


def _best_of_each_row(row_n: Array, word_n: Array, rate_n: Array) -> tuple[Array, Array, Array]:
    order_n = np.lexsort((-rate_n, row_n))
    rank_n = np.arange(len(order_n)) - row_n[order_n].searchsorted(row_n[order_n])
    kept = order_n[rank_n < _MOST_PER_PIECE]
    return row_n[kept], word_n[kept], rate_n[kept]


def _directions(embedding_vd: Array) -> Array:
    centred_vd = embedding_vd - embedding_vd.mean(axis=0)
    return np.asarray(centred_vd / (np.linalg.norm(centred_vd, axis=1, keepdims=True) + 1e-12))


def _expected_counts(unit_vd: Array, count_v: Array) -> Array:
    """By regression on the embedding, which tells the language's rare words from foreign ones."""
    log_v = np.log(count_v + 0.5).astype(unit_vd.dtype)
    gram_dd = unit_vd.T @ unit_vd + _RIDGE * np.eye(unit_vd.shape[1])
    slope_d = np.linalg.solve(gram_dd, unit_vd.T @ (log_v - log_v.mean()))
    return np.asarray(np.exp(unit_vd @ slope_d.astype(unit_vd.dtype) + log_v.mean()))


def _neighbours(unit_vd: Array, row_r: Array, word_w: Array, count: int) -> Iterator[Lexicon]:
    """A model that knows both languages places a word near its translations."""
    word_dw, count = unit_vd[word_w].T, min(count, len(word_w))
    for part_r in np.array_split(row_r, len(row_r) // _ROWS_AT_A_TIME + 1):
        distance_rw = -unit_vd[part_r] @ word_dw
        near_rk = distance_rw.argpartition(count - 1)[:, :count]
        rank_rk = np.take_along_axis(distance_rw, near_rk, 1).argsort().argsort()
        rate_n = _NEAREST_RATE / (1 + rank_rk.ravel())
        yield _weighted(len(unit_vd), part_r.repeat(count), word_w[near_rk.ravel()], rate_n)


def _copying(vocabulary: Vocabulary) -> Lexicon:
    """What ending a sentence, or copying a name or a number, needs beside the source's own ids."""
    pieces, target = len(vocabulary.source), vocabulary.target
    ids = target.piece_ids()
    links = [(pieces, ids[piece]) for piece in "▁0123456789.," if piece in ids]
    links.append((pieces, vocabulary.end))
    for piece, own in vocabulary.piece_ids().items():
        # After a quotation mark or a hyphen, a word loses the space that it had in the source.
        twin = piece[1:] if piece.startswith("▁") else f"▁{piece}"
        links += [(own, ids[spelling]) for spelling in (piece, twin) if spelling in ids]
        if piece not in ids:
            links += [(own, part) for part in target.encode(piece)]
    row_n, word_n = np.array(links).T
    return _weighted(pieces, row_n, word_n, np.ones(len(row_n)))


def _weighted(pieces: int, row_n: Array, word_n: Array, rate_n: Array) -> Lexicon:
    weight_n = (MOST_WEIGHT + _STEPS_PER_HALVING * np.log2(rate_n)).round().clip(1, MOST_WEIGHT)
    return Lexicon(pieces, row_n, word_n, weight_n.astype(np.uint8))


def _joined(parts: Sequence[Lexicon], vocabulary: Vocabulary) -> Lexicon:
    """In order, with the greatest weight that any part gives an entry, and none that is idle."""
    none, pieces, words = np.zeros(0, np.uint8), len(vocabulary.source), len(vocabulary)
    key_n = np.concatenate([none, *(p.row_n.astype(np.int64) * words + p.word_n for p in parts)])
    key_n, entry_l = np.unique(key_n.astype(np.int64), return_inverse=True)
    weight_n = np.zeros(len(key_n), np.uint8)
    np.maximum.at(weight_n, entry_l, np.concatenate([none, *(part.weight_n for part in parts)]))
    row_n, word_n = np.array(np.divmod(key_n, words), np.int32)
    is_common_n, common_v = row_n == pieces, np.zeros(words, np.uint8)
    common_v[word_n[is_common_n]] = weight_n[is_common_n]
    adds_n = (weight_n > common_v[word_n]) & ~((row_n == word_n) & vocabulary.is_shared)
    joined = Lexicon(pieces, row_n, word_n, weight_n, 0 if vocabulary.is_shared else words)
    return joined.where(is_common_n | adds_n)
