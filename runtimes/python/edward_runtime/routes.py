"""From a direction as an app writes it, such as `de-AT-zh-Hans`, to those of the bundles."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

from edward_runtime.text.patterns import table

AUTO, PIVOT = "auto", "en"
_MOST_SUBTAGS = 12


class Tag(NamedTuple):
    """In lower case. What it leaves open is empty."""

    language: str
    script: str
    region: str


@lru_cache(maxsize=512)
def parse_tag(text: str) -> Tag:
    """Reads `DE`, `en-US`, `zh-Hans`, `pt_BR.UTF-8`, `zh_TW_#Hant` and `de-DE-u-co-phonebk`."""
    code, *subtags = re.split("[-_#]+", re.split("[.@]", text.lower())[0])
    script = region = ""
    for subtag in subtags:
        if len(subtag) == 1:  # An extension follows.
            break
        script = subtag if len(subtag) == 4 else script
        region = subtag if len(subtag) in (2, 3) else region
    language = table("language_codes").get(code, code)
    return Tag(language, script or table("scripts").get(f"{language}_{region}", ""), region)


def find_sides(direction: str, known: Sequence[str]) -> tuple[str, str] | None:
    """The source, which may be `AUTO`, and the target; None if the `known` give no route."""
    if direction in known:
        source, _, target = direction.partition("-")
        return source, target
    for source, target in _readings(direction):
        is_auto = source.lower() == AUTO
        sources = languages_in(known) if is_auto else [source]
        if any(find_route(each, target, known) for each in sources):
            return AUTO if is_auto else source, target
    return None


def _readings(direction: str) -> list[tuple[str, str]]:
    """Each source and target that it may mean, the likeliest first: a region has capitals."""
    parts = direction.split("-", _MOST_SUBTAGS)
    codes = {at: re.split("[_.@]", part)[0] for at, part in enumerate(parts) if at}
    cuts = [at for at, code in codes.items() if re.fullmatch("[A-Za-z]{2,3}", code)]
    cuts = [at for at in cuts if codes[at].islower()] or cuts
    return [("-".join(parts[:at]), "-".join(parts[at:])) for at in reversed(cuts)]


def find_route(source: str, target: str, known: Sequence[str]) -> list[str]:
    """One of the `known` directions, or two that meet in English, or none."""
    if f"{source}-{target}" in known:
        return [f"{source}-{target}"]
    if direct := _nearest(source, target, known):
        return [direct]
    first, second = _nearest(source, PIVOT, known), _nearest(PIVOT, target, known)
    is_round_trip = first and second and first.partition("-")[0] == second.partition("-")[2]
    return [first, second] if first and second and not is_round_trip else []


def languages_in(directions: Iterable[str]) -> list[str]:
    return sorted({language for direction in directions for language in direction.split("-")})


def _nearest(source: str, target: str, known: Iterable[str]) -> str | None:
    found = []
    for direction in known:
        own_source, _, own_target = direction.partition("-")
        distances = _distance(target, own_target), _distance(source, own_source)
        if None not in distances:
            found.append((distances, direction))
    return min(found)[1] if found else None


def _distance(wanted: str, own: str) -> int | None:
    """Another region will do, if no bundle leaves it open. Another script will not."""
    one, other = parse_tag(wanted), parse_tag(own)
    if one.language != other.language or len({one.script, other.script} - {""}) > 1:
        return None
    script = 0 if one.script == other.script else 3
    return script + (0 if one.region == other.region else 2 if other.region else 1)
