"""Writes vocabulary.model, the small SentencePiece model that the cases of text.json assume."""

import string
from pathlib import Path

from sentencepiece.sentencepiece_model_pb2 import ModelProto

WORDS = "das der die du ein geht gut ich ist nicht sehr und weiß wo Haus Straße Tom books is the I"
CHARACTERS = f"▁{string.ascii_letters}{string.digits}äöüßÄÖÜé.,:;!?'\"()-"

model, Piece = ModelProto(), ModelProto.SentencePiece
model.trainer_spec.byte_fallback = True
model.trainer_spec.pad_id, model.trainer_spec.unk_id = 0, 1
model.trainer_spec.bos_id, model.trainer_spec.eos_id = 2, 3
model.normalizer_spec.name = "identity"  # So that a case shows what text handling alone does.
for name in ("<pad>", "<unk>", "<s>", "</s>"):
    model.pieces.add(piece=name, type=Piece.UNKNOWN if name == "<unk>" else Piece.CONTROL)
for byte in range(256):
    model.pieces.add(piece=f"<0x{byte:02X}>", type=Piece.BYTE)
for word in WORDS.split():
    model.pieces.add(piece=f"▁{word}", score=-6)
for character in CHARACTERS:
    model.pieces.add(piece=character, score=-6 if character.isupper() else -5)
Path(__file__).with_name("vocabulary.model").write_bytes(model.SerializeToString())
