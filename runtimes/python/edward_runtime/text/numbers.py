"""Numbers, prices and times: they keep their digits, and take the target language's marks."""

from collections.abc import Iterator

import regex

from edward_runtime.text.line import WORD, Span
from edward_runtime.text.rules import Language

FIGURE = regex.compile(r"\d++(?:[.,:]\d++)*+")

_CURRENCY = "(?:EUR|USD|GBP|CHF|JPY|CNY|CAD|AUD|INR|BRL|PLN|CZK|SEK|NOK|DKK)"
_UNIT = r"\p{Lu}?\p{LC}{1,3}[²³]?"  # kg, m², Euro
MEASURE = regex.compile(rf"{_CURRENCY}?\d++[.,]\d++(?:[-.,/x]\d++)*+(?:{_UNIT})?")
"""A quantity that looks like a code, since letters touch it: 1,5GB or EUR9,99."""

# A model needs to see these to get plurals and dates right, so it is first trusted to copy them.
_SIMPLE = regex.compile(r"\d{1,4}|\d\d?:\d\d")
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IP_ADDRESS = regex.compile(rf"{_OCTET}(?:\.{_OCTET}){{3}}")
_VERSION = regex.compile(r"\d+\.\d\d?")
_WORD_BEFORE = regex.compile(rf"(?r)([\p{{L}}{WORD}]{{1,24}})\.?\s")


class Numbers:
    def __init__(self, source: Language, target: Language) -> None:
        self._labels = frozenset(source.labels)
        clock = "|".join(map(regex.escape, source.clock_suffixes)) or "(?!)"
        self._number = regex.compile(
            rf"""
            (?:(?<![^\s(])[-+−±])? (?:(?:\p{{Sc}}|\b{_CURRENCY})\s?)?
            \d++ (?:[-–.,:/'’x\p{{Zs}}]\d++)*+
            (?: (?:,[-–])?\s?(?:\p{{Sc}}(?!\d)|{_CURRENCY}\b|[%‰](?!\p{{LC}})|°[CF]?)
              | \s?(?P<clock>(?i:{clock}))\b(?:\.(?=,|\s\p{{Ll}}))?
              | (?<=[.,][\d/x-]+){_UNIT}(?!\w) )?
            """,
            regex.VERBOSE,
        )
        # Groups that are set apart by spaces or apostrophes read the same everywhere.
        decimal, group = source.decimal_mark, "." if source.decimal_mark == "," else ","
        self._marks: dict[int, str] = {}
        if decimal in (".", ",") and target.decimal_mark and target.decimal_mark != decimal:
            self._marks = {ord(decimal): target.decimal_mark, ord(group): target.group_mark or ""}
        self._quantity = regex.compile(
            rf"(?:[1-9]\d{{0,2}}(?:[{group}]\d{{3}})++|\d++)(?:[^\d:{group}]\d++)?"
        )

    def spans(self, masked: str) -> Iterator[Span]:
        for match in self._number.finditer(masked):
            if not _SIMPLE.fullmatch(match[0]):
                is_fixed = match["clock"] or self._is_name(match[0], masked, match.start())
                written = match[0] if is_fixed else FIGURE.sub(self._localised, match[0])
                yield Span(*match.span(), WORD, written if written != match[0] else None)

    def _is_name(self, number: str, masked: str, start: int) -> bool:
        """As in "Python 3.11" or "section 2.1", whose point is no decimal mark."""
        before = _VERSION.fullmatch(number) and _WORD_BEFORE.match(masked, 0, start)
        return bool(before and (not before[1].islower() or before[1] in self._labels))

    def _localised(self, figure: regex.Match[str]) -> str:
        """Only what is a well-formed quantity in the source language, and so not a date."""
        is_quantity = self._quantity.fullmatch(figure[0]) and not _IP_ADDRESS.fullmatch(figure[0])
        return figure[0].translate(self._marks) if is_quantity else figure[0]
