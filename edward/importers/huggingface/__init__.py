"""Models as `transformers` saves them, from the Hugging Face hub or a folder."""

from collections.abc import Sequence

import msgspec

from edward.importers.conversion import Conversion
from edward.importers.huggingface import multilingual, opus_mt, t5
from edward.importers.huggingface.pretrained import Pretrained
from edward.importers.refusal import Refusal
from edward.progress import Progress


class _Config(msgspec.Struct):
    model_type: str = "not stated"


def convert(name_or_folder: str, asked: Sequence[str], progress: Progress) -> Conversion:
    source = Pretrained.open(name_or_folder)
    match model_type := source.document("config.json", _Config).model_type:
        case "t5":
            return t5.convert(source, asked)
        case "marian":
            return opus_mt.convert(source, asked)
        case "m2m_100" | "mbart":
            return multilingual.convert(source, asked, progress)
    raise Refusal(
        f"its model_type is {model_type}",
        "Give a T5 or a Marian (Opus-MT) model, or NLLB-200, M2M-100 or mBART-50",
    )
