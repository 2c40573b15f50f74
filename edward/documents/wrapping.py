"""A wrapped text is translated as one line, and its translation is wrapped alike."""

import re
from bisect import bisect_left
from collections.abc import Sequence

from edward_runtime.text.paragraphs import Paragraph

_LINE_BREAK = re.compile(r"[ \t]*\n[ \t>]*")
_PAUSES, _FURTHEST_PAUSE = ".,;:!?…", 20


def line_breaks(
    page: str, paragraph: Paragraph, text: str, spaces: Sequence[int]
) -> dict[int, str]:
    """The page's own breaks, by the one of `spaces` in the translation `text` that each replaces.

    Each comes at about the same share of the way, and after a comma or stop if it did before.
    """
    source, breaks, first = paragraph.marked.text, {}, 0
    for at, (start, end) in enumerate(zip(paragraph.starts, paragraph.ends, strict=True)):
        if source[at] != " " or not _LINE_BREAK.fullmatch(page, start, end):
            continue
        wanted = at * len(text) // len(source)
        nearest = bisect_left(spaces, wanted, first)
        near = range(max(nearest - _FURTHEST_PAUSE, first), len(spaces))[: 2 * _FURTHEST_PAUSE]
        distances = {index: abs(spaces[index] - wanted) for index in near}
        for index in near if source[at - 1] in _PAUSES else ():
            distances[index] -= _FURTHEST_PAUSE * (text[spaces[index] - 1] in _PAUSES)
        if distances:
            best = min(distances, key=distances.__getitem__)
            breaks[spaces[best]], first = page[start:end], best + 1
    return breaks
