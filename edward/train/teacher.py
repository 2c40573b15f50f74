"""A model that translates text for a student, and the cache of what it has translated."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

import msgspec

from edward.data.read.corpus import Pair
from edward.inference.opened_model import OpenedModel
from edward.progress import Progress
from edward.store.atomic import open_output
from edward.store.lineage import Source
from edward_runtime.translator import Translator

Lines = Callable[[], Iterator[str]]
"""Reads a text from its beginning, as often as it is called."""

# An interruption loses at most this many translations.
_CHUNK = 500


@dataclass(frozen=True, eq=False)
class Teacher:
    """Translates at its full width. A chunk's file is named for all that decides its content."""

    model: OpenedModel
    beam: int
    cache: Path
    progress: Progress

    def translate(self, lines: Lines, direction: str) -> Iterator[Pair]:
        """Each line with its translation."""
        stream, done, total = lines(), 0, 0
        while chunk := list(islice(stream, _CHUNK)):
            key = msgspec.json.encode([self.model.provenance.sha256, direction, self.beam, chunk])
            file = self.cache / f"{hashlib.sha256(key).hexdigest()[:32]}.json"
            outputs = _read(file)
            if len(outputs) != len(chunk):
                total = total or sum(1 for _ in lines())
                name = self.model.provenance.name
                self.progress.status(
                    f"{name} translates {total:,} lines, {direction}", done / total
                )
                outputs = self._translator.translate_batch(chunk, direction, self.beam)
                with open_output(file) as stored:
                    stored.write(msgspec.json.encode(outputs))
            done += len(chunk)
            yield from zip(chunk, outputs, strict=True)

    def identity(self) -> Source:
        own = self.model.provenance
        return Source(own.name, own.parameters, own.sha256)

    def credits(self) -> list[str]:
        """What its student owes it."""
        own = self.model.provenance
        return [
            f"Distilled from {own.name}, whose licence is {own.licence or 'not stated'}.",
            *own.credits,
        ]

    @cached_property
    def _translator(self) -> Translator:
        return self.model.translator(self.model.widths[-1])


def _read(file: Path) -> list[str]:
    """Nothing for a file that is missing or damaged, which is then made again."""
    with suppress(OSError, ValueError, msgspec.DecodeError):
        return msgspec.json.decode(file.read_bytes(), type=list[str])
    return []
