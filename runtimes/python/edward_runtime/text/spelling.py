"""Spelling text as a model saw it in training: plain punctuation, and capitals where due."""

import unicodedata
from collections.abc import Iterable

import regex

from edward_runtime.text.vocabulary import Vocabulary

QUOTES = "\"'“”„‟‘’‚‛"

_PLAIN = str.maketrans("“”„‟‘’‚‛\u2010\u2011", "\"\"\"\"''''--", "\xad\u200b\u2060\ufeff")
_WORD = regex.compile(r"(?<!\p{LC})\p{LC}++(?:'\p{LC}++)?(?!\d)")  # Not a stand-in such as X1.
_STRESSED = regex.compile(r"\b[\p{Lu}ß]{4,}\b")
# Many who write in capitals leave ß as it is.
_NO_CAPITAL = regex.compile(r"[^\P{Ll}ß]|\p{Lo}")
_CAPITAL = regex.compile(r"\p{Lu}")
_FIRST_LETTER = regex.compile(r"""^["'(¿¡]*\p{Ll}""")

_LONGEST_WORD = 64
_CAPITALS_FOR_A_SMALL_LETTER = 8  # Even those who shout write "80 kg" and "1990s".
# Any word has a capital at the start of a sentence, so the vocabulary overrates that spelling.
_CAPITAL_BIAS = -2.0
_CAPITAL_BIAS_AFTER_DETERMINER = 2.0


def plain(text: str) -> str:
    """Composed accents, straight quotes, single spaces and no invisible hyphens."""
    return " ".join(unicodedata.normalize("NFC", text.translate(_PLAIN)).split())


def is_shouted(text: str) -> bool:
    small = len(_NO_CAPITAL.findall(text))
    return len(_CAPITAL.findall(text)) >= max(2, _CAPITALS_FOR_A_SMALL_LETTER * small)


class Speller:
    """Gives each word the case that the vocabulary's own scores favour."""

    def __init__(self, vocabulary: Vocabulary, determiners: Iterable[str]) -> None:
        self._vocabulary, self._determiners = vocabulary, frozenset(determiners)

    def calm(self, shouted: str) -> str:
        """A sentence in capitals, in normal case."""
        bias = _CAPITAL_BIAS

        def respell(match: regex.Match[str]) -> str:
            nonlocal bias
            word = self._likeliest(match[0], bias)
            is_determiner = word.lower() in self._determiners
            bias = _CAPITAL_BIAS_AFTER_DETERMINER if is_determiner else _CAPITAL_BIAS
            return word

        text = _WORD.sub(respell, shouted)
        return _FIRST_LETTER.sub(lambda first: first[0].upper(), text)

    def unstress(self, text: str) -> str:
        """Normal case for a word that is in capitals for stress. An acronym stays as it is."""

        def respell(match: regex.Match[str]) -> str:
            word = self._likeliest(match[0])
            is_familiar = len(word) > 2 * len(self._vocabulary.encode(word))
            if not is_familiar:
                return match[0]
            return word if match.start() else word[0].upper() + word[1:]

        return _STRESSED.sub(respell, text)

    def continuing(self, text: str) -> str:
        """Text that began as a sentence, for the middle of one."""
        first = _WORD.match(text)
        if first and first[0] == first[0].capitalize() and self._likeliest(first[0]).islower():
            return first[0].lower() + text[first.end() :]
        return text

    def _likeliest(self, word: str, capital_bias: float = _CAPITAL_BIAS) -> str:
        lower = word.lower()
        if len(word) > _LONGEST_WORD:
            return lower
        scores = {}
        for spelling in dict.fromkeys([lower, lower.replace("ss", "ß")]):  # Capitals write ß as SS.
            for cased in (spelling, spelling.capitalize(), spelling.upper()):
                scores[cased] = self._vocabulary.score(cased) + capital_bias * (cased != spelling)
        return max(scores, key=scores.__getitem__)
