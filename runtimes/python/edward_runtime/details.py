"""A translation sentence by sentence: where each lies, and how far to trust it."""

import math
from collections.abc import Sequence

from msgspec import Struct

from edward_runtime.text.line import Range
from edward_runtime.text.patterns import Pattern

_MARKUP, _WORD = Pattern("markup"), Pattern("word_to_translate")
# Names and loanwords make up to this share of a good translation's letters.
_HARMLESS_COPY, _WHOLE_COPY = 0.4, 0.9


class Sentence(Struct, frozen=True):
    source: Range
    target: Range
    confidence: float
    """From 0 to 1."""
    alternatives: tuple[str, ...] = ()
    """What else a beam found for the target's range, the best first."""


class Details(Struct, frozen=True):
    text: str
    sentences: tuple[Sentence, ...]


class Draft(Struct, frozen=True):
    """What a stretch of text came out as."""

    text: str
    alternatives: tuple[str, ...] = ()
    log_probability: float = 0.0
    tokens: int = 0
    """Those that `log_probability` is the sum over."""


Stretches = Sequence[tuple[Range, Draft]]
"""All of a text's sentences and line breaks, in order, and what each came out as."""


def joined(parts: Sequence[str | Draft]) -> Draft:
    """Its nth alternative has the nth of each part that has so many."""
    if len(parts) == 1 and isinstance(parts[0], Draft):
        return parts[0]
    drafts = [Draft(part) if isinstance(part, str) else part for part in parts]
    choices = [(draft.text, *draft.alternatives) for draft in drafts]
    text, *alternatives = (
        "".join([own[n] if n < len(own) else own[0] for own in choices])
        for n in range(max(map(len, choices), default=1))
    )
    log_probability = sum([draft.log_probability for draft in drafts])
    return Draft(text, tuple(alternatives), log_probability, sum([d.tokens for d in drafts]))


def details_of(text: str, stretches: Stretches) -> Details:
    sentences, at = [], 0
    for (start, end), draft in stretches:
        source, target = text[start:end], draft.text
        if (words := _words(source)) or draft.tokens:
            likelihood = math.exp(draft.log_probability / max(draft.tokens, 1))
            confidence = likelihood * _novelty(words, _words(target))
            others = dict.fromkeys(other.strip() for other in draft.alternatives if other != target)
            ranges = trimmed(source, start), trimmed(target, at)
            sentences.append(Sentence(*ranges, confidence, tuple(others)))
        at += len(target)
    return Details("".join(draft.text for _, draft in stretches), tuple(sentences))


def chained(first: Details, second: Details) -> Details:
    """The way through another language: `second` translates `first.text`.

    Sentences that the two cut differently become one, which is as sure as the least of them.
    """
    sentences, ones, twos = [], list(reversed(first.sentences)), list(reversed(second.sentences))
    while ones and twos:
        if ones[-1].target[1] <= twos[-1].source[0]:
            ones.pop()
        elif twos[-1].source[1] <= ones[-1].target[0]:
            twos.pop()
        else:
            there, back = [ones.pop()], [twos.pop()]
            while True:
                if ones and ones[-1].target[0] < back[-1].source[1]:
                    there.append(ones.pop())
                elif twos and twos[-1].source[0] < there[-1].target[1]:
                    back.append(twos.pop())
                else:
                    break
            source = there[0].source[0], there[-1].source[1]
            target = back[0].target[0], back[-1].target[1]
            confidence = math.prod(min(each.confidence for each in leg) for leg in (there, back))
            others = back[0].alternatives if len(back) == 1 else ()
            sentences.append(Sentence(source, target, confidence, others))
    return Details(second.text, tuple(sentences))


def trimmed(stretch: str, start: int) -> Range:
    """Where a stretch that begins at `start` lies, without the spaces at its ends."""
    end = start + len(stretch.rstrip())
    return end - len(stretch.strip()), end


def _words(text: str) -> list[str]:
    return _WORD.re.findall(_MARKUP.re.sub(" ", text).casefold())


def _novelty(source: list[str], target: list[str]) -> float:
    """0 for a copy of the source: a model is never surer than when it copies."""
    known = set(source)
    copied = sum(len(word) for word in target if word in known) / max(sum(map(len, target)), 1)
    return min(max((_WHOLE_COPY - copied) / (_WHOLE_COPY - _HARMLESS_COPY), 0.0), 1.0)
