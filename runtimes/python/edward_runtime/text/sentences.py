"""Where to cut a masked line: between sentences and, where one is too long, inside it."""

from collections.abc import Iterator

import regex

from edward_runtime.text.line import ARGUMENT, DECORATION, MASKS, WORD, WORDLIKE
from edward_runtime.text.rules import Language
from edward_runtime.text.spelling import QUOTES, plain

_STOPS = r"\p{Sentence_Terminal}…"
_CLOSERS = rf"{QUOTES}»«›‹\p{{Pe}}"
_CANDIDATE = regex.compile(
    rf"""
    \n++
    | (?P<stop>[{_STOPS}]++) (?P<close>(?:[{_CLOSERS}{DECORATION}]|\p{{Zs}}»(?!\w))*+)
      (?P<gap>[^{WORDLIKE}\n]*+) (?=(?P<next>[\p{{L}}\p{{M}}]{{1,24}}\.?|.?))
    """,
    regex.VERBOSE,
)
_WORD_BEFORE = regex.compile(r"(?r)[\p{L}\p{M}\d'’:]{0,24}")
_INITIAL = regex.compile(r"\p{LC}")
_ORDINAL = regex.compile(r"\d{1,3}")
_UNSPACED_STOPS = "。！？｡"

_FIRST_WORD = regex.compile(rf"[{WORDLIKE}]")
_LAST_WORD = regex.compile(rf"(?r)[{WORDLIKE}]")
_LIST_NUMBER = regex.compile(r"\s*+(?:\d\d?[.)]|[a-z]\))\s")
_OPENING = regex.compile(rf"(?r)(?:[{QUOTES}»«›‹¿¡\p{{Ps}}]|«\s)*")
_CLOSING = regex.compile(rf"(?:{DECORATION}++(?=\?))?(?:\p{{Zs}}?[{_STOPS}{_CLOSERS}])*+")

_PAUSES = [regex.compile(pause) for pause in (r"[;:.–—]\s|[；：]", r",\s|[，、]", r"\s")]
_UNBREAKABLE = regex.compile(rf"(?:[{MASKS}]|\d:?)++|.")


class Splitter:
    def __init__(self, language: Language) -> None:
        self._abbreviations = frozenset(language.abbreviations)
        self._labels, self._openers = frozenset(language.labels), frozenset(language.openers)
        self._ordinal_dot = language.ordinal_dot

    def sentence_ends(self, masked: str) -> Iterator[int]:
        """Where each sentence but the last gives way to the next."""
        first_word = _FIRST_WORD.search(masked)
        lower_case = bool(first_word and first_word[0].islower())
        for match in _CANDIDATE.finditer(masked):
            if not match["stop"]:
                yield match.end()
            elif self._ends_sentence(match, lower_case):
                yield match.end("close")

    def _ends_sentence(self, match: regex.Match[str], lower_case: bool) -> bool:
        stop, close, gap, following = match.group("stop", "close", "gap", "next")
        if not following:
            return False
        if stop[-1] in _UNSPACED_STOPS:
            return True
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
            if word in self._labels and (following.isdigit() or following in (WORD, ARGUMENT)):
                return False
            if not self._takes_dot(word):
                return True
        elif not stop.endswith(("..", "…")):
            return True
        return following[0].isupper() and plain(following).lower() in self._openers

    def _takes_dot(self, word: str) -> bool:
        is_ordinal = self._ordinal_dot and _ORDINAL.fullmatch(word)
        return bool(word in self._abbreviations or _INITIAL.fullmatch(word) or is_ordinal)


def _word_before(stop: regex.Match[str]) -> str:
    before = _WORD_BEFORE.match(stop.string, 0, stop.start())
    return plain(before[0]).lower() if before else ""


def core(masked: str, start: int, end: int, opens: bool, closes: bool) -> tuple[int, int]:
    """From the first word to the last, without the spaces, bullets, tags and emoji around them.

    Where they open or close a sentence, the sentence's own punctuation is included.
    """
    listed = _LIST_NUMBER.match(masked, start, end) if start == 0 else None
    first = _FIRST_WORD.search(masked, listed.end() if listed else start, end)
    last = _LAST_WORD.search(masked, start, end)
    if not first or not last:
        return end, end
    opening = _OPENING.match(masked, start, first.start())
    closing = _CLOSING.match(masked, last.end(), end)
    assert opening and closing  # Both may be empty.
    return (opening if opens else first).start(), (closing if closes else last).end()


def best_break(masked: str, start: int, end: int) -> int | None:
    """The strongest pause in the middle half, or else any place that is not inside a span."""
    middle, quarter = (start + end) // 2, (end - start) // 4
    searches = [(pause, start + quarter, end - quarter) for pause in _PAUSES]
    for pattern, low, high in [*searches, (_UNBREAKABLE, start, end)]:
        places = [match.end() for match in pattern.finditer(masked, low, high)]
        if inside := [place for place in places if place < end]:
            return min(inside, key=lambda place: abs(place - middle))
    return None
