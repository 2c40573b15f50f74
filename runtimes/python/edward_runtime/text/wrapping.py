"""Line breaks in mid-sentence: the model reads across them, and its answer is wrapped alike."""

from collections.abc import Iterator, Sequence

from edward_runtime.text.line import BREAK, WRAP, Edit, Line, Range
from edward_runtime.text.patterns import Pattern

_BLOCK, _WRAP, _PLACE = Pattern("block"), Pattern("wrap"), Pattern("place_to_wrap")


def blocks(text: str) -> list[str]:
    """Its lines, but as one where a sentence, a fence or an element that is kept goes on."""
    if "\n" not in text:
        return [text]
    found, start = [], 0
    while start <= len(text) and (block := _BLOCK.re.match(text, start)):
        found.append(block[0])
        start = block.end() + 1
    return found


def unwrapping(line: Line) -> Iterator[Edit]:
    for match in _WRAP.re.finditer(line.text):
        start, end = match.span()
        if line.masked[start - 1] != BREAK and line.masked[end] == line.text[end]:
            yield Edit(start, end, WRAP)


def rewrapped(answer: str, line: Line, passage: Range, runs: Sequence[Range]) -> str:
    """With each break of the passage at about the same share of the way, or after its comma."""
    start, end = passage
    if line.masked.find(WRAP, start, end) < 0:
        return answer
    pieces, done = [], 0
    for at in range(start, end):
        if line.masked[at] != WRAP or any(first <= at < last for first, last in runs):
            continue
        wanted = (at - start) * len(answer) // (end - start)
        places = [match.span() for match in _PLACE.re.finditer(answer, done + 1)]
        if line.masked[at - 1] == ",":
            places = [place for place in places if answer[place[0] - 1] == ","] or places
        distances = ((abs(place[0] - wanted), place) for place in places)
        _, (first, last) = min(distances, default=(0, (len(answer), len(answer))))
        pieces += [answer[done:first], line.carry(at, at + 1)]
        done = last
    return "".join([*pieces, answer[done:]])
