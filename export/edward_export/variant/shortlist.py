"""From a checkpoint's shortlist to a bundle's."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from edward.store.checkpoint import Checkpoint, read_lexicons
from edward_export.variant.trimming import kept_ids
from edward_runtime.errors import EdwardError
from edward_runtime.search.shortlist import Lexicon
from edward_runtime.text.vocabulary import Vocabulary


def check_shortlist(checkpoint: Checkpoint, directions: Sequence[str], words: int) -> None:
    least = checkpoint.model.config.max_length
    if not isinstance(words, int) or words < least:
        raise EdwardError(
            f"a shortlist of {words!r} words cannot hold the names and numbers of a long "
            f"sentence, which may have {least} pieces.\nChoose `shortlist={least}` or more."
        )
    lexicons = read_lexicons(checkpoint.path)
    if missing := [direction for direction in directions if direction not in lexicons]:
        raise EdwardError(
            f"{checkpoint.path} has no shortlist for {' or '.join(missing)}.\n"
            f"Learn one with: edward shortlist {checkpoint.path} CORPUS\n"
            "Or export only other directions, with `directions`."
        )


def stored_lexicons(checkpoint: Checkpoint, vocabulary: Vocabulary) -> dict[str, Lexicon]:
    """By direction, in the ids of `vocabulary`: the checkpoint's own, or a trimmed one."""
    lexicons, whole = read_lexicons(checkpoint.path), checkpoint.vocabulary
    if vocabulary is whole:
        return lexicons
    kept = kept_ids(whole, vocabulary)
    return {own: _renumbered(lexicon, *kept) for own, lexicon in lexicons.items()}


def _renumbered(lexicon: Lexicon, sources: Sequence[int], targets: Sequence[int]) -> Lexicon:
    """With only these of its pieces."""
    row_v = np.full(lexicon.pieces + 1, -1, np.int32)
    word_v = np.full(lexicon.columns, -1, np.int32)
    row_v[[*sources, lexicon.pieces]] = np.arange(len(sources) + 1)
    word_v[targets] = np.arange(len(targets))
    moved = replace(
        lexicon,
        pieces=len(sources),
        row_n=row_v[lexicon.row_n],
        word_n=word_v[lexicon.word_n],
        target_pieces=lexicon.target_pieces and len(targets),
    )
    return moved.where((moved.row_n >= 0) & (moved.word_n >= 0))


def pruned(lexicon: Lexicon, words: int) -> Lexicon:
    """Without the entries that the common row alone keeps off every list of this length."""
    common_n = np.sort(lexicon.weight_n[lexicon.row_n == lexicon.pieces])
    return lexicon.where(lexicon.weight_n >= common_n[-words]) if len(common_n) > words else lexicon
