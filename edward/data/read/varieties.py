"""Which of the languages on offer serves the one that is wanted, by script and region."""

from collections.abc import Iterable
from typing import NamedTuple

from babel.core import get_global

from edward.data.read.languages import language_named

_SYNONYMS = {"no": "nb", "tl": "fil"}
_SAME_SCRIPT = {"Hang": "Kore"}
# ISO 15924 has codes for mixtures of Unicode's scripts.
_MIXTURES = {"Hans": "Hani", "Hant": "Hani Bopo", "Jpan": "Hani Hira Kana", "Kore": "Hang Hani"}
_UNSPACED_SCRIPTS = ("Hani", "Hira", "Kana", "Thai", "Laoo", "Khmr", "Mymr", "Tibt", "Yiii")
UNSPACED = "[ー々" + "".join(rf"\p{{sc={script}}}" for script in _UNSPACED_SCRIPTS) + "]"
"""For the `regex` module: a character of a script that puts no space between its words."""


class _Parts(NamedTuple):
    language: str
    script: str
    region: str
    """Like the script, empty unless the tag states it."""


def closest(wanted: str, offered: Iterable[str]) -> str | None:
    """`zh_Hant` for `zh_TW`, `nb` for `no`, `pt` for `pt_PT`; never another script or region.

    Of equals, the first is taken.
    """
    own, ranks = _parts(wanted), {}
    for tag in offered:
        other = _parts(tag)
        if not is_same_language(tag, wanted) or script_of(tag) != script_of(wanted):
            continue
        if own.region == other.region or not (own.region and other.region):
            # Where a model has both, its plain `zh` is text of mixed or unknown script.
            ranks[tag] = (
                other.language != own.language,
                other.region != own.region,
                not other.script,
            )
    return min(ranks, key=ranks.__getitem__, default=None)


def is_same_language(one: str, other: str) -> bool:
    first, second = _parts(one).language, _parts(other).language
    return _SYNONYMS.get(first, first) == _SYNONYMS.get(second, second)


def script_of(tag: str) -> str:
    """As ISO 15924 names it: the stated or the usual one. Empty if the CLDR knows none."""
    language, script, region = _parts(tag)
    likely = get_global("likely_subtags")
    usual = likely.get(f"{language}_{region}") or likely.get(language, "_")
    return _SAME_SCRIPT.get(script, script) or str(usual.split("_")[1])


def unicode_scripts(tag: str) -> list[str]:
    """Those that the language is written in; Latin if the CLDR knows none."""
    script = script_of(tag)
    return _MIXTURES.get(script, script or "Latn").split()


def is_unspaced(tag: str) -> bool:
    return unicode_scripts(tag)[0] in _UNSPACED_SCRIPTS


def _parts(tag: str) -> _Parts:
    language, *subtags = (language_named(tag) or tag).split("_")
    script = next((subtag.title() for subtag in subtags if len(subtag) == 4), "")
    return _Parts(language, script, next((subtag for subtag in subtags if len(subtag) != 4), ""))
