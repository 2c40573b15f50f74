"""Text to token ids and back."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field

from sentencepiece import SentencePieceProcessor

from edward_runtime.errors import EdwardError

_UNKNOWN_SCORE = -15.0  # As rare as the rarest letter. SentencePiece scores a byte as 0.


@dataclass(frozen=True)
class Segmenter:
    """A SentencePiece model that only cuts one side's text into pieces. Its ids are not used."""

    serialized: bytes = field(repr=False)
    name: str = "a segmenter"


class Vocabulary:
    """A SentencePiece model, whose ids are the model's. Ids are bare until `frame` takes them.

    With `segmenters`, one for sources and one for targets, it is only the table in which their
    pieces are looked up. `prefixes` has, for each direction, the pieces that open a source.
    """

    def __init__(
        self,
        serialized: bytes,
        name: str = "the vocabulary",
        segmenters: Sequence[Segmenter] = (),
        prefixes: Sequence[Sequence[str]] = (),
    ) -> None:
        self.serialized, self.segmenters = serialized, tuple(segmenters)
        self._pieces = _load(serialized, name)
        cutters = [_load(segmenter.serialized, segmenter.name) for segmenter in segmenters]
        self._cutter, self._target_cutter = cutters or [self._pieces] * 2
        self.pad: int = self._pieces.pad_id()
        self.end: int = self._pieces.eos_id()
        # T5 and Marian have no start piece, and begin with padding.
        self.start: int = self._pieces.bos_id() if self._pieces.bos_id() >= 0 else self.pad
        self.prefixes = tuple(map(tuple, prefixes))
        self._prefix_ids = [self._ids(prefix) for prefix in prefixes]
        if any(self._pieces.unk_id() in ids for ids in self._prefix_ids):
            raise EdwardError(
                f"{name} lacks a piece of a direction's prefix.\nRestore it from a good copy."
            )

    def __len__(self) -> int:
        return int(self._pieces.get_piece_size())

    @property
    def target(self) -> "Vocabulary":
        """The same vocabulary, encoding and scoring text as a translation is written."""
        if not self.segmenters:
            return self
        other = copy.copy(self)
        other._cutter = self._target_cutter
        return other

    def for_directions(self, indices: Sequence[int]) -> "Vocabulary":
        """The same vocabulary for a model that keeps only these directions, in this order."""
        prefixes = [self.prefixes[index] for index in indices] if self.prefixes else ()
        return Vocabulary(self.serialized, segmenters=self.segmenters, prefixes=prefixes)

    def encode(self, text: str) -> list[int]:
        if not self.segmenters:
            return list(self._pieces.encode(utf8(text)))
        utf8(text)
        return self._ids(self._cutter.encode(text, out_type=str))

    def frame(self, source: Sequence[int], direction: int) -> list[int]:
        """What the encoder reads."""
        return [*(self._prefix_ids[direction] if self.prefixes else ()), *source, self.end]

    @property
    def frame_length(self) -> int:
        """The most tokens that `frame` adds."""
        return max(map(len, self.prefixes), default=0) + 1

    def score(self, text: str) -> float:
        """How likely the vocabulary finds a spelling: the sum of its pieces' log-probabilities."""
        model = self._cutter
        return float(
            sum(
                _UNKNOWN_SCORE if model.is_byte(at) or model.is_unknown(at) else model.get_score(at)
                for at in model.encode(utf8(text))
            )
        )

    def pieces(self) -> list[str]:
        """Those that stand for text: no bytes and no control tokens."""
        return list(self.piece_ids())

    def piece_ids(self) -> dict[str, int]:
        model = self._pieces
        return {
            model.id_to_piece(at): at
            for at in range(len(self))
            if not (model.is_byte(at) or model.is_control(at) or model.is_unknown(at))
        }

    @property
    def spells_in_bytes(self) -> bool:
        return bool(self._pieces.is_byte(self._pieces.piece_to_id("<0x00>")))

    def starts_word(self, token: int) -> bool:
        return bool(self._pieces.id_to_piece(token).startswith("▁"))

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._pieces.decode(list(ids)))

    def _ids(self, pieces: Sequence[str]) -> list[int]:
        return [self._pieces.piece_to_id(piece) for piece in pieces]


def _load(serialized: bytes, name: str) -> SentencePieceProcessor:
    model = SentencePieceProcessor()
    try:
        model.LoadFromSerializedProto(serialized)
    except RuntimeError as error:
        raise EdwardError(
            f"{name} is not a SentencePiece model.\nRestore it from a good copy."
        ) from error
    return model


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise EdwardError(
            f"the text has half a surrogate pair at character {error.start + 1}.\n"
            "Check how it was decoded or cut."
        ) from error
