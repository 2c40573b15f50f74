"""Translation quality, as sacreBLEU scores it."""

from collections import Counter
from collections.abc import Sequence

import regex
from sacrebleu.metrics import BLEU, CHRF, TER
from sacrebleu.tokenizers.tokenizer_ter import TercomTokenizer

from edward.data.read.corpus import comparable
from edward.data.read.varieties import UNSPACED, is_unspaced
from edward_runtime.directions import base_language, languages_of
from edward_runtime.text.glossary import Glossary, term_spans
from edward_runtime.text.line import Line

Lines = Sequence[str]


def bleu(outputs: Lines, references: Lines, direction: str) -> float:
    return bleu_for(direction).corpus_score(outputs, [references]).score


def chrf(outputs: Lines, references: Lines) -> float:
    return CHRF().corpus_score(outputs, [references]).score


def sentence_chrfs(outputs: Lines, references: Lines) -> list[float]:
    metric, texts = CHRF(), zip(outputs, references, strict=True)
    return [metric.sentence_score(output, [reference]).score for output, reference in texts]


def terms_kept(outputs: Lines, sources: Lines, glossary: Glossary) -> tuple[int, int]:
    """How many of the sources' terms have the glossary's translation, and how many there are."""
    kept = total = 0
    for output, source in zip(outputs, sources, strict=True):
        spans = term_spans(glossary, Line(source))
        wanted = Counter(comparable(span.rewritten or "") for span in spans)
        kept += sum(min(count, _uses(term, comparable(output))) for term, count in wanted.items())
        total += wanted.total()
    return kept, total


def _uses(term: str, text: str) -> int:
    """It may take an ending, but "heart" has no "ear"."""
    start = rf"(?:(?<![\w--{UNSPACED}])|(?![\w--{UNSPACED}]))"
    return len(regex.findall(start + regex.escape(term), text, regex.VERSION1))


def ter(outputs: Lines, references: Lines, direction: str) -> float:
    return ter_for(direction).corpus_score(outputs, [references]).score


def bleu_signature(direction: str) -> str:
    metric = bleu_for(direction)
    metric.corpus_score([""], [[""]])  # It learns the number of references from a score.
    return str(metric.get_signature())


def bleu_for(direction: str, by_sentence: bool = False) -> BLEU:
    # Of the scripts without spaces, sacreBLEU can cut only Chinese; for Japanese it needs MeCab.
    target = languages_of(direction)[1]
    unspaced = "zh" if base_language(target) == "zh" else "char"
    tokenize = unspaced if is_unspaced(target) else "13a"
    return BLEU(tokenize=tokenize, force=True, effective_order=by_sentence)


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
