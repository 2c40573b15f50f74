"""Opus-MT, which `transformers` calls Marian. Each target-language tag becomes a direction."""

from collections.abc import Sequence

import msgspec
import torch

from edward.importers.conversion import NEVER, Conversion
from edward.importers.directions import choose_directions, stated_languages
from edward.importers.huggingface import bart
from edward.importers.huggingface.pretrained import Pretrained
from edward.importers.refusal import refuse_if
from edward.importers.tables import PAD, table, tag_prefixes, target_tags
from edward_runtime.text.vocabulary import Segmenter, Vocabulary


class _Tokenizer(msgspec.Struct):
    source_lang: str | None = None
    target_lang: str | None = None
    separate_vocabs: bool = False


def convert(source: Pretrained, asked: Sequence[str]) -> Conversion:
    theirs = source.document("config.json", bart.Config)
    tokenizer = source.document("tokenizer_config.json", _Tokenizer)
    files = "vocab.json", "target_vocab.json" if tokenizer.separate_vocabs else "vocab.json"
    ids = [source.document(file, dict[str, int]) for file in files]
    starts_otherwise = theirs.decoder_start_token_id != ids[1].get(PAD, -1)
    faults = theirs.faults() | {f"its decoder does not start with {PAD}": starts_otherwise}
    refuse_if(faults, "Choose another Opus-MT model for these languages")

    source_table, target_table = map(table, ids, files)
    tags = target_tags(source_table)
    targets = tags or stated_languages(tokenizer.target_lang)
    directions = choose_directions(asked, stated_languages(tokenizer.source_lang), targets)
    is_shared = theirs.share_encoder_decoder_embeddings and not tokenizer.separate_vocabs
    vocabulary = Vocabulary(
        target_table,
        str(source.folder / files[1]),
        [Segmenter(source.read(f), str(source.folder / f)) for f in ("source.spm", "target.spm")],
        tag_prefixes(directions, tags),
        source_serialized=None if is_shared else source_table,
    )

    source_row_v = None if is_shared else torch.arange(len(ids[0]))
    config, weights = bart.network(
        theirs, source.weights(), torch.arange(len(ids[1])), source_row_v
    )
    weights["embedding.bias"][vocabulary.start] = NEVER  # Marian itself has no padding to write.
    return Conversion("marian", directions, config, vocabulary, weights, source.terms())
