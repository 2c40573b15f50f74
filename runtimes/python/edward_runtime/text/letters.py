"""Letters that a vocabulary lacks. None is ever dropped, on the way in or on the way out."""

import unicodedata
from collections.abc import Callable
from functools import cache, cached_property, partial

from edward_runtime.text.line import Edit, Line, Span
from edward_runtime.text.patterns import Pattern, table
from edward_runtime.text.rules import Language
from edward_runtime.text.spelling import is_familiar
from edward_runtime.text.vocabulary import Vocabulary

UNKNOWN = " ⁇ "
"""How SentencePiece writes its unknown token."""

_WORD, _LATIN, _ACCENT = Pattern("cased_word"), Pattern("latin"), Pattern("accent")
_LETTER, _AFTER_OPENING = Pattern("letter"), Pattern("after_opening")
_WORD_BEYOND_ASCII = Pattern("word_beyond_ascii")
_SHORTEST_COMMON_WORD = 4
_LONGEST_WORD = 64
_CAPITAL_BIAS = 2.0  # Any word has a capital at the start of a sentence.
_LEAST_CONTEXT, _MOST_CONTEXT = 2, 6


class SourceLetters:
    """Carries a name that the model cannot read, and respells any other such word."""

    def __init__(self, vocabulary: Vocabulary, language: Language) -> None:
        self._vocabulary, self._language = vocabulary, language
        self._own = "".join(language.letters) + "".join(language.letters).upper()
        # A bound method would make a cycle, which keeps an unloaded bundle's vocabulary alive.
        self.lacks = cache(partial(_is_lacking, vocabulary, self._own))

    def protect(self, line: Line) -> dict[str, str]:
        """Returns the loanwords by their new spelling, for the model may copy that."""
        names, edits, loanwords = [], [], {}
        for match in _WORD_BEYOND_ASCII.re.finditer(line.masked):
            word = unicodedata.normalize("NFC", match[0])
            if not any(map(self.lacks, word)):
                continue
            if word.lower() in self._language.spellings and self._vocabulary.spells_in_bytes:
                continue
            respelled = _respelled(word, self.lacks)
            if any(map(self.lacks, respelled)) or self._is_name(word, line.masked, match.start()):
                names.append(Span(*match.span()))
                continue
            edits.append(Edit(*match.span(), respelled))
            if self._is_foreign(word):
                loanwords[respelled] = word
                loanwords[respelled.capitalize()] = word.capitalize()
        line.protect(names)
        line.edit(edits)
        return loanwords

    def _is_foreign(self, word: str) -> bool:
        return any(self.lacks(letter) and letter not in self._own for letter in word)

    def _is_name(self, word: str, masked: str, start: int) -> bool:
        if word.islower():
            return False
        may_be_common = self._language.determiners or word.isupper()
        if not may_be_common and not _AFTER_OPENING.re.match(masked, start):
            return True
        if not _SHORTEST_COMMON_WORD <= len(word) <= _LONGEST_WORD:
            return True
        small, score = _respelled(word.lower(), self.lacks), self._vocabulary.score
        if self._own and self._is_foreign(word) and len(self._vocabulary.encode(small)) > 1:
            return True  # Two common pieces may be chance: Şahin is not "sah" and "in".
        is_common = score(small) + _CAPITAL_BIAS >= score(small.capitalize())
        return not (is_common and is_familiar(small, self._vocabulary))


class TargetLetters:
    """Finds the letter that an unknown token in an answer stands for."""

    def __init__(self, vocabulary: Vocabulary, language: Language) -> None:
        self._vocabulary, self._language = vocabulary, language

    def restore(self, answer: str) -> str | None:
        """None if no missing letter of the language fits."""
        text, *others = answer.split(UNKNOWN)
        for after in others:
            if not (letter := self._likeliest(text, after)):
                return None
            text += letter + after
        return text

    def _likeliest(self, before: str, after: str) -> str | None:
        """The letter with the longest context in a piece; of equals, in the likeliest piece."""
        left = before[_LETTER.run_start(before, 0, len(before)) :]
        right = word[0] if (word := _WORD.re.match(after)) else ""
        best, best_fit = None, (_LEAST_CONTEXT, -len(self._pieces))
        for small in "".join(self._language.letters):
            takes_capital = left.isupper() and right.isupper() if left else not self._lacks(small)
            letter = small.upper() if takes_capital or not before else small
            if len(letter) == 1 and self._lacks(letter):
                spelled = _respelled(small, self._lacks)
                fit = self._fit(f"▁{left.lower()}", spelled, f"{right.lower()}\n")
                if fit > best_fit:
                    best, best_fit = letter, fit
        return best

    def _fit(self, left: str, letter: str, right: str) -> tuple[int, int]:
        fits = [(0, 0)]
        for before in range(min(len(left), _MOST_CONTEXT) + 1):
            for after in range(min(len(right), _MOST_CONTEXT) + 1):
                place = self._pieces.find(left[len(left) - before :] + letter + right[:after])
                if place < 0:
                    break
                fits.append((before + after, -place))
        return max(fits)

    def _lacks(self, letter: str) -> bool:
        return not self._vocabulary.has_piece(letter)

    @cached_property
    def _pieces(self) -> str:
        """One a line: the language's own words, then the vocabulary's, by falling score."""
        words = (f"▁{_respelled(word, self._lacks)}" for word in self._language.spellings)
        return "".join(f"{piece}\n" for piece in [*words, *self._vocabulary.pieces()]).lower()


def _is_lacking(vocabulary: Vocabulary, own_letters: str, letter: str) -> bool:
    if letter.isascii() or vocabulary.has_piece(letter):
        return False
    # A model has learned the bytes of its own language's letters, and of no others.
    is_foreign = bool(own_letters and letter not in own_letters and _LATIN.re.match(letter))
    return is_foreign or not vocabulary.spells_in_bytes


def _respelled(word: str, lacks: Callable[[str], bool]) -> str:
    """Each letter that is lacking gives way to its small form, or else loses its accent."""

    def respelled(letter: str) -> str:
        small = letter.lower()
        if len(small) == 1 and not lacks(small):
            return small
        bare = _ACCENT.re.sub("", unicodedata.normalize("NFD", small))
        bare = table("transliterations").get(bare, bare)
        return bare if letter == small else bare.capitalize()

    return "".join(respelled(letter) if lacks(letter) else letter for letter in word)
