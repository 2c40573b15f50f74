"""From the files of one Marian model to its conversion."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import yaml
from msgspec import convert as typed
from msgspec.structs import replace
from sentencepiece import SentencePieceProcessor

from edward.data.prepare.lexicon import lexicon_from_rates
from edward.importers.conversion import NEVER, Conversion
from edward.importers.directions import Codes, choose_directions
from edward.importers.marian.formats import read_items, read_shortlist, read_unpacked
from edward.importers.marian.network import network
from edward.importers.refusal import refuse_if
from edward.importers.tables import table, tag_prefixes, target_tags
from edward.importers.terms import Terms
from edward.store.checkpoint import reading
from edward_runtime.search.shortlist import Lexicon
from edward_runtime.text.vocabulary import Segmenter, Vocabulary


@dataclass(frozen=True)
class ModelFiles:
    weights: Path
    vocabularies: tuple[Path, Path]
    """SentencePiece models for the source and the target, which may be the same."""
    tables: tuple[Path, Path] | None = None
    """Where those only cut the text, the .yml files with the pieces' ids."""
    shortlist: Path | None = None


def convert_files(
    files: ModelFiles, asked: Sequence[str], sources: Codes, targets: Codes, terms: Terms
) -> Conversion:
    models = [Segmenter(read_unpacked(file), str(file)) for file in files.vocabularies]
    sides = [Vocabulary(model.serialized, model.name) for model in models]
    if files.tables:
        by_file = {file: Vocabulary(_read_table(file), str(file)) for file in set(files.tables)}
        sides = [by_file[file] for file in files.tables]
    source, target = sides
    tags = target_tags(source.serialized)
    directions = choose_directions(asked, sources, tags or targets)

    config, weights = network(read_items(files.weights))
    rows = config.source_vocabulary_size or config.vocabulary_size, config.vocabulary_size
    faults = {}
    for file, side, count in zip(files.tables or files.vocabularies, sides, rows, strict=True):
        faults[f"{file.name} has {len(side):,} pieces, and the weights {count:,}"] = (
            len(side) != count
        )
        faults[f"{file.name} has no end piece"] = side.end < 0
    refuse_if(faults, "Give the vocabulary that it was trained with")
    if source.serialized != target.serialized and not config.source_vocabulary_size:
        config = replace(config, source_vocabulary_size=len(source))
        weights["embedding.source_tokens"] = weights["embedding.tokens"].clone()
    weights["embedding.bias"][_never_written(target)] = NEVER
    vocabulary = Vocabulary(
        target.serialized,
        segmenters=models if files.tables else (),
        prefixes=tag_prefixes(directions, tags),
        source_serialized=source.serialized if config.source_vocabulary_size else None,
    )
    lexicons = {}
    if files.shortlist:
        lexicon = _lexicon(files.shortlist, vocabulary)
        lexicons = {direction.name: lexicon for direction in directions}
    return Conversion("marian", directions, config, vocabulary, weights, terms, lexicons)


def _never_written(target: Vocabulary) -> list[int]:
    """Marian's search skips the unknown piece, and the bytes of control characters."""
    ids = SentencePieceProcessor(model_proto=target.serialized).piece_to_id
    return [target.unknown, *(ids(f"<0x{byte:02X}>") for byte in range(ord(" ")))]


def _read_table(file: Path) -> bytes:
    with reading(file):
        try:
            # With any other loader, the pieces `no` and `1` would not be strings.
            ids = yaml.load(read_unpacked(file), yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise ValueError("it is not YAML") from error
        return table(typed(ids, dict[str, int], strict=False), file.name)


def _lexicon(file: Path, vocabulary: Vocabulary) -> Lexicon:
    pieces = len(vocabulary.source)
    first, row_n, word_n = read_shortlist(file, pieces, len(vocabulary))
    # The file keeps no rates. Should a sentence overflow its list, what goes first is what its
    # common pieces suggest, which have the low ids: beyond a few words, their rows are noise.
    rate_n = (row_n + 1) / (pieces + 1) / 2
    common = np.full(first, pieces), np.arange(first), np.ones(first)
    return lexicon_from_rates(vocabulary, *map(np.append, (row_n, word_n, rate_n), common))
