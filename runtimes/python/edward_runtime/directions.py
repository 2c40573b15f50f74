"""Directions: a source and a target language, written `de-en` or `pt_BR-en`."""

import re
from collections.abc import Sequence

from edward_runtime.errors import EdwardError

LANGUAGE_PATTERN = r"[A-Za-z]{2,3}(?:_[A-Za-z0-9]{2,8})*"


def base_language(tag: str) -> str:
    return tag.partition("_")[0]


def languages_of(direction: str) -> tuple[str, str]:
    """The source and the target language."""
    match = re.fullmatch(f"({LANGUAGE_PATTERN})-({LANGUAGE_PATTERN})", direction)
    if not match:
        raise EdwardError(
            f"{direction!r} is not a direction.\n"
            "Write the source and the target language with a hyphen, as in de-en or pt_BR-en."
        )
    return match[1], match[2]


def find_direction(direction: str | None, known: Sequence[str]) -> int:
    """The index of `direction`, which may be left out where there is only one."""
    if direction is None and len(known) == 1:
        return 0
    if direction in known:
        return known.index(direction)
    fact = "no direction was given" if direction is None else f"unknown direction {direction!r}"
    raise EdwardError(f"{fact}: this model translates {', '.join(known)}.\nChoose one of them.")
