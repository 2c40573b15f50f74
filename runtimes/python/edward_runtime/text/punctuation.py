"""Punctuation and spacing between languages that write them differently."""

from edward_runtime.text.line import Line
from edward_runtime.text.patterns import Match, Pattern
from edward_runtime.text.rules import Language

_ANSWER_MARK, _CARRIED_MARK = Pattern("answer_mark"), Pattern("carried_mark")
_SENTENCE_GAP, _UNSPACED = Pattern("sentence_gap"), Pattern("unspaced")
_MISSING_SPACE = {False: Pattern("missing_space"), True: Pattern("missing_space_in_spaced_text")}


class Punctuation:
    def __init__(self, source: Language, target: Language) -> None:
        self._plain = {pair[1:]: pair[0] for pair in source.punctuation}
        self._own = {pair[0]: pair[1:] for pair in reversed(target.punctuation)}
        self._missing_space = _MISSING_SPACE[source.spaces]
        self._is_tight = self._own.get(".") == "。"  # Such marks bring their own space.
        self.source_has_stops = "." not in source.punctuation
        self.is_western = not self._plain and not self._own

    def of_answer(self, answer: str) -> str:
        """Vocabularies fold "，" into ",", so that a model cannot write the right mark."""
        if not self._own:
            return answer
        answer = answer.replace("\u0e4d\u0e32", "\u0e33")  # They also split this Thai vowel.
        return _ANSWER_MARK.re.sub(lambda match: self._localised(match, False), answer)

    def carry(self, line: Line, start: int, end: int, passage_end: int) -> str:
        """A stretch that the model has no part in, with the target language's marks."""
        pieces = []
        if not self.is_western:
            for match in _CARRIED_MARK.re.finditer(line.masked, start, end):
                if line.carry(*match.span()) == match[0]:  # An escaped one stays.
                    mark = self._localised(match, match.end() < passage_end)
                    pieces += [line.carry(start, match.start()), mark]
                    start = match.end()
        return "".join([*pieces, line.carry(start, end)])

    def gap(self, masked: str, start: int, opens_sentence: bool) -> tuple[str, int]:
        """What to put before a passage that follows another, and where it then starts."""
        if not self._is_tight:
            return " " if self._missing_space.re.match(masked, start) else "", start
        spaces = _SENTENCE_GAP.re.match(masked, start) if opens_sentence else None
        return "", spaces.end() if spaces else start

    def _localised(self, match: Match, text_follows: bool) -> str:
        plain = self._plain.get(match["mark"], match["mark"])
        mark = self._own.get(plain, plain)
        if _UNSPACED.re.match(mark):
            return mark
        needs_space = text_follows and _UNSPACED.re.match(match["mark"])
        return mark + (" " if needs_space else match["space"])
