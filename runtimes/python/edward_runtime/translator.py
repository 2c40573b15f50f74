"""Text in, text out."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from edward_runtime.backends import load_backend
from edward_runtime.bundle import Bundle
from edward_runtime.directions import find_direction
from edward_runtime.errors import EdwardError
from edward_runtime.search import Search, length_batches
from edward_runtime.vocabulary import Vocabulary

MAX_BEAM = 64


class Translator:
    """Translates with one bundle. Make one with `Translator.load`."""

    def __init__(self, search: Search, directions: Sequence[str]) -> None:
        self._search = search
        self.directions = tuple(directions)

    @classmethod
    def load(cls, bundle: str | Path, threads: int = 1) -> "Translator":
        """Check the bundle's files against its manifest, and get ready to run it."""
        opened = Bundle.open(bundle)
        return cls(load_search(opened, threads), opened.manifest.directions)

    def translate(self, text: str, direction: str | None = None, beam: int = 1) -> str:
        """`direction` may be left out if the bundle has only one. A beam of 1 is greedy search."""
        return self.translate_batch([text], direction, beam)[0]

    def translate_batch(
        self, lines: Iterable[str], direction: str | None = None, beam: int = 1
    ) -> list[str]:
        """One translation for each of `lines`, and much faster than one call for each."""
        if isinstance(lines, str):
            raise TypeError("translate_batch takes a list of texts; for one, call translate")
        if not 1 <= beam <= MAX_BEAM:
            raise EdwardError(f"a beam of {beam} is out of range.\nChoose 1 to {MAX_BEAM}.")
        index = find_direction(direction, self.directions)
        texts = [[list(self._parts(line)) for line in text.split("\n")] for text in lines]
        sources = [part for text in texts for line in text for part in line]
        outputs = iter(self._translate_parts(sources, index, beam))
        return ["\n".join(" ".join(next(outputs) for _ in line) for line in text) for text in texts]

    def _parts(self, line: str) -> Iterator[list[int]]:
        """The line's tokens, split between words where the model cannot take them all at once."""
        vocabulary, limit = self._search.vocabulary, self._search.max_length - 1
        ids, start = vocabulary.encode(line), 0
        while start < len(ids):
            end = len(ids)
            if end - start > limit:
                # Half the limit leaves room for a translation that is longer than its source.
                breaks = range(start + limit // 2 + 1, start, -1)
                end = next((at for at in breaks if vocabulary.starts_word(ids[at])), breaks[0])
            yield ids[start:end]
            start = end

    def _translate_parts(self, sources: list[list[int]], direction: int, beam: int) -> list[str]:
        texts = [""] * len(sources)
        for rows in length_batches(sources, beam):
            outputs = self._search.run([sources[row] for row in rows], direction, beam)
            for row, ids in zip(rows, outputs, strict=True):
                # Byte pieces can spell a line break, which would put a file's lines out of step.
                texts[row] = " ".join(self._search.vocabulary.decode(ids).splitlines())
        return texts


def load_search(bundle: Bundle, threads: int = 1) -> Search:
    if not 1 <= threads <= 1024:
        raise EdwardError(f"cannot run on {threads} threads.\nChoose 1 to 1024.")
    file = bundle.file(bundle.manifest.vocabulary)
    vocabulary = Vocabulary(file.read_bytes(), str(file))
    return Search(load_backend(bundle, threads), vocabulary, bundle.manifest.limits.max_length)
