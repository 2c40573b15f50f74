"""`edward corpus`, as a function."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import IO

import msgspec

from edward.data.prepare.cleaning import Cleaner, cleaned, describe_dropped, estimate_tokens
from edward.data.prepare.overlap import HeldOut
from edward.data.prepare.rules import CleanConfig, rules_from
from edward.data.read.corpus import (
    Corpus,
    Layout,
    Pair,
    deciding_side,
    is_held_out,
    open_corpus,
    shared_directions,
)
from edward.data.read.discovery import SPLITS
from edward.data.read.dropped import Dropped
from edward.data.read.languages import spell_direction
from edward.lists import refuse_empty_names
from edward.model.config import ModelConfig
from edward.progress import SILENT, Progress
from edward.store.atomic import open_output
from edward.store.json_lines import check_json_lines, is_device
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
    outputs: dict[str, Path]
    """The file of each split that was written."""


def corpus(
    location: str | Path,
    *,
    direction: str | None = None,
    layout: Layout | None = None,
    settings: Mapping[str, object] | None = None,
    output: str | Path | None = None,
    dropped: str | Path | None = None,
    progress: Progress = SILENT,
) -> CorpusReport:
    """Count a corpus's pairs. Write those that are kept to `output`, and the rest to `dropped`.

    Text to train on is cleaned as training does it. A valid or test set is left as it is.
    """
    refuse_empty_names(output, dropped)
    rules, asked = rules_from(settings or {}), [spell_direction(direction)] if direction else []
    opened = open_corpus(location, layout, asked, progress)
    [direction] = shared_directions(opened, asked) if asked else [_only_direction(opened)]
    outputs = {} if output is None else _outputs(Path(output), opened)
    inputs = [file.path for part in opened.splits.values() for file in part.files]
    for path in outputs.values():
        check_json_lines(path, "output", inputs)
    if dropped is not None:
        check_json_lines(Path(dropped), "dropped", [*inputs, *outputs.values()])
    if opened.named_as:
        progress.note(
            f"{opened.name} is named as a {opened.named_as} set, so it is not cleaned. "
            "Rename it if it is text to train on."
        )

    preview, splits = list[Pair](), Counter[str]()
    with ExitStack() as stack:
        files = {split: stack.enter_context(open_output(path)) for split, path in outputs.items()}
        listing = None if dropped is None else stack.enter_context(open_output(Path(dropped)))
        account = _Listed(listing, direction) if listing else Dropped()
        kept = _kept(opened, direction, rules, account, progress)
        for number, (split, pair) in enumerate(kept, start=1):
            splits[split] += 1
            if number <= _PREVIEW_PAIRS:
                preview.append(pair)
            if number % 20_000 == 0:
                progress.status(f"Counting {opened.name}: {number:,} pairs")
            if files:
                files["train" if split == "held-out" else split].write(_line(pair, direction))
        if not splits:
            raise EdwardError(
                f"{opened.name} has no usable {direction} pairs; dropped: "
                f"{describe_dropped(account)}.\nCheck that it is the corpus."
            )
    return CorpusReport(direction, splits.total(), dict(account), dict(splits), preview, outputs)


class _Listed(Dropped):
    def __init__(self, file: IO[bytes], direction: str) -> None:
        super().__init__()
        self._file, self._direction = file, direction

    def add(self, reason: str, pair: Pair) -> None:
        super().add(reason, pair)
        self._file.write(_line(pair, self._direction, reason=reason))


def _line(pair: Pair, direction: str, **more: str) -> bytes:
    translation = dict(zip(languages_of(direction), pair, strict=True))
    return msgspec.json.encode({"translation": translation, **more}) + b"\n"


def _kept(
    opened: Corpus, direction: str, rules: CleanConfig, dropped: Dropped, progress: Progress
) -> Iterator[tuple[str, Pair]]:
    for split in opened.splits:
        if (name := split or opened.named_as) in ("valid", "test"):
            yield from ((name, pair) for pair in opened.pairs(split, direction, dropped))
            continue
        has_valid, side = opened.has("valid"), deciding_side(direction)
        validation = opened.pairs("valid", direction) if has_valid else ()
        pairs = cleaned(opened, rules, progress).pairs(split, direction, dropped)
        cleaner = Cleaner(ModelConfig().max_length, dropped, rules)
        for pair in HeldOut(validation, opened.test_pairs(direction)).others(pairs, dropped):
            if cleaner.keeps(pair, map(estimate_tokens, pair)):
                yield "held-out" if not has_valid and is_held_out(pair[side]) else "train", pair


def _only_direction(opened: Corpus) -> str:
    if len(opened.directions) > 2:
        raise EdwardError(
            f"{opened.name} has text in {', '.join(opened.languages)}.\n"
            f"Choose two, as in `direction={opened.directions[0]!r}`."
        )
    return opened.directions[0]


def _outputs(output: Path, opened: Corpus) -> dict[str, Path]:
    """A folder gets a file for each split. A file gets the first, and the others beside it."""
    first, *others = splits = [split or opened.named_as or "train" for split in opened.splits]
    if is_device(output) and others:
        raise EdwardError(f"{output} would get all splits together.\nGive a folder as `output`.")
    if output.is_dir() or not (output.suffix or output.exists()):
        files = {split: output / f"{split}.jsonl" for split in splits}
        for other in output.glob("*"):
            if other.name.partition(".")[0] in SPLITS and other not in files.values():
                raise EdwardError(
                    f"{other} would be taken for a part of the new corpus.\n"
                    "Choose another `output`."
                )
        return files
    if first != "train" and others:
        first, others = "", splits
    beside = {split: output.with_suffix(f".{split}{output.suffix}") for split in others}
    return ({first: output} if first else {}) | beside
