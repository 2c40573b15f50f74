"""Ordinals. A weak model takes the dot of "2. Auto" for the end, and drops what follows."""

from edward_runtime.text.line import Line
from edward_runtime.text.patterns import Match, Pattern
from edward_runtime.text.rules import Language

_WITH_DOT, _ENDS_IN_NUMBER = Pattern("ordinal_with_dot"), Pattern("ends_in_number")


class Ordinals:
    def __init__(self, source: Language, target: Language) -> None:
        self._source, self._target, pieces = source, target, source.pieces()
        self._ordinal = Pattern("ordinal", pieces)
        self._before_noun = Pattern("ordinal_before_noun", pieces)

    def are_understood(self, masked: str, shown: str, answer: str, are_hidden: bool) -> bool:
        """`masked` is the passage, of which the model was `shown` its numbers or stand-ins."""
        if self._ordinal.re.search(shown) and self._has_foreign_ending(answer):
            return False
        # Without the months, "May 2" would look as if its noun were lost.
        figures = self._before_noun.re.findall(masked) if self._source.months else []
        last = _ENDS_IN_NUMBER.re.search(answer)
        if not figures or not last or _ENDS_IN_NUMBER.re.search(shown):
            return True
        return (
            answer.count(" ") >= shown.count(" ") if are_hidden else last["figure"] not in figures
        )

    def _has_foreign_ending(self, answer: str) -> bool:
        if _WITH_DOT.re.search(answer) and not self._target.ordinal_dot:
            return True
        copied = {match["ending"] for match in self._ordinal.re.finditer(answer)}
        return bool(copied - {".", *self._target.ordinal_endings})

    def spelled_out(self, shown: str) -> str:
        def spell(match: Match) -> str:
            number, words = int(match["figure"]), self._source.ordinals
            before = shown[match.start() : match.start("figure")]
            return before + words[number - 1] if 0 < number <= len(words) else match[0]

        return self._ordinal.re.sub(spell, shown)

    def localise(self, line: Line, start: int, end: int) -> None:
        """Gives them the target language's endings, for when they are carried through."""
        endings = self._target.ordinal_endings
        for match in self._ordinal.re.finditer(line.masked, start, end) if endings else ():
            tens, units = divmod(int(match["figure"]) % 100, 10)
            is_special = tens != 1 and units < len(endings)
            line.rewrite(*match.span("ending"), endings[units if is_special else 0])
