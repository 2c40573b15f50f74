"""Giving a trained model more directions, and the pieces that their languages need.

All that is new is appended, so every old id and every old weight keeps its meaning.
"""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
import torch
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec
from torch import Tensor

from edward.data.prepare.training_data import TrainingText
from edward.data.prepare.vocabulary import learn_vocabulary, uniform_sample
from edward.store.checkpoint import Checkpoint
from edward_runtime.directions import languages_of
from edward_runtime.search.shortlist import MOST_WEIGHT, Lexicon
from edward_runtime.text.vocabulary import Vocabulary

_MOST_PIECES_OF_LANGUAGE = 8000
_LEAST_BEYOND_LETTERS = 500  # Of which bytes and special pieces take half.
_LEARNED_SENTENCES, _CHECKED_SENTENCES = 200_000, 20_000
_MOST_OLD_USE = 0.03
"""How often a new piece may turn up in the old languages, for each time in its own."""
_MEANING = 0.7
"""The share of a new piece's first embedding that is its translations', and not its spelling's."""
_STEPS_PER_E = 8  # Of a lexicon's weights. Sharper than its rates, so that the best word leads.
_NEW_VOICE = 0.2


def can_grow(vocabulary: Vocabulary) -> bool:
    """Only a unigram model takes more pieces and still cuts as it did."""
    kind = ModelProto.FromString(vocabulary.serialized).trainer_spec.model_type
    return kind == TrainerSpec.UNIGRAM and not vocabulary.segmenters


def extended_vocabulary(
    parent: Checkpoint, directions: Sequence[str], text: TrainingText, old_text: Sequence[str]
) -> Vocabulary:
    """For `directions`, the parent's and then the new. `old_text` is in the parent's languages."""
    old = parent.vocabulary

    def grown(serialized: bytes, *sides: int) -> bytes:
        known = {languages_of(one)[side] for one in parent.directions for side in sides}
        asked = {languages_of(one)[side] for one in directions for side in sides}
        if not (asked - known and can_grow(old)):
            return serialized
        model = ModelProto.FromString(serialized)
        share = min(len(model.pieces) // len(known), _MOST_PIECES_OF_LANGUAGE)
        for language in sorted(asked - known):
            sample = uniform_sample(text.sentences_in(language), _LEARNED_SENTENCES)
            size = max(share, len(set(chain(*sample))) + _LEAST_BEYOND_LETTERS)
            own = ModelProto.FromString(learn_vocabulary(sample, size).serialized)
            _append(model, own, uniform_sample(sample, _CHECKED_SENTENCES), old_text, len(asked))
        return bytes(model.SerializeToString())

    likes = [_most_alike(direction, parent.directions) for direction in directions]
    read, written = (
        [own[at] for at in likes if own] for own in (old.prefixes, old.target_prefixes)
    )
    if old.source_serialized is None:
        target, source = grown(old.serialized, 0, 1), None
    else:
        target, source = grown(old.serialized, 1), grown(old.source_serialized, 0)
    return Vocabulary(target, "the vocabulary", old.segmenters, read, written, source)


def extended_lexicon(lexicon: Lexicon, vocabulary: Vocabulary) -> Lexicon:
    """Its row of common words stays the last."""
    pieces = len(vocabulary.source)
    row_n = np.where(lexicon.row_n == lexicon.pieces, pieces, lexicon.row_n)
    words = 0 if vocabulary.is_shared else len(vocabulary)
    return replace(lexicon, pieces=pieces, row_n=row_n, target_pieces=words)


def extended_weights(
    weights: Mapping[str, Tensor],
    parent: Checkpoint,
    vocabulary: Vocabulary,
    lexicons: Mapping[str, Lexicon],
) -> dict[str, Tensor]:
    """With a row for each new piece, and for each new direction among those of `lexicons`."""
    weights, old, directions = dict(weights), parent.vocabulary, list(lexicons)
    new = directions[len(parent.directions) :]
    written = {languages_of(direction)[1] for direction in parent.directions}
    into_old = [lexicons[one] for one in new if languages_of(one)[1] in written]
    for name in ("tokens", "untied", "bias", "source_tokens"):
        if (table_vd := weights.get(key := f"embedding.{name}")) is not None:
            is_source = name == "source_tokens"
            sides = (
                (old.source, vocabulary.source) if is_source else (old.target, vocabulary.target)
            )
            rows = _first_rows(table_vd, *sides, into_old if old.is_shared else [])
            weights[key] = torch.cat([table_vd, *(row_d[None] for row_d in rows)])

    likes = [_most_alike(direction, parent.directions) for direction in directions]
    for key in ("embedding.directions", "direction_embedding.weight"):
        weights[key] = weights[key][likes]
    # A direction that must write another language than the one it copies has to differ from it.
    spread = _NEW_VOICE * weights["embedding.tokens"].std() * math.sqrt(parent.model.config.size)
    for row_d, direction, like in zip(
        weights["embedding.directions"], directions, likes, strict=True
    ):
        if languages_of(direction)[1] != languages_of(parent.directions[like])[1]:
            row_d += spread * torch.randn_like(row_d)
    return weights


def _append(
    model: ModelProto, own: ModelProto, text: Sequence[str], old_text: Sequence[str], shares: int
) -> None:
    """The pieces of `own` that `model` lacks, but not those that would cut `old_text` anew."""
    had, first = {entry.piece for entry in model.pieces}, len(model.pieces)
    for entry in own.pieces:
        if entry.type == entry.NORMAL and entry.piece not in had:
            model.pieces.add(piece=entry.piece, score=entry.score - math.log(shares))
    for _ in range(2):  # A piece that goes leaves room for another.
        vocabulary = Vocabulary(model.SerializeToString())
        uses, old_uses = _frequencies(vocabulary, text), _frequencies(vocabulary, old_text)
        for at in reversed(range(first, len(model.pieces))):
            if old_uses.get(at, 0) > _MOST_OLD_USE * uses.get(at, 0):
                del model.pieces[at]
    model.trainer_spec.vocab_size = len(model.pieces)


def _frequencies(vocabulary: Vocabulary, text: Iterable[str]) -> dict[int, float]:
    counts = Counter(token for line in text for token in vocabulary.encode(line))
    total = counts.total()
    return {token: count / total for token, count in counts.items()}


def _most_alike(direction: str, known: Sequence[str]) -> int:
    """Itself; else one that writes the same language; else one that reads it."""
    sides = languages_of(direction)[::-1]
    likeness = [
        [own == other for own, other in zip(sides, languages_of(one)[::-1], strict=True)]
        for one in known
    ]
    return likeness.index(max(likeness))


def _first_rows(
    table_vd: Tensor, old: Vocabulary, new: Vocabulary, lexicons: Sequence[Lexicon]
) -> Iterator[Tensor]:
    """A new piece starts between the old pieces that spell it and the words that translate it."""
    for piece, at in new.piece_ids().items():
        if at < len(table_vd):
            continue
        row_d = table_vd[old.encode(piece.replace("▁", " ")) or [old.unknown]].mean(0)
        for lexicon in lexicons:
            entries = slice(*lexicon.row_n.searchsorted([at, at + 1]))
            word_n, weight_n = lexicon.word_n[entries], lexicon.weight_n[entries]
            # The greatest weight marks a piece that may be copied, and no translation.
            if (usable_n := (word_n < len(table_vd)) & (weight_n < MOST_WEIGHT)).any():
                share_n = torch.tensor(weight_n[usable_n] / _STEPS_PER_E).float().softmax(0)
                row_d = row_d.lerp(share_n @ table_vd[word_n[usable_n].tolist()], _MEANING)
                break
        yield row_d
