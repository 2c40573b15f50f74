"""`edward shortlist`, as a function."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from edward.data.prepare.lexicon import learn_lexicons
from edward.data.prepare.training_data import TrainingText
from edward.data.read.corpus import Layout, open_corpus, shared_directions
from edward.lists import Locations, locations
from edward.progress import SILENT, Progress
from edward.store.atomic import locked, staged_file
from edward.store.checkpoint import SHORTLIST_FILE, load_checkpoint, read_lexicons
from edward.store.locations import STARTER, is_starter
from edward_runtime.errors import EdwardError
from edward_runtime.search.shortlist import Lexicon, format_lexicons

__all__ = ["ShortlistResult", "learn_shortlist"]


@dataclass(frozen=True)
class ShortlistResult:
    path: Path
    bytes: int
    directions: tuple[str, ...]
    """Those that the corpora had."""


def learn_shortlist(
    checkpoint: str | Path,
    corpora: Locations,
    *,
    layout: Layout | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> ShortlistResult:
    """Add what the corpora's train splits teach to a checkpoint's shortlist, or begin one."""
    source = load_checkpoint(checkpoint, progress)
    if is_starter(source.path):
        raise EdwardError(
            "the starter is part of the installation, and has a shortlist.\n"
            f"To change it, copy {STARTER} and give the copy."
        )
    if not (places := locations(corpora)):
        raise EdwardError("a shortlist is learned from parallel text.\nGive a corpus.")
    opened = [open_corpus(place, layout, source.directions, progress) for place in places]
    covered = {own for corpus in opened for own in shared_directions(corpus, source.directions)}
    text = TrainingText(opened, [own for own in source.directions if own in covered])
    for direction in text.directions:
        if not any(all(map(str.strip, pair)) for pair in text.pairs("train", direction)):
            raise EdwardError(f"{places[0]} has no {direction} pairs.\nCheck its files.")

    out = source.path / SHORTLIST_FILE
    with locked(source.path):
        earlier = _others(source.path, text.directions) if overwrite else read_lexicons(source.path)
        embedding_vd = source.model.embedding.tokens.numpy()
        lexicons = learn_lexicons(
            text, source.vocabulary, source.directions, earlier, progress, embedding_vd
        )
        with staged_file(out) as partial:
            size = partial.write_bytes(format_lexicons(lexicons))
    return ShortlistResult(out, size, tuple(text.directions))


def _others(checkpoint: Path, directions: Sequence[str]) -> dict[str, Lexicon]:
    """What a corpus of these directions cannot teach again."""
    try:
        stored = read_lexicons(checkpoint)
    except EdwardError:  # Overwriting is the cure for a damaged file.
        return {}
    return {own: lexicon for own, lexicon in stored.items() if own not in directions}
