"""NLLB-200, M2M-100 and mBART-50. A code opens the source, and another the translation."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import regex
import torch
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from edward.data.read.varieties import unicode_scripts
from edward.importers.conversion import NEVER, Conversion
from edward.importers.directions import TWO_SCRIPTS, choose_directions
from edward.importers.huggingface import bart
from edward.importers.huggingface.fairseq_vocabulary import read_vocabulary
from edward.importers.huggingface.pretrained import Pretrained
from edward.importers.refusal import Refusal, refuse_if
from edward.importers.terms import Terms
from edward.progress import Progress
from edward_runtime.directions import base_language
from edward_runtime.text.vocabulary import Vocabulary

_NLLB_LICENCE = "cc-by-nc-4.0"
_AUTHORS = "Meta AI"


def convert(source: Pretrained, asked: Sequence[str], progress: Progress) -> Conversion:
    theirs = source.document("config.json", bart.Config)
    refuse_if(theirs.faults(), "Choose another model")
    whole = read_vocabulary(source)
    if not asked:
        raise Refusal(
            f"it translates between any two of {len(whole.codes)} languages",
            "Name the ones to import, as in `directions=['de-en', 'en-de']`",
        )
    directions = choose_directions(asked, whole.codes, whole.codes)

    foreign = _foreign_letters(language for one in directions for language in one.languages)
    kept = [
        at
        for at, entry in enumerate(whole.model.pieces)
        if entry.type in (entry.CONTROL, entry.UNKNOWN)
        or not foreign.search(entry.piece)
        or _is_latin_letter(entry.piece)
    ]
    progress.note(f"Keeping {len(kept):,} of {len(whole.rows):,} pieces: these languages' scripts.")
    model = ModelProto()
    model.CopyFrom(whole.model)
    model.ClearField("pieces")
    model.pieces.extend(whole.model.pieces[at] for at in kept)
    prefixes, target_prefixes = (
        [[whole.codes[direction.languages[side]]] for direction in directions] for side in (0, 1)
    )
    vocabulary = Vocabulary(model.SerializeToString(), source.name, (), prefixes, target_prefixes)

    row_v = torch.tensor(whole.rows)[kept]
    config, weights = bart.network(theirs, source.weights(), row_v.clamp_min(0))
    weights["embedding.bias"][row_v < 0] = NEVER
    is_nllb = any(regex.fullmatch(r"\w{3}_\w{4}", code) for code in whole.codes.values())
    architecture = "nllb" if is_nllb else theirs.model_type
    terms = _terms(source.terms(), is_nllb)
    return Conversion(architecture, directions, config, vocabulary, weights, terms)


def _foreign_letters(languages: Iterable[str]) -> regex.Pattern[str]:
    """Matches a character of any script that none of these languages is written in."""
    scripts = {"Zyyy", "Zinh"}  # Digits, punctuation and accents.
    for language in languages:
        scripts.update(unicode_scripts(language), TWO_SCRIPTS.get(base_language(language), ()))
    own = "".join(rf"\p{{sc={script}}}\p{{scx={script}}}" for script in sorted(scripts))
    return regex.compile(f"[^{own}]")


def _is_latin_letter(piece: str) -> bool:
    """Text in any script spells brands and units with them."""
    return len(letter := piece.removeprefix("▁")) == 1 and letter.isascii()


def _terms(stated: Terms, is_nllb: bool) -> Terms:
    """A copy or a fine-tuned model is bound by the original's licence, whatever its card says."""
    licence = stated.licence
    if is_nllb and not stated.is_non_commercial:
        licence = f"{licence}, and NLLB-200's {_NLLB_LICENCE}" if licence else _NLLB_LICENCE
    return replace(stated, licence=licence, authors=stated.authors or _AUTHORS)
