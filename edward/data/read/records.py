"""A file that holds all its languages: parsed once, and then read from a plain copy on disk."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import permutations

import msgspec

from edward.data.read.columns import Hints, choose_label, find_languages
from edward.data.read.files import File
from edward.data.read.formats import read_entries
from edward.data.read.formats.record import MAX_RECORD_BYTES, LeftOut, Pair, Record, too_large
from edward.store.scratch import scratch_file
from edward_runtime.errors import EdwardError

_MAX_LABELS = 1000
_SAMPLES = 40
_CHUNK_BYTES = 1 << 18


class RecordFiles:
    def __init__(self, files: Sequence[File], hints: Hints) -> None:
        """Several files are the shards of one."""
        self.files = list(files)
        self._left_out: Counter[str] = Counter()
        samples: dict[str, list[str]] = {}
        together: set[tuple[str, str]] = set()
        labels: tuple[str, ...] = ()
        with scratch_file(self) as self._copy:
            for number, (file, record) in enumerate(self._parse(hints), start=1):
                self._copy.write(_encode(record, file, number))
                _take_samples(record, samples, file)
                if tuple(record) != labels:
                    labels = tuple(record)
                    together.update(permutations(labels, 2))
        if not any(samples.values()):
            reasons = "".join(f"; {count:,} {why}" for why, count in self._left_out.items())
            raise EdwardError(f"{files[0]} holds no pairs{reasons}.\nCheck that it is the file.")
        self._languages = known = find_languages(files[0], samples, hints)
        self.languages = set(known.values())
        self.language_pairs = {(known[a], known[b]) for a, b in together if {a, b} <= known.keys()}

    def pairs(self, source: str, target: str, dropped: Counter[str]) -> Iterator[Pair]:
        # Record by record, since a merged memory may have en-US in one unit and en-GB in the next.
        @lru_cache(maxsize=1024)
        def sides(labels: tuple[str, ...]) -> list[str | None]:
            own = {label: self._languages[label] for label in labels if label in self._languages}
            return [choose_label(language, own, self.files[0]) for language in (source, target)]

        dropped.update(self._left_out)
        for record in self._records():
            first, second = sides(tuple(record))
            if first is None or second is None or first == second:
                dropped[LeftOut.UNTRANSLATED.value] += 1
            elif record[first].strip() and record[second].strip():
                yield record[first], record[second]
            else:
                dropped["empty"] += 1

    def _parse(self, hints: Hints) -> Iterator[tuple[File, Record]]:
        for file in self.files:
            for number, entry in enumerate(read_entries(file, hints.layout, hints.progress), 1):
                if number % 20_000 == 0:
                    hints.progress.status(f"Reading {file}: {number:,} records")
                if isinstance(entry, LeftOut):
                    self._left_out[entry.value] += 1
                else:
                    yield file, entry

    def _records(self) -> Iterator[Record]:
        offset = 0  # Each reader keeps its own place in the one file.
        while True:
            self._copy.seek(offset)
            if not (lines := self._copy.readlines(_CHUNK_BYTES)):
                return
            offset = self._copy.tell()
            yield from map(msgspec.json.decode, lines)


def _encode(record: Record, file: File, number: int) -> bytes:
    try:
        line = msgspec.json.encode(record) + b"\n"
    except UnicodeEncodeError as error:
        raise EdwardError(
            f"record {number:,} of {file} has half a surrogate pair.\nMend or remove it."
        ) from error
    if len(line) > MAX_RECORD_BYTES and len("".join(record.values()).encode()) > MAX_RECORD_BYTES:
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
