"""The errors that a user can act on."""

from collections.abc import Iterable
from difflib import get_close_matches


class EdwardError(Exception):
    """Bad input or a missing tool. The message gives the fact, the cause and the way out."""


class OtherLanguage(EdwardError):
    """With `auto`, a text is in a language that no bundle translates."""

    def __init__(self, message: str, language: str | None = None) -> None:
        super().__init__(message)
        self.language = language
        """None if it is not even one that the detector knows."""


class Cancelled(Exception):
    """A translation was stopped by its `cancel` event."""


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """A sentence that names the nearest choice, or all of them if none is near."""
    choices = list(choices)
    nearest = get_close_matches(word, choices, n=1)
    return f"Did you mean {nearest[0]}?" if nearest else f"Choose from {', '.join(choices)}."
