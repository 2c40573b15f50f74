"""The vocabulary of a model that fairseq trained, whose ids are not SentencePiece's own."""

from dataclasses import dataclass
from typing import Any

import msgspec
from google.protobuf.message import DecodeError
from sentencepiece.sentencepiece_model_pb2 import ModelProto, TrainerSpec

from edward.importers.directions import Codes, language_codes
from edward.importers.huggingface.pretrained import Pretrained
from edward.importers.refusal import Refusal, refuse_if

_PIECES_FILE = "sentencepiece.bpe.model"
_SPECIAL = ("<s>", "<pad>", "</s>", "<unk>")
_KINDS = ModelProto.SentencePiece
# In the order of their ids. Newer copies of the model list them nowhere.
_M2M_LANGUAGES = (
    "af am ar ast az ba be bg bn br bs ca ceb cs cy da de el en es et fa ff fi fr fy ga gd gl "
    "gu ha he hi hr ht hu hy id ig ilo is it ja jv ka kk km kn ko lb lg ln lo lt lv mg mk ml mn "
    "mr ms my ne nl no ns oc or pa pl ps pt ro ru sd si sk sl so sq sr ss su sv sw ta th tl tn "
    "tr uk ur uz vi wo xh yi yo zh zu "
)


class _Token(msgspec.Struct):
    content: str
    id: int = -1


class _Listed(msgspec.Struct):
    """What tokenizer_config.json or special_tokens_map.json says, by the age of the file."""

    tokenizer_class: str | None = None
    added_tokens_decoder: dict[int, _Token] = {}
    additional_special_tokens: list[str | _Token] | None = None
    extra_special_tokens: list[str | _Token] | dict[str, str] | None = None


class _Model(msgspec.Struct):
    vocab: dict[str, int] | list[tuple[str, float]]


class _Normaliser(msgspec.Struct):
    precompiled_charsmap: bytes | None = None
    normalizers: list["_Normaliser"] = []


class _Tokenizer(msgspec.Struct):
    """tokenizer.json."""

    model: _Model
    added_tokens: list[_Token] = []
    normalizer: _Normaliser | None = None


@dataclass(frozen=True)
class FairseqVocabulary:
    model: Any
    """A SentencePiece model with the pieces in the order of their ids."""
    rows: list[int]
    """For each piece, its id. One that has none, -1, is only a step in merging others."""
    codes: Codes


def read_vocabulary(source: Pretrained) -> FairseqVocabulary:
    tokenizer = (
        source.document("tokenizer.json", _Tokenizer) if source.has("tokenizer.json") else None
    )
    model = (
        _from_tokenizer(tokenizer) if tokenizer and not source.has(_PIECES_FILE) else _read(source)
    )
    scores = {entry.piece: entry.score for entry in model.pieces if entry.piece not in _SPECIAL}
    if source.has("vocab.json"):
        ids = source.document("vocab.json", dict[str, int])
    else:
        ids = {piece: at for at, piece in enumerate([*_SPECIAL, *scores])}
    added = _added_ids(source, tokenizer, len(ids))
    codes = language_codes(added)
    faults = {
        "its tokenizer lists no languages": not codes,
        "its vocabulary lacks <pad>, </s> or <unk>": not ids.keys() >= set(_SPECIAL[1:]),
    }
    refuse_if(faults, "Give a complete copy of NLLB-200, M2M-100 or mBART-50")

    controls = {*_SPECIAL, *added}
    ids = added | ids
    order = sorted(ids, key=ids.__getitem__)
    order += [piece for piece in scores if piece not in ids and len(piece) > 1]
    least = min(scores.values()) - 1
    model.ClearField("pieces")
    for piece in order:
        # A piece that only one of the two files has is never the result of cutting a text.
        is_cut = len(piece) == 1 or (piece in scores and piece in ids)
        kind = _KINDS.CONTROL if piece in controls else _KINDS.NORMAL if is_cut else _KINDS.UNUSED
        kind = _KINDS.UNKNOWN if piece == "<unk>" else kind
        model.pieces.add(piece=piece, score=scores.get(piece, least), type=kind)
    model.trainer_spec.bos_piece = "</s>"  # What their decoders start with.
    return FairseqVocabulary(model, [ids.get(piece, -1) for piece in order], codes)


def _read(source: Pretrained) -> Any:
    try:
        return ModelProto.FromString(source.read(_PIECES_FILE))
    except DecodeError as error:
        raise Refusal(f"its {_PIECES_FILE} is damaged", "Restore it from a good copy") from error


def _from_tokenizer(tokenizer: _Tokenizer) -> Any:
    """Since release 5, `transformers` saves no SentencePiece model beside this."""
    model, scored = ModelProto(), tokenizer.model.vocab
    if isinstance(scored, dict):  # Pieces are merged in the order of their ids.
        model.trainer_spec.model_type = TrainerSpec.BPE
        scored = [
            (piece, -float(scored[piece])) for piece in sorted(scored, key=scored.__getitem__)
        ]
    for piece, score in scored:
        model.pieces.add(piece=piece, score=score)
    for step in (
        (tokenizer.normalizer, *tokenizer.normalizer.normalizers) if tokenizer.normalizer else ()
    ):
        if step.precompiled_charsmap:
            model.normalizer_spec.precompiled_charsmap = step.precompiled_charsmap
    return model


def _added_ids(source: Pretrained, tokenizer: _Tokenizer | None, first: int) -> dict[str, int]:
    """The language codes' among them. Old files list these with no ids: they follow the pieces."""
    files = filter(source.has, ("special_tokens_map.json", "tokenizer_config.json", "config.json"))
    documents = [source.document(file, _Listed) for file in files]
    if any(one.tokenizer_class in ("MBartTokenizer", "MBartTokenizerFast") for one in documents):
        raise Refusal("it is the first mBART, of 25 languages", "Give an mBART-50 model")
    ids = {token.content: token.id for token in tokenizer.added_tokens} if tokenizer else {}
    for one in documents:
        ids = {token.content: at for at, token in one.added_tokens_decoder.items()} | ids
    for one in documents:
        if not language_codes(ids):
            tokens = one.additional_special_tokens or one.extra_special_tokens or ()
            names = (token if isinstance(token, str) else token.content for token in tokens)
            ids |= {name: at for at, name in enumerate(names, first)}
    if not language_codes(ids) and source.has("vocab.json"):
        ids |= {f"__{code}__": at for at, code in enumerate(_M2M_LANGUAGES.split(), first)}
    return ids
