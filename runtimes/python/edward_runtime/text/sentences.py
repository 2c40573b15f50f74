"""Where to cut a masked line: between sentences and, where one is too long, inside it."""

from collections.abc import Iterator

from edward_runtime.text.line import ARGUMENT, DECORATION, WORD, Range
from edward_runtime.text.patterns import Match, Pattern
from edward_runtime.text.rules import Language
from edward_runtime.text.spelling import plain

_STOP, _TIGHT_STOP, _QUOTATIVE = Pattern("stop"), Pattern("tight_stop"), Pattern("quotative")
_IN_ABBREVIATION, _INITIAL = Pattern("in_abbreviation"), Pattern("initial")
_SHORT_NUMBER, _WORDLIKE = Pattern("short_number"), Pattern("wordlike")
_OPENER, _CLOSING = Pattern("opener"), Pattern("closing")
_PAUSES = [Pattern("strong_pause"), Pattern("weak_pause"), Pattern("space")]
_UNBREAKABLE, _SEPARATOR = Pattern("unbreakable"), Pattern("separator")
_SEGMENT, _CLAUSE = Pattern("segment"), Pattern("clause")
_LONGEST_ABBREVIATION = 24


class Splitter:
    def __init__(self, language: Language) -> None:
        self._abbreviations = frozenset(language.abbreviations)
        self._labels, self._openers = frozenset(language.labels), frozenset(language.openers)
        self._ordinal_dot = language.ordinal_dot

    def sentence_ends(self, masked: str) -> Iterator[int]:
        """Where each sentence but the last gives way to the next."""
        first_word = _WORDLIKE.re.search(masked)
        lower_case = bool(first_word and first_word[0].islower())
        for match in _STOP.re.finditer(masked):
            if not match["stop"]:
                yield match.end()
            elif self._ends_sentence(match, lower_case):
                yield match.end("close")

    def _ends_sentence(self, match: Match, lower_case: bool) -> bool:
        stop, close, gap, following = match.group("stop", "close", "gap", "next")
        if not following:
            return False
        if _TIGHT_STOP.re.match(match.string, match.end("stop") - 1):
            return not (close and _QUOTATIVE.re.match(match.string, match.end("close")))
        if not gap and not close:  # A forgotten space, or else a name such as System.Console.
            is_sure = stop[-1] in "!?" or plain(following).lower() in self._openers
            return is_sure and following.istitle() and not self._takes_dot(_word_before(match))
        if not (gap[:1].isspace() or (not gap and close.endswith(DECORATION))):
            return False
        # In a line that has no capitals to go by, a small letter says nothing.
        if following.islower() and (close or (stop == "." and not lower_case)):
            return False
        if stop == "." and not close:
            word = _word_before(match)
            if word in self._labels and (following.isdecimal() or following in (WORD, ARGUMENT)):
                return False
            if not self._takes_dot(word):
                return True
        elif not stop.endswith(("..", "…")):
            return True
        return following[0].isupper() and plain(following).lower() in self._openers

    def _takes_dot(self, word: str) -> bool:
        is_ordinal = self._ordinal_dot and _SHORT_NUMBER.re.fullmatch(word)
        return bool(word in self._abbreviations or _INITIAL.re.fullmatch(word) or is_ordinal)


def _word_before(stop: Match) -> str:
    end = stop.start()
    start = _IN_ABBREVIATION.run_start(stop.string, max(end - _LONGEST_ABBREVIATION, 0), end)
    return plain(stop.string[start:end]).lower()


def core(masked: str, start: int, end: int, opens: bool, closes: bool) -> Range:
    """From the first word to the last, without the spaces, bullets, tags and emoji around them.

    Where they open or close a sentence, the sentence's own punctuation is included.
    """
    word, last = _WORDLIKE.re.search(masked, start, end), _WORDLIKE.last_in(masked, start, end)
    if not word or last is None:
        return end, end
    first = word.start()
    while opens:
        first = _OPENER.run_start(masked, start, first)
        if first < start + 2 or masked[first - 2] != "«" or not masked[first - 1].isspace():
            break
        first -= 2
    closing = _CLOSING.re.match(masked, last + 1, end) if closes else None
    return first, closing.end() if closing else last + 1


def separators(masked: str, start: int, end: int) -> list[int]:
    """Where words go on after a dash, a colon or the like."""
    return [match.end() for match in _SEPARATOR.re.finditer(masked, start, end)]


def keeps_segments(shown: str, answer: str) -> bool:
    """Whether the answer has words on each side of a separator, or of a comma in its place."""
    return any(len(p.re.findall(answer)) >= len(p.re.findall(shown)) for p in (_SEGMENT, _CLAUSE))


def best_break(masked: str, start: int, end: int) -> int | None:
    """The strongest pause in the middle half, or else any place that is not inside a span."""
    middle, quarter = (start + end) // 2, (end - start) // 4
    searches = [(pause, start + quarter, end - quarter) for pause in _PAUSES]
    for pattern, low, high in [*searches, (_UNBREAKABLE, start, end)]:
        places = [match.end() for match in pattern.re.finditer(masked, low, high)]
        if inside := [place for place in places if place < end]:
            return min(inside, key=lambda place: abs(place - middle))
    return None
