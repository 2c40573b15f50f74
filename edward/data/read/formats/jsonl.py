"""JSON Lines."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate

from edward.data.read.files import File
from edward.data.read.formats.dataset import dataset_record
from edward.data.read.formats.record import MAX_DEPTH, Record, too_deep
from edward.data.read.layout import Layout
from edward.progress import Progress
from edward_runtime.errors import EdwardError

_STRING = re.compile(r'"(?:[^"\\]|\\.)*+"?')


def read(file: File, layout: Layout, progress: Progress) -> Iterator[Record]:
    # Numbers stay as they are written; pandas writes NaN for a missing text.
    decoder = json.JSONDecoder(
        object_pairs_hook=_object, parse_int=str, parse_float=str, parse_constant=lambda _: None
    )
    name = str(file)
    for number, line in enumerate(file.lines(), start=1):
        if not line.strip():
            continue
        where = f"line {number:,} of {name}"
        if _is_too_deep(line):
            raise too_deep(where)
        try:
            row = decoder.decode(line.removeprefix("\ufeff"))  # Joined files have several BOMs.
            if not isinstance(row, dict):
                raise ValueError("it is not an object")
        except ValueError as error:
            raise EdwardError(
                f"{where} is not a JSON record: {getattr(error, 'msg', error)}.\nEach line holds "
                'one object, such as {"translation": {"de": "…", "en": "…"}}. '
                "`jq -c '.[]'` makes that of an array."
            ) from error
        yield dataset_record(row, where)


def _object(items: list[tuple[str, object]]) -> dict[str, object]:
    if len(mapping := dict(items)) < len(items):
        raise ValueError("it has a key twice")
    return mapping


def _is_too_deep(line: str) -> bool:
    if line.count("{") + line.count("[") <= MAX_DEPTH:
        return False
    brackets = re.findall(r"[][{}]", _STRING.sub("", line))
    return any(depth > MAX_DEPTH for depth in accumulate(1 if b in "[{" else -1 for b in brackets))
