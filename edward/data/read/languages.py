"""The many ways to name a language, resolved with the Unicode CLDR's tables."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, lru_cache

from babel.core import Locale, get_global

from edward_runtime.directions import LANGUAGE_PATTERN, base_language, find_direction, languages_of

# Languages whose words for languages are understood: "Deutsch", "allemand", "alemán".
_NAMING = ("en", "de", "fr", "es", "it", "pt", "nl", "pl", "cs", "ru", "zh", "ja", "ko")
_FILLERS = {"text", "sentence", "segment", "source", "src", "target", "tgt", "translation"}
_FILLERS |= {"sentences", "word", "words", "term", "string", "original", "primary"}
_FILLERS |= {"satz", "begriff", "quelle", "quelltext", "ausgangstext", "ziel", "zieltext"}
_FILLERS |= {"übersetzung"}
# Codes of languages too, but above a column they nearly always mean something else.
_FALSE_FRIENDS = {"alt", "bin", "del", "min", "mul", "new", "pro", "sid", "str", "und", "zxx"}
# Their varieties are translated separately, so the variety stays in a direction's name.
_PLURICENTRIC = {"pt", "sr", "zh"}
_LONGEST_LABEL = 60


@lru_cache(maxsize=4096)
def language_named(label: str) -> str | None:
    """The tag, such as `de` or `pt_BR`, for `DE`, `deu`, `German`, `pt-br` or `text_de`."""
    if len(label) > _LONGEST_LABEL:
        return None
    # German inflects a language's name, as in "Englischer Text".
    words = [re.sub("(?<=sch)er?$", "", word) for word in _words(label) if word not in _FILLERS]
    for cut in range(len(words), 0, -1):
        head = " ".join(words[:cut])
        if language := _by_code(head):
            return _with_variety(language, words[cut:]) or _said_twice(language, words[cut:])
        if language := _names().get(head):
            return _said_twice(language, words[cut:]) or _with_variety(language, words[cut:])
    return None


def language_tag(label: str) -> str | None:
    """Where a language is due, a code that the CLDR lacks is taken at its word."""
    code = label.replace("-", "_")
    return language_named(label) or (code if re.fullmatch(LANGUAGE_PATTERN, code) else None)


def short_name(tag: str, among: Iterable[str]) -> str:
    """`de` for `de_DE`, unless the variety tells it from another of `among`."""
    base = base_language(tag)
    has_sibling = any(other != tag and base_language(other) == base for other in among)
    return tag if has_sibling or base in _PLURICENTRIC else base


def matching(language: str, tags: Iterable[str]) -> list[str]:
    """The language itself; failing that, `de_AT` for `de` and `de` for `de_AT`."""
    wanted, tags = _parts(language), list(tags)
    return [tag for tag in tags if _parts(tag) == wanted] or [
        tag for tag in tags if _is_variety(_parts(tag), wanted)
    ]


def spell_direction(direction: str) -> str:
    """`de-en` for `DE-EN` or `German-English`; `de_DE-en_US` for `de-DE-en-US`."""
    parts = direction.split("-")
    halves = (("-".join(parts[:cut]), "-".join(parts[cut:])) for cut in range(1, len(parts)))
    spell = language_tag if len(parts) == 2 else language_named
    readings = [f"{a}-{b}" for one, other in halves if (a := spell(one)) and (b := spell(other))]
    return readings[0] if len(readings) == 1 else "-".join(languages_of(direction))


def matching_directions(direction: str, known: Sequence[str]) -> list[str]:
    source, target = languages_of(spell_direction(direction))
    sides = [languages_of(own) for own in known]
    sources = matching(source, (first for first, _ in sides))
    targets = matching(target, (second for first, second in sides if first in sources))
    return [f"{a}-{b}" for a, b in sides if a in sources and b in targets]


def model_direction(direction: str, known: Sequence[str]) -> str:
    """The model's own name for `direction`, which it must translate."""
    found = [direction] if direction in known else matching_directions(direction, known)
    return found[0] if len(found) == 1 else known[find_direction(direction, known)]


def _parts(language: str) -> list[str]:
    return (language_named(language) or language).split("_")


def _is_variety(one: list[str], other: list[str]) -> bool:
    return one[0] == other[0] and (set(one) <= set(other) or set(other) <= set(one))


def _words(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold())


def _by_code(code: str) -> str | None:
    if code in _FALSE_FRIENDS:
        return None
    return code if code in _english().languages else get_global("language_aliases").get(code)


def _said_twice(language: str, words: list[str]) -> str | None:
    """As in "German (de-AT)"."""
    again = language_named(" ".join(words))
    is_same = again and base_language(again) == base_language(language)
    return max(language, again, key=len) if again and is_same else None


def _with_variety(language: str, words: list[str]) -> str | None:
    """None if `words` do not narrow the language down, as in "German comments"."""
    if not words:
        return language
    if region := _regions().get(" ".join(words)):
        return f"{language}_{region}"
    base = base_language(language)
    usual = get_global("likely_subtags").get(base, "").split("_")
    subtags = [language]
    for word in words:
        if word.title() in _english().scripts:
            if word.title() not in usual or base in ("sr", "zh"):
                subtags.append(word.title())
        elif word.upper() in _english().territories or word.upper() in _english().variants:
            subtags.append(word.upper())
        else:
            return None
    return "_".join(subtags)


@cache
def _english() -> Locale:
    return Locale("en")


@cache
def _names() -> dict[str, str]:
    names = {"chinese simplified": "zh_Hans", "chinese traditional": "zh_Hant", "farsi": "fa"}
    for naming in _NAMING:
        for tag, name in Locale(naming).languages.items():
            # The rarer languages' names are too often common words.
            if len(base_language(tag)) == 2 or (naming == "en" and len(name) > 4):
                names.setdefault(" ".join(_words(name)), tag)
    return names


@cache
def _regions() -> dict[str, str]:
    named = {" ".join(_words(name)): code for code, name in _english().territories.items()}
    return named | {"uk": "GB", "usa": "US"}
