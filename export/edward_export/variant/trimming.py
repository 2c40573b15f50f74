"""Dropping the pieces of a vocabulary that some directions hardly use."""

import math
from collections import Counter
from collections.abc import Sequence, Set
from dataclasses import replace

from msgspec import structs
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

from edward.data.prepare.vocabulary import stand_ins
from edward.data.read.corpus import SamplePair
from edward.evaluate.metrics import chrf
from edward.inference.reference import reference_search
from edward.store.checkpoint import Checkpoint, vocabulary_files, with_weights
from edward_export.variant.usage import Usage, dispensable
from edward_runtime.search.search import length_batches
from edward_runtime.text.vocabulary import Segmenter, Vocabulary

_BY_TARGET_PIECE = ("embedding.tokens", "embedding.untied", "embedding.bias")
_BY_SOURCE_PIECE = "embedding.source_tokens"
_MISSED_FOR_A_CHRF = 0.003  # Of the tokens. Going without a hundredth of them costs 0.7 to 2 chrF.
_SHARES_DROPPED = (1, 0.5, 0.25)
_MOST_TRANSLATED = 300


def trim(
    checkpoint: Checkpoint, usage: Usage, unseen: Sequence[SamplePair], max_chrf_loss: float
) -> Checkpoint:
    """The model with the pieces that text like `usage` needs, and more until `unseen` is as good.

    It aims at half of the loss that is allowed, since other text may lose more.
    """
    by_direction: dict[str, list[SamplePair]] = {}
    for pair in unseen:
        by_direction.setdefault(pair.direction, []).append(pair)
    least = [(own, _chrf(checkpoint, own) - max_chrf_loss / 2) for own in by_direction.values()]
    for share in _SHARES_DROPPED:
        trimmed = _covering(checkpoint, usage, _MISSED_FOR_A_CHRF * max_chrf_loss, share)
        if all(_chrf(trimmed, pairs) >= score for pairs, score in least):
            return trimmed
    return checkpoint


def _chrf(checkpoint: Checkpoint, pairs: Sequence[SamplePair]) -> float:
    """Of the widest model, on pairs of one direction."""
    pairs = pairs[:: math.ceil(len(pairs) / _MOST_TRANSLATED)]
    model, vocabulary = checkpoint.model, checkpoint.vocabulary
    search = reference_search(model, vocabulary, model.config.widths[-1])
    direction = checkpoint.directions.index(pairs[0].direction)
    sources = [vocabulary.encode(pair.source)[: search.longest_source] for pair in pairs]
    outputs, targets = list[str](), list[str]()
    for rows in length_batches(sources):
        outputs += map(vocabulary.decode, search.run([sources[row] for row in rows], direction))
        targets += (pairs[row].target for row in rows)
    return chrf(outputs, targets)


def _covering(checkpoint: Checkpoint, usage: Usage, most_missed: float, share: float) -> Checkpoint:
    """Without this share of the pieces that text like `usage` can spare, the rarest first."""
    whole = checkpoint.vocabulary
    cutters = [segmenter.serialized for segmenter in whole.segmenters]

    def kept(table: bytes, cut_by: Sequence[bytes], used: Counter[int]) -> set[str]:
        models = [ModelProto.FromString(each) for each in cut_by or [table]]
        spellings, essential = _spellings(table), _essential(table, whole)
        # SentencePiece scores a piece by how common it was in the model's own training text.
        score = {entry.piece: entry.score for model in models for entry in model.pieces}
        ranked = [token for token, piece in enumerate(spellings) if piece not in essential]
        ranked.sort(key=lambda token: score.get(spellings[token], -math.inf))
        spare = dispensable(ranked, used, most_missed)
        needed = set(spellings) - {spellings[at] for at in spare[: round(share * len(spare))]}
        if any(model.trainer_spec.model_type == TrainerSpec.BPE for model in models):
            # Merging reaches a piece only by way of its parts.
            needed |= {p[i:j] for p in needed for j in range(len(p) + 1) for i in range(j)}
        return needed

    if whole.source_serialized is None:
        both = kept(whole.serialized, cutters, usage.targets)
        return _keeping(checkpoint, both, both)
    sources = kept(whole.source_serialized, cutters[:1], usage.sources)
    return _keeping(checkpoint, sources, kept(whole.serialized, cutters[1:], usage.targets))


def trimmed_like(checkpoint: Checkpoint, vocabulary: Vocabulary) -> Checkpoint:
    """The model that a bundle with this vocabulary was cut from."""
    if vocabulary_files(vocabulary) == vocabulary_files(checkpoint.vocabulary):
        return checkpoint
    return _keeping(checkpoint, *(set(_spellings(table)) for table in _tables(vocabulary)))


def kept_ids(whole: Vocabulary, trimmed: Vocabulary) -> tuple[list[int], list[int]]:
    """For each source piece of `trimmed`, and for each target piece, its id in `whole`."""

    def ids(table: bytes, smaller: bytes) -> list[int]:
        kept = set(_spellings(smaller))
        return [at for at, piece in enumerate(_spellings(table)) if piece in kept]

    sources, targets = map(ids, _tables(whole), _tables(trimmed))
    return sources, targets


def _essential(table: bytes, vocabulary: Vocabulary) -> set[str]:
    """What the whole table could spell, these still can, if only letter by letter."""
    entries = ModelProto.FromString(table).pieces
    letters = {entry.piece for entry in entries if len(entry.piece) == 1}
    essential = {
        entry.piece
        for entry in entries
        if entry.type != entry.NORMAL or entry.piece in letters or not letters >= set(entry.piece)
    }
    essential.update(*vocabulary.prefixes, *vocabulary.target_prefixes)
    for side, own in zip((vocabulary.source, vocabulary.target), _tables(vocabulary), strict=True):
        if own == table:
            tokens = (token for text in stand_ins(vocabulary) for token in side.encode(text))
            essential.update(entries[token].piece for token in tokens)
    return essential


def _keeping(checkpoint: Checkpoint, sources: Set[str], targets: Set[str]) -> Checkpoint:
    whole = checkpoint.vocabulary
    tables = _tables(whole)
    dropped = [
        set(_spellings(t)) - kept for t, kept in zip(tables, (sources, targets), strict=True)
    ]
    source_table, target_table = map(_without, tables, dropped)
    cutters = map(_without, (segmenter.serialized for segmenter in whole.segmenters), dropped)
    vocabulary = Vocabulary(
        target_table,
        segmenters=list(map(Segmenter, cutters)),
        prefixes=whole.prefixes,
        target_prefixes=whole.target_prefixes,
        source_serialized=None if whole.is_shared else source_table,
    )
    source_rows, target_rows = kept_ids(whole, vocabulary)
    rows = {_BY_SOURCE_PIECE: source_rows} | dict.fromkeys(_BY_TARGET_PIECE, target_rows)
    config = structs.replace(
        checkpoint.model.config,
        vocabulary_size=len(target_rows),
        source_vocabulary_size=0 if whole.is_shared else len(source_rows),
    )
    description = structs.replace(checkpoint.description, model=config)
    weights = {
        name: weight[rows[name]] if name in rows else weight
        for name, weight in checkpoint.model.state_dict().items()
    }
    model = with_weights(description, weights)
    return replace(checkpoint, description=description, model=model, vocabulary=vocabulary)


def _tables(vocabulary: Vocabulary) -> tuple[bytes, bytes]:
    """The sources' and the targets', which may be one."""
    return vocabulary.source_serialized or vocabulary.serialized, vocabulary.serialized


def _spellings(serialized: bytes) -> list[str]:
    return [entry.piece for entry in ModelProto.FromString(serialized).pieces]


def _without(serialized: bytes, dropped: Set[str]) -> bytes:
    model = ModelProto.FromString(serialized)
    entries = [entry for entry in model.pieces if entry.piece not in dropped]
    model.ClearField("pieces")
    model.pieces.extend(entries)
    return model.SerializeToString()
