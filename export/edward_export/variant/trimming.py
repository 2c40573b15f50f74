"""Dropping the pieces of a vocabulary that some directions never use."""

from collections.abc import Collection, Sequence, Set
from dataclasses import replace
from pathlib import Path

from msgspec import structs
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

from edward.data.prepare.vocabulary import stand_ins
from edward.data.read.corpus import Layout, open_corpus
from edward.progress import Progress
from edward.store.checkpoint import Checkpoint, with_weights
from edward_runtime.errors import EdwardError
from edward_runtime.text.vocabulary import Segmenter, Vocabulary

_BY_PIECE = ("embedding.tokens", "embedding.untied", "embedding.bias")
_TOLERABLE_LOSS = 0.02


def trim(
    checkpoint: Checkpoint,
    directions: Sequence[str],
    location: str | Path,
    layout: Layout | None,
    progress: Progress,
) -> Checkpoint:
    """The model with the pieces of a corpus's train split, and those that spell any other text."""
    corpus, vocabulary = open_corpus(location, layout, directions, progress), checkpoint.vocabulary
    if missing := [direction for direction in directions if not corpus.gives(direction)]:
        raise EdwardError(
            f"{location} has no {' or '.join(missing)}, whose words would all be dropped.\n"
            "Keep only the directions that it has, with `directions`, or give another corpus."
        )
    used, target_side = set[int](), vocabulary.target
    for direction in directions:
        progress.status(f"Finding the pieces that {direction} uses")
        pairs = 0
        for source, target in corpus.pairs("train", direction):
            used.update(vocabulary.encode(source), target_side.encode(target))
            pairs += 1
        if not pairs:
            raise EdwardError(f"{location} has no {direction} pairs.\nCheck its files.")
    needed = _needed(vocabulary, used)
    trimmed = _keeping(checkpoint, needed)
    progress.note(f"Keeping {len(trimmed.vocabulary):,} of {len(vocabulary):,} pieces.")
    if (lost := _lost_share(checkpoint, directions, needed)) > _TOLERABLE_LOSS:
        progress.note(
            f"Warning: {lost:.0%} of the tokens in the validation sample are among the dropped, so "
            f"text unlike {location} will suffer.\nTrim with a larger corpus. The cost shows under "
            "'vs uncut', and only --max-drop limits it."
        )
    return trimmed


def trimmed_like(checkpoint: Checkpoint, vocabulary: Vocabulary) -> Checkpoint:
    """The model that a bundle with this vocabulary was cut from."""
    if vocabulary.serialized == checkpoint.vocabulary.serialized:
        return checkpoint
    return _keeping(checkpoint, set(_spellings(vocabulary.serialized)))


def kept_ids(whole: Vocabulary, trimmed: Vocabulary) -> list[int]:
    """For each piece of `trimmed`, its id in `whole`."""
    kept = set(_spellings(trimmed.serialized))
    return [at for at, piece in enumerate(_spellings(whole.serialized)) if piece in kept]


def _needed(vocabulary: Vocabulary, used: Collection[int]) -> set[str]:
    table = ModelProto.FromString(vocabulary.serialized)
    spellings = [entry.piece for entry in table.pieces]
    letters = {piece for piece in spellings if len(piece) == 1}
    needed = {spellings[token] for token in used}
    needed.update(*vocabulary.prefixes)
    for text in stand_ins(vocabulary):
        needed.update(spellings[token] for token in vocabulary.encode(text))
    # What the whole vocabulary could spell, the rest still can, if only letter by letter.
    needed.update(
        entry.piece
        for entry in table.pieces
        if entry.type != entry.NORMAL or entry.piece in letters or not letters >= set(entry.piece)
    )
    cutters = [segmenter.serialized for segmenter in vocabulary.segmenters or [vocabulary]]
    if any(ModelProto.FromString(c).trainer_spec.model_type == TrainerSpec.BPE for c in cutters):
        # Merging reaches a piece only by way of its parts.
        needed |= {p[i:j] for p in needed for j in range(len(p) + 1) for i in range(j)}
    return needed


def _lost_share(checkpoint: Checkpoint, directions: Sequence[str], kept: Set[str]) -> float:
    whole, spellings = checkpoint.vocabulary, _spellings(checkpoint.vocabulary.serialized)
    lost = [
        spellings[token] not in kept
        for pair in checkpoint.sample
        if pair.direction in directions
        for token in whole.encode(pair.source) + whole.target.encode(pair.target)
    ]
    return sum(lost) / max(1, len(lost))


def _keeping(checkpoint: Checkpoint, kept: Set[str]) -> Checkpoint:
    whole = checkpoint.vocabulary
    dropped = set(_spellings(whole.serialized)) - kept
    vocabulary = Vocabulary(
        _without(whole.serialized, dropped),
        segmenters=[Segmenter(_without(s.serialized, dropped)) for s in whole.segmenters],
        prefixes=whole.prefixes,
    )
    rows = kept_ids(whole, vocabulary)
    config = structs.replace(checkpoint.model.config, vocabulary_size=len(rows))
    description = structs.replace(checkpoint.description, model=config)
    weights = {
        name: weight[rows] if name in _BY_PIECE else weight
        for name, weight in checkpoint.model.state_dict().items()
    }
    model = with_weights(description, weights)
    return replace(checkpoint, description=description, model=model, vocabulary=vocabulary)


def _spellings(serialized: bytes) -> list[str]:
    return [entry.piece for entry in ModelProto.FromString(serialized).pieces]


def _without(serialized: bytes, dropped: Set[str]) -> bytes:
    model = ModelProto.FromString(serialized)
    entries = [entry for entry in model.pieces if entry.piece not in dropped]
    model.ClearField("pieces")
    model.pieces.extend(entries)
    return model.SerializeToString()
