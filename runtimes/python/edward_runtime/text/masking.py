"""From a line as it was written to what a model may read of it."""

from dataclasses import dataclass, field
from functools import cache

from edward_runtime.text import spans
from edward_runtime.text.escapes import Escapes
from edward_runtime.text.glossary import Glossary, term_spans
from edward_runtime.text.letters import SourceLetters
from edward_runtime.text.line import DECORATION, Edit, Line
from edward_runtime.text.numbers import Numbers
from edward_runtime.text.patterns import Pattern
from edward_runtime.text.rules import Language, TextRules
from edward_runtime.text.vocabulary import Vocabulary
from edward_runtime.text.wrapping import unwrapping

_MARKUP, _EMPHASIS, _SYMBOL = Pattern("markup"), Pattern("emphasis"), Pattern("symbol")
_PROSE, _DIGIT, _WORD = Pattern("prose"), Pattern("digit"), Pattern("cased_word")
_ORDINARY, _NO_ESCAPES = Pattern("ordinary_sentence"), Escapes()


@dataclass
class Source:
    """A masked line, and how it was spelt."""

    line: Line
    escapes: Escapes = _NO_ESCAPES
    loanwords: dict[str, str] = field(default_factory=dict)

    def spell(self, answer: str) -> str:
        """The model's words, spelt as the line was."""
        if self.loanwords:
            answer = _WORD.re.sub(lambda word: self.loanwords.get(word[0], word[0]), answer)
        return self.escapes.write(answer)


class Masker:
    def __init__(
        self, rules: TextRules, language: Language, vocabulary: Vocabulary, numbers: Numbers
    ) -> None:
        known = "".join(rf"\U{min(ends):08x}-\U{max(ends):08x}" for ends in rules.alphabet)
        self._unknown = unknown = Pattern("unknown", {"KNOWN": known})
        self._is_unknown = cache(lambda character: bool(unknown.re.match(character)))
        self._gender_mark = Pattern("gender_mark", language.pieces())
        self._letters, self._numbers = SourceLetters(vocabulary, language), numbers

    def is_ordinary(self, text: str) -> bool:
        """Whether it is one sentence of plain words, with nothing to mask."""
        if not _ORDINARY.re.match(text) or any(map(self._is_unknown, set(text))):
            return False
        return text.isascii() or not any(map(self._letters.lacks, set(text) - {"’"}))

    def mask(self, text: str, glossary: Glossary | None) -> Source:
        """Each search sees only what those before it have left."""
        line, escapes = Line(text), _NO_ESCAPES
        if not _PROSE.re.match(text):
            escapes = Escapes(text)
            line.edit(escapes.edits)
            self._mask_markup(line)
        if has_digits := bool(_DIGIT.re.search(line.masked)):
            self._numbers.normalise(line)
        line.protect(spans.codes(line.masked))
        if glossary:
            terms = term_spans(glossary, line)
            line.protect(t._replace(rewritten=escapes.write(t.rewritten or "")) for t in terms)
        if has_digits:
            self._numbers.protect(line)
        if any(map(self._is_unknown, set(line.masked))):
            line.protect(spans.marked(self._unknown, line.masked))
        return Source(line, escapes, {} if line.text.isascii() else self._letters.protect(line))

    def _mask_markup(self, line: Line) -> None:
        line.protect(spans.marked(_MARKUP, line.masked))
        line.edit(unwrapping(line))
        marks = self._gender_mark.re.finditer(line.masked)
        line.edit(Edit(*match.span("mark"), "") for match in marks)
        line.protect(spans.marked(_EMPHASIS, line.masked))
        line.protect(spans.marked(_SYMBOL, line.masked))
        if DECORATION in line.masked:
            spans.move_tags_out_of_words(line)
