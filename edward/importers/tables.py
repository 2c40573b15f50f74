"""Vocabularies that are a list of pieces, beside a SentencePiece model that cuts each side's text.

Opus-MT has them, both in Marian's own files and on the hub.
"""

from collections.abc import Mapping, Sequence

from sentencepiece.sentencepiece_model_pb2 import ModelProto

from edward.importers.directions import OPUS_TAG, Codes, Direction, language_codes
from edward.importers.refusal import refuse_if

PAD, END, UNKNOWN = "<pad>", "</s>", "<unk>"


def table(ids: Mapping[str, int], file: str) -> bytes:
    """As a SentencePiece model, so that one library looks pieces up and decodes."""
    faults = {
        f"the ids in its {file} have gaps": sorted(ids.values()) != list(range(len(ids))),
        f"its {file} lacks {END} or {UNKNOWN}": not ids.keys() >= {END, UNKNOWN},
    }
    refuse_if(faults, "Give a complete copy of the model")
    model, kinds = ModelProto(), ModelProto.SentencePiece
    for piece in sorted(ids, key=ids.__getitem__):
        is_text = piece not in (PAD, END, "") and not OPUS_TAG.fullmatch(piece)
        kind = kinds.NORMAL if is_text else kinds.CONTROL
        model.pieces.add(piece=piece or "<empty>", type=kinds.UNKNOWN if piece == UNKNOWN else kind)
    return bytes(model.SerializeToString())


def target_tags(source_table: bytes) -> dict[str, str]:
    """By language, such as >>deu<<. A table lists the more frequent first."""
    pieces = (entry.piece for entry in ModelProto.FromString(source_table).pieces)
    return language_codes(filter(OPUS_TAG.fullmatch, pieces))


def tag_prefixes(directions: Sequence[Direction], tags: Codes) -> list[list[str]]:
    return [[tags[direction.languages[1]]] if tags else [] for direction in directions]
