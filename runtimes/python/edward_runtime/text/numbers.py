"""Numbers, prices and times: they keep their digits, and take the target language's marks."""

from collections.abc import Iterator

import regex

from edward_runtime.text.line import WORD, Span
from edward_runtime.text.rules import Language

FIGURE = regex.compile(r"\d++(?:[.,:]\d++)*+")

# A model needs to see these to get plurals and dates right, so it is first trusted to copy them.
_SIMPLE = regex.compile(r"\d{1,4}|\d\d?:\d\d")
_OCTET = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_IP_ADDRESS = regex.compile(rf"{_OCTET}(?:\.{_OCTET}){{3}}")
_VERSION = regex.compile(r"\d+\.\d\d?")
_WORD_BEFORE = regex.compile(r"(?r)(\p{L}{1,24})\.?\s")


class Numbers:
    def __init__(self, source: Language, target: Language) -> None:
        self._labels = frozenset(source.labels)
        clock = "|".join(map(regex.escape, source.clock_suffixes)) or "(?!)"
        self._number = regex.compile(
            rf"""
            (?:(?<![^\s(])[-+−±])? (?:\p{{Sc}}\s?)?
            \d++ (?:[-–.,:/'’\p{{Zs}}]\d++)*+
            (?: (?:,-)?\s?(?:\p{{Sc}}(?!\d)|[%‰](?!\p{{LC}})|°[CF]?)
              | \s?(?i:{clock})\b(?:\.(?=,|\s\p{{Ll}}))? )?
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
                is_name = self._is_name(match[0], masked, match.start())
                written = match[0] if is_name else FIGURE.sub(self._localised, match[0])
                yield Span(*match.span(), WORD, written if written != match[0] else None)

    def _is_name(self, number: str, masked: str, start: int) -> bool:
        """As in "Python 3.11" or "section 2.1", whose point is no decimal mark."""
        before = _VERSION.fullmatch(number) and _WORD_BEFORE.match(masked, 0, start)
        return bool(before and (not before[1].islower() or before[1] in self._labels))

    def _localised(self, figure: regex.Match[str]) -> str:
        """Only what is a well-formed quantity in the source language, and so not a date."""
        is_quantity = self._quantity.fullmatch(figure[0]) and not _IP_ADDRESS.fullmatch(figure[0])
        return figure[0].translate(self._marks) if is_quantity else figure[0]
