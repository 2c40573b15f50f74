"""Text to token ids and back."""

from collections.abc import Sequence

from sentencepiece import SentencePieceProcessor

from edward_runtime.errors import EdwardError

_UNKNOWN_SCORE = -15.0  # As rare as the rarest letter. SentencePiece scores a byte as 0.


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
        return list(self._pieces.encode(utf8(text)))

    def score(self, text: str) -> float:
        """How likely the vocabulary finds a spelling: the sum of its pieces' log-probabilities."""
        model = self._pieces
        return float(
            sum(
                _UNKNOWN_SCORE if model.is_byte(at) or model.is_unknown(at) else model.get_score(at)
                for at in self.encode(text)
            )
        )

    def pieces(self) -> list[str]:
        """Those that stand for text: no bytes and no control tokens."""
        model = self._pieces
        return [
            model.id_to_piece(at)
            for at in range(len(self))
            if not (model.is_byte(at) or model.is_control(at) or model.is_unknown(at))
        ]

    @property
    def spells_in_bytes(self) -> bool:
        return bool(self._pieces.is_byte(self._pieces.piece_to_id("<0x00>")))

    def starts_word(self, token: int) -> bool:
        return bool(self._pieces.id_to_piece(token).startswith("▁"))

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._pieces.decode(list(ids)))


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise EdwardError(
            f"the text has half a surrogate pair at character {error.start + 1}.\n"
            "Check how it was decoded or cut."
        ) from error
