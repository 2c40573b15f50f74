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
    """SentencePiece models whose ids are the model's: one for both sides, or one for each.

    It encodes and describes sources, and decodes and counts the targets' pieces; `source` and
    `target` do all of that for one side. Ids are bare until `frame` takes them.

    With `segmenters`, one for sources and one for targets, the models are only the tables in
    which their pieces are looked up. For each direction, `prefixes` has the pieces that open a
    source, and `target_prefixes` those that the decoder is fed after its start.
    """

    def __init__(
        self,
        serialized: bytes,
        name: str = "the vocabulary",
        segmenters: Sequence[Segmenter] = (),
        prefixes: Sequence[Sequence[str]] = (),
        target_prefixes: Sequence[Sequence[str]] = (),
        source_serialized: bytes | None = None,
    ) -> None:
        self.serialized, self.source_serialized = serialized, source_serialized
        self.segmenters, self.is_shared = tuple(segmenters), source_serialized is None
        self._pieces = self._target_pieces = target = _load(serialized, name)
        if source_serialized is not None:
            self._pieces = _load(source_serialized, f"the source side of {name}")
        cutters = [_load(segmenter.serialized, segmenter.name) for segmenter in segmenters]
        self._cutter, self._target_cutter = cutters or (self._pieces, target)
        self.end: int = target.eos_id()
        self.unknown: int = target.unk_id()
        # T5 and Opus-MT have no start piece, and begin with padding. Marian has neither.
        self.start: int = next(
            (at for at in (target.bos_id(), target.pad_id()) if at >= 0), self.end
        )
        self.pad: int = max(target.pad_id(), 0) if self.is_shared else 0
        """Only a filler, which both sides can look up."""
        self.prefixes = tuple(map(tuple, prefixes))
        self.target_prefixes = tuple(map(tuple, target_prefixes))
        self._prefix_ids = _prefix_ids(self._pieces, prefixes, name)
        self._target_prefix_ids = _prefix_ids(target, target_prefixes, name)

    def __len__(self) -> int:
        return int(self._target_pieces.get_piece_size())

    @property
    def source(self) -> "Vocabulary":
        return self._one_side(self._pieces, self._cutter)

    @property
    def target(self) -> "Vocabulary":
        return self._one_side(self._target_pieces, self._target_cutter)

    def _one_side(
        self, pieces: SentencePieceProcessor, cutter: SentencePieceProcessor
    ) -> "Vocabulary":
        if self.is_shared and not self.segmenters:
            return self
        side = copy.copy(self)
        side._pieces = side._target_pieces = pieces
        side._cutter = side._target_cutter = cutter
        return side

    def for_directions(self, indices: Sequence[int]) -> "Vocabulary":
        """The same vocabulary for a model that keeps only these directions, in this order."""
        prefixes, target_prefixes = (
            [every[index] for index in indices if every]
            for every in (self.prefixes, self.target_prefixes)
        )
        return Vocabulary(
            self.serialized,
            segmenters=self.segmenters,
            prefixes=prefixes,
            target_prefixes=target_prefixes,
            source_serialized=self.source_serialized,
        )

    def encode(self, text: str) -> list[int]:
        if not self.segmenters:
            return list(self._pieces.encode(utf8(text)))
        utf8(text)
        return list(map(self._pieces.piece_to_id, self._cutter.encode(text, out_type=str)))

    def frame(self, source: Sequence[int], direction: int) -> list[int]:
        """What the encoder reads."""
        prefix = self._prefix_ids[direction] if self.prefixes else ()
        return [*prefix, *source, self._pieces.eos_id()]

    @property
    def frame_length(self) -> int:
        """The most tokens that `frame` adds."""
        return max(map(len, self.prefixes), default=0) + 1

    def opening(self, direction: int) -> list[int]:
        """What the decoder is fed before it chooses anything."""
        return [self.start, *(self._target_prefix_ids[direction] if self.target_prefixes else ())]

    @property
    def opening_length(self) -> int:
        """That of the longest opening."""
        return max(map(len, self.target_prefixes), default=0) + 1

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
            for at in range(model.get_piece_size())
            if not (model.is_byte(at) or model.is_control(at) or model.is_unknown(at))
        }

    @property
    def spells_in_bytes(self) -> bool:
        return bool(self._pieces.is_byte(self._pieces.piece_to_id("<0x00>")))

    def has_piece(self, letter: str) -> bool:
        """Whether it is spelt with no unknown piece and no bytes."""
        model = self._pieces
        return not any(model.is_unknown(at) or model.is_byte(at) for at in self.encode(letter))

    def starts_word(self, token: int) -> bool:
        return bool(self._pieces.id_to_piece(token).startswith("▁"))

    def decode(self, ids: Sequence[int]) -> str:
        return str(self._target_pieces.decode(list(ids)))


def _prefix_ids(
    table: SentencePieceProcessor, prefixes: Sequence[Sequence[str]], name: str
) -> list[list[int]]:
    ids = [list(map(table.piece_to_id, prefix)) for prefix in prefixes]
    if any(table.unk_id() in prefix for prefix in ids):
        raise EdwardError(
            f"{name} lacks a piece of a direction's prefix.\nRestore it from a good copy."
        )
    return ids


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
