"""Translation quality, as sacreBLEU scores it."""

from collections.abc import Sequence

import regex
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.tokenizers.tokenizer_ter import TercomTokenizer

from edward.data.read.varieties import UNSPACED, is_unspaced
from edward_runtime.directions import base_language, languages_of

Lines = Sequence[str]


def bleu(outputs: Lines, references: Lines, direction: str) -> float:
    return bleu_for(direction).corpus_score(outputs, [references]).score


def chrf(outputs: Lines, references: Lines) -> float:
    return CHRF().corpus_score(outputs, [references]).score


def ter(outputs: Lines, references: Lines, direction: str) -> float:
    return ter_for(direction).corpus_score(outputs, [references]).score


def bleu_signature(direction: str) -> str:
    metric = bleu_for(direction)
    metric.corpus_score([""], [[""]])  # It learns the number of references from a score.
    return str(metric.get_signature())


def bleu_for(direction: str) -> BLEU:
    # Of the scripts without spaces, sacreBLEU can cut only Chinese; for Japanese it needs MeCab.
    target = languages_of(direction)[1]
    unspaced = "zh" if base_language(target) == "zh" else "char"
    return BLEU(tokenize=unspaced if is_unspaced(target) else "13a", force=True)


def ter_for(direction: str) -> TER:
    if not is_unspaced(languages_of(direction)[1]):
        return TER()
    metric = TER(normalized=True, asian_support=True)
    metric.tokenizer = _ByCharacter(normalized=True, asian_support=True)
    return metric


class _ByCharacter(TercomTokenizer):
    """Tercom's own parts only Han, so one wrong kana or Thai letter costs a whole sentence."""

    def __call__(self, sent: str) -> str:  # type: ignore[override]
        return super().__call__(regex.sub(UNSPACED, r" \g<0> ", sent))
