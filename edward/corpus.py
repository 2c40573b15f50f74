"""`edward corpus`, as a function."""

from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path

import msgspec

from edward.data.prepare.cleaning import Cleaner, describe_dropped, estimate_tokens
from edward.data.prepare.overlap import HeldOut
from edward.data.read.corpus import (
    Corpus,
    Layout,
    Pair,
    deciding_side,
    is_held_out,
    open_corpus,
    shared_directions,
)
from edward.data.read.dropped import Dropped
from edward.data.read.languages import spell_direction
from edward.model.config import ModelConfig
from edward.progress import SILENT, Progress
from edward.store.atomic import open_output
from edward_runtime.directions import languages_of
from edward_runtime.errors import EdwardError

__all__ = ["CorpusReport", "Layout", "corpus"]

_PREVIEW_PAIRS = 5


@dataclass(frozen=True)
class CorpusReport:
    direction: str
    pairs: int
    """Those that are kept, in all splits."""
    dropped: dict[str, int]
    splits: dict[str, int]
    """The pairs in each of train, valid, test and held-out."""
    preview: list[Pair]


def corpus(
    location: str | Path,
    *,
    direction: str | None = None,
    layout: Layout | None = None,
    output: str | Path | None = None,
    progress: Progress = SILENT,
) -> CorpusReport:
    """Count a corpus's pairs, and write them to `output` as JSON Lines.

    Text to train on is cleaned as training does it. A valid or test set is left as it is.
    """
    asked = [spell_direction(direction)] if direction else []
    opened = open_corpus(location, layout, asked, progress)
    [direction] = shared_directions(opened, asked) if asked else [_only_direction(opened)]
    if output is not None:
        _check_output(Path(output), opened, progress)
    languages, preview = languages_of(direction), list[Pair]()
    dropped, splits = Dropped(), Counter[str]()
    with nullcontext() if output is None else open_output(Path(output)) as file:
        for number, (split, pair) in enumerate(_kept(opened, direction, dropped), start=1):
            splits[split] += 1
            if number <= _PREVIEW_PAIRS:
                preview.append(pair)
            if number % 20_000 == 0:
                progress.status(f"Counting {opened.name}: {number:,} pairs")
            if file:
                row = {"translation": dict(zip(languages, pair, strict=True))}
                file.write(msgspec.json.encode(row) + b"\n")
        if not splits:
            raise EdwardError(
                f"{opened.name} has no usable {direction} pairs; dropped: "
                f"{describe_dropped(dropped)}.\nCheck that it is the corpus."
            )
    return CorpusReport(direction, splits.total(), dict(dropped), dict(splits), preview)


def _kept(opened: Corpus, direction: str, dropped: Dropped) -> Iterator[tuple[str, Pair]]:
    for split in opened.splits:
        pairs = opened.pairs(split, direction, dropped)
        if opened.named_as or split in ("valid", "test"):
            yield from ((split or "test", pair) for pair in pairs)
            continue
        has_valid, side = opened.has("valid"), deciding_side(direction)
        validation = opened.pairs("valid", direction) if has_valid else ()
        pairs = HeldOut(validation, opened.test_pairs(direction)).others(pairs, dropped)
        cleaner = Cleaner(ModelConfig().max_length, dropped)
        for pair in pairs:
            if cleaner.keeps(pair, map(estimate_tokens, pair)):
                yield "held-out" if not has_valid and is_held_out(pair[side]) else "train", pair


def _only_direction(opened: Corpus) -> str:
    if len(opened.directions) > 2:
        raise EdwardError(
            f"{opened.name} has text in {', '.join(opened.languages)}.\n"
            f"Choose two, as in `direction={opened.directions[0]!r}`."
        )
    return opened.directions[0]


def _check_output(output: Path, opened: Corpus, progress: Progress) -> None:
    inputs = [file.path for part in opened.splits.values() for file in part.files]
    if output.exists() and any(map(output.samefile, inputs)):
        raise EdwardError(f"{output} is the corpus itself.\nChoose another `output`.")
    is_device = output.exists() and not (output.is_file() or output.is_dir())
    if output.suffix.lower() not in (".jsonl", ".ndjson", ".json") and not is_device:
        raise EdwardError(f"{output} would hold JSON Lines.\nGive a name that ends in .jsonl.")
    if len(opened.splits) > 1:
        progress.note(f"{output} gets all splits together. To keep them apart, convert each alone.")
