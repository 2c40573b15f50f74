"""What every reader yields, and the limits that it keeps."""

from enum import StrEnum
from typing import NamedTuple

from edward_runtime.errors import EdwardError
from edward_runtime.text.lines import MAX_LINE_BYTES

MAX_RECORD_BYTES = MAX_LINE_BYTES
MAX_DEPTH = 64

Pair = tuple[str, str]
Record = dict[str, str]
"""One sentence's texts, by the file's own labels: `de-DE`, `German`, `source`, `2`."""


class LeftOut(StrEnum):
    """Why an entry gives no pair."""

    FUZZY = "fuzzy"
    UNTRANSLATED = "untranslated"
    REJECTED = "rejected"
    OBSOLETE = "obsolete"


class Unusable(NamedTuple):
    reason: LeftOut
    texts: Record


Entry = Record | Unusable


def if_translated(record: Record) -> Entry:
    return record if len(record) > 1 else Unusable(LeftOut.UNTRANSLATED, record)


def too_large(where: str) -> EdwardError:
    return EdwardError(
        f"{where} is larger than the limit of 1 MB for one record.\n"
        "Split it into sentences, or look there for a quote or tag that is never closed."
    )


def too_deep(where: str) -> EdwardError:
    return EdwardError(
        f"{where} is nested deeper than the limit of {MAX_DEPTH} levels.\n"
        "Check that the file is a corpus, and export it again."
    )
