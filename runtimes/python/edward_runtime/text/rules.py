"""The content of a bundle's text.json: all that text handling knows of a model's languages."""

from typing import Annotated

from msgspec import Meta, Struct

CodePoint = Annotated[int, Meta(ge=0, le=0x10FFFF)]
Mark = Annotated[str, Meta(min_length=1, max_length=1)]
Word = Annotated[str, Meta(min_length=1)]


class Language(Struct, frozen=True, kw_only=True):
    """Words are in lower case and have no final dot."""

    decimal_mark: Mark | None = None
    """Without it, numbers to and from this language keep their marks."""
    group_mark: Mark | None = None
    spaces: bool = True
    """Whether words are set apart."""
    ordinal_dot: bool = False
    """Whether "3." can mean "third"."""
    abbreviations: tuple[Word, ...] = ()
    labels: tuple[Word, ...] = ()
    """Words that name the number after them, as in "No. 5" and "version 2.1"."""
    openers: tuple[Word, ...] = ()
    """Words that have a capital only where they open a sentence."""
    determiners: tuple[Word, ...] = ()
    """Words that a noun follows, in a language whose nouns have capitals."""
    clock_suffixes: tuple[Word, ...] = ()


class TextRules(Struct, frozen=True, kw_only=True):
    format_version: int = 1
    alphabet: Annotated[tuple[tuple[CodePoint, CodePoint], ...], Meta(min_length=1)]
    """The first and last of each range of characters that the model knows."""
    stand_ins: tuple[Word, ...]
    """What the model is shown in place of protected spans, and is likely to copy."""
    languages: dict[str, Language]

    def language(self, code: str) -> Language:
        return self.languages.get(code, Language())
