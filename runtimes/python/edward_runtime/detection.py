"""Telling a text's language by its n-grams, which runtimes/rules/make_languages.py has packed."""

import unicodedata
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from math import exp
from zlib import crc32

import numpy as np

from edward_runtime.errors import EdwardError
from edward_runtime.routes import parse_tag
from edward_runtime.text.patterns import RULES, Pattern, table

DETECTOR_FILE = RULES / "edward-languages.bin"
UNKNOWN = "und"
"""A language that is none of the detector's."""
BUCKETS, LEVEL = 190_000, 26

# In points, of which an n-gram gives a language two to nine levels, or none.
_UNKNOWN_POINTS = 40  # For each n-gram. Text in a known language gets about twice that.
_HEAD_START = 80  # For a language that is expected.
_LEAD = 26  # What it takes to tell.
_DOUBT = 60  # So far behind, a language is e times less plausible.
_SAMPLES, _SAMPLE_LENGTH = 16, 256
_WORD = Pattern("detected_word")


def detect(text: str, expected: Iterable[str] = ()) -> str | None:
    """A language without script or region, or `UNKNOWN`; None if the text is too little to tell.

    It takes more to decide against the `expected` languages than for one of them.
    """
    points = _detector().points(text)
    names = {_as_detected(tag): parse_tag(tag).language for tag in sorted(expected, reverse=True)}
    for language in names.keys() & points.keys():
        points[language] += _HEAD_START
    best = max(points, key=points.__getitem__)
    rival = max((points.get(language, 0) for language in names if language != best), default=0)
    return names.get(best, best) if points[best] - max(rival, _HEAD_START) >= _LEAD else None


def plausibility(text: str, language: str) -> float:
    """From 1, if nothing speaks against the text being in `language`, down to 0."""
    [lead] = leads(text, [language])
    return exp(min(0, (lead or 0) + _HEAD_START) / _DOUBT)


def leads(text: str, languages: Iterable[str]) -> list[int | None]:
    """Each one's points less the best language's. None for one that the detector lacks."""
    points = _detector().points(text)
    best = max(points.values())
    return [points[own] - best if own in points else None for own in map(_as_detected, languages)]


@lru_cache(maxsize=256)
def _as_detected(tag: str) -> str:
    language = parse_tag(tag).language
    return table("detected_as").get(language, language)


class _Detector:
    def __init__(self, content: bytes) -> None:
        _credit, languages, rest = content.split(b"\n", 2)
        self._languages = languages.decode().split()
        ends = np.frombuffer(rest, np.uint8, BUCKETS).cumsum(dtype=np.uint32)
        self._starts = np.insert(ends, 0, 0).data
        self._records = np.frombuffer(rest, "<u2", ends[-1], BUCKETS).astype(np.uint16).data

    def points(self, text: str) -> dict[str, int]:
        ngrams, points = set(ngrams_of(_sample(text))), [0] * 64
        for hashed in map(crc32, ngrams):
            bucket = hashed % BUCKETS
            for record in self._records[self._starts[bucket] : self._starts[bucket + 1]]:
                if record >> 9 == hashed >> 25:
                    points[record & 63] += LEVEL * (2 + (record >> 6 & 7))
        known = dict(zip(self._languages, points, strict=False))
        return known | {UNKNOWN: _UNKNOWN_POINTS * len(ngrams)}


@cache
def _detector() -> _Detector:
    try:
        return _Detector(DETECTOR_FILE.read_bytes())
    except (OSError, ValueError) as error:
        raise EdwardError(
            f"{DETECTOR_FILE} is missing or damaged, and detection needs it.\nInstall EDWARD again."
        ) from error


def _sample(text: str) -> str:
    """Stretches from all over a long text, whose beginning may be a menu or a quotation."""
    step = len(text) // _SAMPLES
    if step <= _SAMPLE_LENGTH:
        return text
    return " ".join(text[n * step : n * step + _SAMPLE_LENGTH] for n in range(_SAMPLES))


def ngrams_of(text: str) -> Iterator[bytes]:
    """Four bytes from every third of a word, and its last four. A space marks the word's ends."""
    plain = unicodedata.normalize("NFC", text).lower().replace("’", "'")
    for word in map(str.encode, filter(None, _WORD.re.findall(plain))):
        opening = b" "
        for at in range(0, len(word) - 4, 3):
            yield opening + word[at : at + 4]
            opening = b""
        yield opening + word[-4:] + b" "
