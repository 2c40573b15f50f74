"""One file for each language, aligned by line."""

from collections.abc import Iterator, Mapping
from itertools import permutations, zip_longest

import numpy as np

from edward.data.read.columns import Hints, assign_languages, choose_label
from edward.data.read.dropped import Dropped
from edward.data.read.files import File
from edward.data.read.formats.record import Pair
from edward.data.read.languages import language_tag
from edward_runtime.errors import EdwardError


class AlignedFiles:
    def __init__(self, sides: Mapping[str, File], hints: Hints) -> None:
        """`sides` are by their suffix, such as `de`."""
        self._sides = sides
        self.files = list(sides.values())
        self._languages = {suffix: language_tag(suffix) or suffix for suffix in sides}
        if hints.layout.columns:
            self._languages = assign_languages(self.files[0], self._languages, hints)
        self.languages = set(self._languages.values())
        self.language_pairs = set(permutations(self.languages, 2))

    def pairs(self, source: str, target: str, dropped: Dropped) -> Iterator[Pair]:
        return aligned_lines(self._side(source), self._side(target))

    def _side(self, language: str) -> File:
        suffix = choose_label(language, self._languages, self.files[0])
        if suffix is None:
            raise EdwardError(
                f"{self.files[0]} has no partner in {language}.\n"
                f"Add a file of the same name that ends in .{language}."
            )
        return self._sides[suffix]


def aligned_lines(first: File, second: File) -> Iterator[Pair]:
    """One file may have more blank lines at its end, if the text of both ends on the same line."""
    ends_alike = True
    for one, other in zip_longest(first.lines(), second.lines()):
        filled = [bool(line and line.strip()) for line in (one, other)]
        ends_alike = all(filled) if any(filled) else ends_alike
        if one is not None and other is not None:
            yield one, other
        elif not ends_alike:
            raise _misaligned(first, second)


def _misaligned(source: File, target: File) -> EdwardError:
    first, second = (np.log1p(np.fromiter(map(len, f.lines()), float)) for f in (source, target))
    shared = min(len(first), len(second))
    # Before the fault the files agree line by line from the top, and after it from the bottom.
    from_top = np.abs(first[:shared] - second[:shared])
    from_bottom = np.abs(first[len(first) - shared :] - second[len(second) - shared :])
    line = int(np.argmin(np.cumsum(np.append(0.0, from_top - from_bottom)))) + 1
    return EdwardError(
        f"{source} has {len(first):,} lines but {target} has {len(second):,}.\n"
        f"Their lengths stop matching near line {line:,}; look there for a lost or split line."
    )
