"""A file that holds all its languages: parsed once, and then read from a plain copy on disk."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import permutations
from typing import Any

import msgspec

from edward.data.read.columns import Hints, choose_label, find_languages
from edward.data.read.dropped import Dropped
from edward.data.read.files import File
from edward.data.read.formats import read_entries
from edward.data.read.formats.record import (
    MAX_RECORD_BYTES,
    Entry,
    LeftOut,
    Pair,
    Record,
    Unusable,
    too_large,
)
from edward.store.scratch import scratch_file
from edward_runtime.errors import EdwardError

_MAX_LABELS = 1000
_SAMPLES = 40
_CHUNK_BYTES = 1 << 18


class RecordFiles:
    def __init__(self, files: Sequence[File], hints: Hints) -> None:
        """Several files are the shards of one."""
        self.files = list(files)
        left_out = Counter[str]()
        samples: dict[str, list[str]] = {}
        together: set[tuple[str, str]] = set()
        labels: tuple[str, ...] = ()
        with scratch_file(self) as self._copy:
            for number, (file, record) in enumerate(self._parse(hints), start=1):
                self._copy.write(_encode(record, file, number))
                if isinstance(record, Unusable):
                    left_out[record.reason.value] += 1
                    continue
                _take_samples(record, samples, file)
                if tuple(record) != labels:
                    labels = tuple(record)
                    together.update(permutations(labels, 2))
        if not any(samples.values()):
            reasons = "".join(f"; {count:,} {why}" for why, count in left_out.items())
            raise EdwardError(f"{files[0]} holds no pairs{reasons}.\nCheck that it is the file.")
        self._languages = known = find_languages(files[0], samples, hints)
        self.languages = set(known.values())
        self.language_pairs = {(known[a], known[b]) for a, b in together if {a, b} <= known.keys()}

    def pairs(self, source: str, target: str, dropped: Dropped) -> Iterator[Pair]:
        # Record by record, since a merged memory may have en-US in one unit and en-GB in the next.
        @lru_cache(maxsize=1024)
        def sides(labels: tuple[str, ...]) -> list[str | None]:
            own = {label: self._languages[label] for label in labels if label in self._languages}
            return [choose_label(language, own, self.files[0]) for language in (source, target)]

        for entry in self._entries():
            reason, record = entry if isinstance(entry, list) else (None, entry)
            first, second = sides(tuple(record))
            pair = record.get(first, ""), record.get(second, "")
            if reason or first is None or second is None or first == second:
                dropped.add(reason or LeftOut.UNTRANSLATED.value, pair)
            elif pair[0].strip() and pair[1].strip():
                yield pair
            else:
                dropped.add("empty", pair)

    def _parse(self, hints: Hints) -> Iterator[tuple[File, Entry]]:
        for file in self.files:
            for number, entry in enumerate(read_entries(file, hints.layout, hints.progress), 1):
                if number % 20_000 == 0:
                    hints.progress.status(f"Reading {file}: {number:,} records")
                yield file, entry

    def _entries(self) -> Iterator[Any]:
        """An unusable one comes back as a list."""
        offset = 0  # Each reader keeps its own place in the one file.
        while True:
            self._copy.seek(offset)
            if not (lines := self._copy.readlines(_CHUNK_BYTES)):
                return
            offset = self._copy.tell()
            yield from map(msgspec.json.decode, lines)


def _encode(entry: Entry, file: File, number: int) -> bytes:
    try:
        line = msgspec.json.encode(entry) + b"\n"
    except UnicodeEncodeError as error:
        raise EdwardError(
            f"record {number:,} of {file} has half a surrogate pair.\nMend or remove it."
        ) from error
    texts = () if isinstance(entry, Unusable) else entry.values()
    if len(line) > MAX_RECORD_BYTES and len("".join(texts).encode()) > MAX_RECORD_BYTES:
        raise too_large(f"record {number:,} of {file}")
    return line


def _take_samples(record: Record, samples: dict[str, list[str]], file: File) -> None:
    """Keep the start of each label's first few texts."""
    for label, text in record.items():
        texts = samples.setdefault(label, [])
        if len(texts) < _SAMPLES and text.strip():
            texts.append(text[:200])
    if len(samples) > _MAX_LABELS:
        raise EdwardError(
            f"{file} has more than {_MAX_LABELS:,} different columns or keys.\n"
            "A corpus has one record for each sentence, and one column for each language."
        )
