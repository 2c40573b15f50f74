"""Writes the small SentencePiece models that the cases of text.json assume."""

import string
from pathlib import Path

from sentencepiece.sentencepiece_model_pb2 import ModelProto

WORDS = "das der die du ein geht gut ich ist nicht sehr und weiß wo Haus Straße Tom books is the I"
PLAIN = f"▁{string.ascii_letters}{string.digits}"
MARKS = ".,:;!?'\"()-"
Piece = ModelProto.SentencePiece


def write(name: str, words: str, characters: str, has_bytes: bool) -> None:
    model = ModelProto()
    model.trainer_spec.byte_fallback = has_bytes
    model.trainer_spec.pad_id, model.trainer_spec.unk_id = 0, 1
    model.trainer_spec.bos_id, model.trainer_spec.eos_id = 2, 3
    model.normalizer_spec.name = "identity"  # So that a case shows what text handling alone does.
    for control in ("<pad>", "<unk>", "<s>", "</s>"):
        model.pieces.add(piece=control, type=Piece.UNKNOWN if control == "<unk>" else Piece.CONTROL)
    for byte in range(256 * has_bytes):
        model.pieces.add(piece=f"<0x{byte:02X}>", type=Piece.BYTE)
    for word in words.split():
        model.pieces.add(piece=f"▁{word}", score=-6)
    for character in characters:
        model.pieces.add(piece=character, score=-6 if character.isupper() else -5)
    Path(__file__).with_name(name).write_bytes(model.SerializeToString())


write("vocabulary.model", WORDS, f"{PLAIN}äöüßÄÖÜé{MARKS}", has_bytes=True)
# Like T5's, it lacks the capital umlauts.
write("no_bytes.model", "üben ölig ärgern naive", f"{PLAIN}äöüß{MARKS}", has_bytes=False)
