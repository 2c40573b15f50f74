"""Text to token ids and back."""

from collections.abc import Sequence

from sentencepiece import SentencePieceProcessor

from edward_runtime.errors import EdwardError


class Vocabulary:
    """A SentencePiece model. Ids here are bare: the search adds the start and end tokens."""

    def __init__(self, serialized: bytes, name: str = "the vocabulary") -> None:
        self.serialized = serialized
        self._pieces = SentencePieceProcessor()
        try:
            self._pieces.LoadFromSerializedProto(serialized)
        except RuntimeError as error:
            raise EdwardError(
                f"{name} is not a SentencePiece model.\nRestore it from a good copy."
            ) from error
        self.pad: int = self._pieces.pad_id()
        self.start: int = self._pieces.bos_id()
        self.end: int = self._pieces.eos_id()

    def __len__(self) -> int:
        return int(self._pieces.get_piece_size())

    def encode(self, text: str) -> list[int]:
        try:
            return list(self._pieces.encode(text.encode()))
        except UnicodeEncodeError as error:
            raise EdwardError(
                f"the text has half a surrogate pair at character {error.start + 1}.\n"
                "Check how it was decoded or cut."
            ) from error

    def starts_word(self, token: int) -> bool:
        return bool(self._pieces.id_to_piece(token).startswith("▁"))

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._pieces.decode(list(ids)))
