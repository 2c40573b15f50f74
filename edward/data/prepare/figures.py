"""Whether the numbers of two sentences contradict each other, in any two languages."""

from collections import Counter
from itertools import product
from math import log10

import regex

_ARGUMENT = r"%\d++\$|\{\d++\}"  # As %1$s and {0}, which are no numbers.
_FRACTION = r"[.,٫](?P<fraction>\d{1,15})"
_BELOW_ONE = rf"(?P<whole>0){_FRACTION}"
_GROUPED = r"\d{1,3}(?:(?:,\d\d){0,3},\d{3}|[.,'’٬\s]\d{3}){1,5}(?!\d)"  # 1 000 and 1,00,000.
# A mark may as well part two numbers, as in a date, a time or a list.
_READINGS = [
    regex.compile(f"{_ARGUMENT}|{_BELOW_ONE}|{number}")
    for number in (rf"(?P<whole>{_GROUPED}|\d{{1,15}})(?:{_FRACTION})?", r"(?P<whole>\d{1,15})")
]
_DIGIT = regex.compile(r"\d")
_CLOCK = regex.compile(
    r"(?i)\d(?::\d\d|\s?(?:[ap]\.?\s?m\b|o.clock|h(?![a-z])|uhr|heure|[時时点點시]))"
)
_MYRIAD = regex.compile(r"(?i)[千万萬亿億兆천만억]|\b(?:lakh|crore)")
_MOST_UNMATCHED = 50


def numbers_disagree(source: str, target: str) -> bool:
    """Only if each has one that the other lacks: a lone number may be spelled out in the other."""
    if not (_DIGIT.search(source) and _DIGIT.search(target)):
        return False
    both = f"{source}\n{target}"
    is_time, has_myriad = bool(_CLOCK.search(both)), bool(_MYRIAD.search(both))
    for reading in _READINGS:
        ours, theirs = _values(source, reading), _values(target, reading)
        ours, theirs = ours - theirs, theirs - ours
        pairs = product(ours, theirs) if len(ours) + len(theirs) <= _MOST_UNMATCHED else ()
        alike = [pair for pair in pairs if _alike(min(pair), max(pair), is_time, has_myriad)]
        if not (ours.keys() - {a for a, _ in alike} and theirs.keys() - {b for _, b in alike}):
            return False
    return True


def _values(text: str, reading: "regex.Pattern[str]") -> Counter[float]:
    found = (match for match in reading.finditer(text) if match["whole"])
    return Counter(
        float(f"{''.join(_DIGIT.findall(m['whole']))}.{m['fraction'] or 0}") for m in found
    )


def _alike(less: float, more: float, is_time: bool, has_myriad: bool) -> bool:
    if is_time and more - less == 12 and more < 25:
        return True
    if 10 <= less < 100 and more - less in (1900, 2000):  # The 90s.
        return True
    # 5 million and 5,000,000, or 1 g and 1000 mg; but not 10 mg and 100 mg.
    steps = log10(more / less) / (1 if has_myriad else 3) if less else 0.5
    return steps > 0.5 and abs(steps - round(steps)) < 1e-9
