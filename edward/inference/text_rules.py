"""Working out a model's tables for text handling, from its vocabulary and its languages."""

import unicodedata
from collections.abc import Iterable, Sequence

import regex
from babel import Locale, UnknownLocaleError, numbers

from edward.data.prepare.vocabulary import stand_ins
from edward.data.read.varieties import unicode_scripts
from edward_runtime.directions import base_language, languages_of
from edward_runtime.text.rules import Language, TextRules
from edward_runtime.text.vocabulary import Vocabulary

_SCRIPTS = """
    Arab Armn Beng Cyrl Deva Ethi Geor Grek Gujr Guru Hang Hani Hebr Hira Kana Khmr Knda Laoo Latn
    Mlym Mymr Orya Sinh Taml Telu Thaa Thai Tibt"""
# A vocabulary has a few stray letters of many scripts that its model never learned to read.
_LEAST_SHARE_OF_SCRIPT = 0.01
_LAST_LETTER = 0x323AF


def text_rules(vocabulary: Vocabulary, directions: Sequence[str]) -> TextRules:
    codes = sorted({code for direction in directions for code in languages_of(direction)})
    return TextRules(
        alphabet=_alphabet(vocabulary, codes),
        stand_ins=stand_ins(vocabulary),
        languages={code: _language(code) for code in codes},
    )


def _language(code: str) -> Language:
    """With its word lists too, since a runtime cannot tell that "deu" is "de"."""
    if not (locale := _locale(code)):
        return Language().with_rules_of(code)
    decimal, group = numbers.get_decimal_symbol(locale), numbers.get_group_symbol(locale)
    return Language(decimal_mark=decimal, group_mark=group).with_rules_of(locale.language)


def _locale(code: str) -> Locale | None:
    for name in (code, base_language(code)):
        try:
            return Locale.parse(name)
        except (UnknownLocaleError, ValueError):
            continue
    return None


def _alphabet(vocabulary: Vocabulary, codes: list[str]) -> tuple[tuple[int, int], ...]:
    """The letters of the model's scripts, and the other characters that have a piece."""
    spelt = "".join(vocabulary.pieces()).replace("▁", "")
    everything = "".join(map(chr, range(_LAST_LETTER + 1)))
    scripts = "".join(rf"\p{{Script={script}}}" for script in sorted(_scripts(spelt, codes)))
    letters = regex.compile(rf"[\p{{L}}&&[\p{{Script=Common}}{scripts}]]", regex.V1)
    known = {*regex.findall(r"\P{L}", spelt), *letters.findall(spelt + spelt.upper())}
    if vocabulary.spells_in_bytes:
        known.update(letters.findall(everything))
    # SentencePiece reads such marks as "…" and "？" as their plain forms.
    marks = regex.findall(r"\p{P}", everything)
    known.update([mark for mark in marks if set(unicodedata.normalize("NFKC", mark)) <= known])
    return _ranges(map(ord, known))


def _scripts(spelt: str, codes: list[str]) -> set[str]:
    least = _LEAST_SHARE_OF_SCRIPT * len(spelt)
    scripts = {s for s in _SCRIPTS.split() if len(regex.findall(rf"\p{{sc={s}}}", spelt)) > least}
    # A model can be fine-tuned to a language that its vocabulary can only spell in bytes.
    return scripts.union(*(unicode_scripts(code) for code in codes if _locale(code)))


def _ranges(code_points: Iterable[int]) -> tuple[tuple[int, int], ...]:
    ranges: list[tuple[int, int]] = []
    for point in sorted(code_points):
        first = ranges.pop()[0] if ranges and ranges[-1][1] == point - 1 else point
        ranges.append((first, point))
    return tuple(ranges)
