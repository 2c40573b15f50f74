"""A bundle's text.json, which tells text handling of a model, and what it knows of a language."""

from typing import Annotated

from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from edward_runtime.directions import base_language
from edward_runtime.text.patterns import any_of, read_rules

CodePoint = Annotated[int, Meta(ge=0, le=0x10FFFF)]
Mark = Annotated[str, Meta(min_length=1, max_length=1)]
Words = tuple[Annotated[str, Meta(min_length=1)], ...]


class Language(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Words are in lower case and have no final dot."""

    decimal_mark: Mark | None = None
    """Without it, numbers to and from this language keep their marks."""
    group_mark: Mark | None = None
    spaces: bool = True
    """Whether words are set apart."""
    ordinal_dot: bool = False
    """Whether "3." can mean "third"."""
    myriads: bool = False
    """Whether large numbers count in ten thousands, as in 3万."""
    letters: Words = ()
    """Those of its own that a vocabulary may lack, as one word."""
    spellings: Words = ()
    """Common words with a letter that a vocabulary may lack, or spell in bytes."""
    punctuation: Words = ()
    """Each is a plain mark and then this language's form of it, if it has any."""
    abbreviations: Words = ()
    labels: Words = ()
    """Words whose dot ends no sentence before a number, as in "No. 5"."""
    openers: Words = ()
    """Words that have a capital only where they open a sentence."""
    determiners: Words = ()
    """Words that a noun follows, in a language whose nouns have capitals."""
    gender_endings: Words = ()
    """Each with its mark, as in "Lehrer*innen"."""
    numbered: Words = ()
    """Words after which 2.1 is a name, as "version" and "section" are."""
    version_verbs: Words = ()
    """Words before which "Blender 4.2" is a name."""
    counted: Words = ()
    """Words before which 2.1 is a quantity."""
    unit_symbols: Words = ()
    """Units, in their own case, that are words in other languages, as "ha" and "s" are."""
    connectors: Words = ()
    """Words between two numbers of one kind."""
    clock_suffixes: Words = ()
    """A language without them has a clock of 24 hours."""
    time_prepositions: Words = ()
    """Words after which 10.32 is a time."""
    range_prepositions: Words = ()
    """Words after which only a round time is one, such as 10.30."""
    time_words: Words = ()
    """Words before which 10.32 is a time."""
    price_verbs: Words = ()
    """Words after which "at 10.32" is no time."""
    ordinal_endings: Words = ()
    """The usual one, then those after the digits 1, 2 and 3."""
    ordinals: Words = ()
    """From "first" on."""
    months: Words = ()

    def with_rules_of(self, code: str) -> "Language":
        """With the lists of languages.toml in the place of its own, which may be older."""
        entries = read_rules("languages").get(base_language(code).lower(), {})
        lists = {key: tuple(text.split()) for key, text in entries.items() if isinstance(text, str)}
        return replace(self, **entries | lists)

    def pieces(self) -> dict[str, str]:
        """Its lists, as patterns name them."""
        lists = asdict(self).items()
        return {key.upper(): any_of(words) for key, words in lists if isinstance(words, tuple)}


class TextRules(Struct, frozen=True, kw_only=True):
    format_version: int = 1
    alphabet: Annotated[tuple[tuple[CodePoint, CodePoint], ...], Meta(min_length=1)]
    """The first and last of each range of characters that the model knows."""
    stand_ins: Words
    """What the model is shown in place of protected spans, and is likely to copy."""
    languages: dict[str, Language]

    def language(self, code: str) -> Language:
        return self.languages.get(code, Language()).with_rules_of(code)
