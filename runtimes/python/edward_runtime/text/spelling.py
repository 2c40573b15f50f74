"""Spelling text as a model saw it in training: plain punctuation, and capitals where due."""

import unicodedata
from collections.abc import Iterable
from itertools import islice

from edward_runtime.text.patterns import Match, Pattern
from edward_runtime.text.vocabulary import Vocabulary

_PLAIN = str.maketrans("“”„‟‘’‚‛\u2010\u2011", "\"\"\"\"''''--", "\xad\u200b\u2060\ufeff")
_WORD, _STRESSED = Pattern("word_to_case"), Pattern("stressed")
_CAPITAL, _NO_CAPITAL = Pattern("capital"), Pattern("no_capital")
_FIRST_LETTER = Pattern("first_letter")

_LONGEST_WORD = 64
_CAPITALS_FOR_A_SMALL_LETTER = 8  # Even those who shout write "80 kg" and "1990s".
# Any word has a capital at the start of a sentence, so the vocabulary overrates that spelling.
_CAPITAL_BIAS = -2.0
_CAPITAL_BIAS_AFTER_DETERMINER = 2.0


def straightened(text: str) -> str:
    return text if text.isascii() else text.translate(_PLAIN)


def plain(text: str) -> str:
    """Composed accents, straight quotes, single spaces and no invisible hyphens."""
    return " ".join(unicodedata.normalize("NFC", straightened(text)).split())


def is_shouted(text: str) -> bool:
    capitals = len(_CAPITAL.re.findall(text))
    too_many = islice(_NO_CAPITAL.re.finditer(text), capitals // _CAPITALS_FOR_A_SMALL_LETTER, None)
    return capitals >= 2 and not any(too_many)


def is_familiar(word: str, vocabulary: Vocabulary) -> bool:
    return len(word) > 2 * len(vocabulary.encode(word))


class Truecaser:
    """Gives each word the case that the vocabulary's own scores favour."""

    def __init__(self, vocabulary: Vocabulary, determiners: Iterable[str]) -> None:
        self._vocabulary, self._determiners = vocabulary, frozenset(determiners)

    def sentence(self, shouted: str) -> str:
        """A sentence in capitals, in normal case."""
        bias = _CAPITAL_BIAS

        def respell(match: Match) -> str:
            nonlocal bias
            word = self._likeliest(match[0], bias)
            is_determiner = word.lower() in self._determiners
            bias = _CAPITAL_BIAS_AFTER_DETERMINER if is_determiner else _CAPITAL_BIAS
            return word

        text = _WORD.re.sub(respell, shouted)
        return _FIRST_LETTER.re.sub(lambda first: first[0].upper(), text)

    def stressed_words(self, text: str) -> str:
        """Normal case for a word that is in capitals for stress. An acronym stays as it is."""

        def respell(match: Match) -> str:
            word = self._likeliest(match[0])
            if not is_familiar(word, self._vocabulary):
                return match[0]
            return word if match.start() else word[0].upper() + word[1:]

        return _STRESSED.re.sub(respell, text)

    def continuation(self, text: str) -> str:
        """Text that began as a sentence, for the middle of one."""
        first = _WORD.re.match(text)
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
