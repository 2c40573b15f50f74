"""From the directions that a user names to a model's own codes for their languages."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from edward.data.read.languages import language_named, language_tag, spell_direction
from edward.data.read.varieties import closest, is_same_language, script_of
from edward.importers.refusal import Refusal
from edward_runtime.directions import base_language, languages_of

Codes = Mapping[str, str]
"""By language, the piece that tells it to the model; empty where the model needs none."""

OPUS_TAG = re.compile(r">>(\w+)<<")
TWO_SCRIPTS = {"sr": ("Cyrl", "Latn")}
"""Languages that have no one usual script."""

# Codes for which the CLDR has no language, or another than the one that users would name.
_ALIASES = {"pob": "pt_BR", "ns": "nso", "twi_Latn": "tw", "pbt_Arab": "ps", "quy_Latn": "qu"}
# mBART gives every language a region, which says nothing about what it writes.
_CODE = re.compile(r">>(\w+)<<|__([a-z]{2,3})__|([a-z]{2})_[A-Z]{2}|([a-z]{3}_[A-Z][a-z]{3})")


@dataclass(frozen=True)
class Direction:
    name: str
    languages: tuple[str, str]
    """The model's own: sr_Latn, say, where the name has only sr."""
    is_listed: bool = True
    """Whether the model's files vouch for it."""


def language_codes(pieces: Iterable[str]) -> dict[str, str]:
    """Those among `pieces`. Of two for one language, as ro and mo, its own wins, or the first."""
    codes: dict[str, str] = {}
    for match in filter(None, map(_CODE.fullmatch, pieces)):
        code = next(filter(None, match.groups()))
        language = _ALIASES.get(code) or language_tag(code)
        if language and (language not in codes or language == code):
            codes[language] = match[0]
    return codes


def stated_languages(stated: str | None) -> dict[str, str]:
    """Those of `de` or `de+nl`; none for a family such as `roa` or `ROMANCE`."""
    codes = (stated or "").split("+")
    named = [language_named(code) if code[:2].islower() else None for code in codes]
    return dict.fromkeys(filter(None, named), "") if all(named) else {}


def choose_directions(
    asked: Sequence[str], sources: Codes, targets: Codes
) -> tuple[Direction, ...]:
    """Those asked for, or else all. A side with no known languages takes the user's word."""
    if not asked and not (sources and targets):
        raise Refusal(
            "it does not say which languages it translates",
            "Name the ones to import, as in `directions=['fr-en']`",
        )
    if not asked:
        pairs = ((first, second) for first in sources for second in targets if first != second)
        return tuple(Direction("-".join(pair), pair) for pair in pairs)
    directions = []
    plain = ("-".join(_ALIASES.get(part, part) for part in one.split("-")) for one in asked)
    for name in dict.fromkeys(map(spell_direction, plain)):
        first, second = languages_of(name)
        languages = _own_language(first, sources, name), _own_language(second, targets, name)
        directions.append(Direction(name, languages, bool(sources and targets)))
    return tuple(directions)


def _own_language(wanted: str, offered: Codes, direction: str) -> str:
    if not offered or (wanted in offered and base_language(wanted) != "zh"):
        return wanted
    varieties = [language for language in offered if is_same_language(language, wanted)]
    is_bare = wanted == base_language(wanted)
    if is_bare and len(varieties) == 1:
        return varieties[0]
    found = closest(wanted, varieties)
    if found and not (wanted in TWO_SCRIPTS and len(set(map(script_of, varieties))) > 1):
        return found
    if is_bare and varieties:
        raise Refusal(f"{wanted} could be any of its {', '.join(varieties)}", "Name one of them")
    raise Refusal(
        f"it does not translate {direction}",
        f"On that side, choose from {', '.join(varieties or offered)}",
    )
