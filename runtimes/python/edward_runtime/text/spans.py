"""Finding what must come through a translation unchanged."""

from collections.abc import Iterator

from edward_runtime.text.line import ARGUMENT, BREAK, DECORATION, WORD, Line, Span
from edward_runtime.text.patterns import Pattern
from edward_runtime.text.spelling import is_shouted

_MASKS = {
    "break": BREAK,
    "word": WORD,
    "argument": ARGUMENT,
    "decoration": DECORATION,
    "closing": DECORATION,
}
_TOKEN, _SIGN_OF_CODE = Pattern("token"), Pattern("sign_of_code")
_VOUCHER, _COMPOUND_END, _MEASURE = Pattern("voucher"), Pattern("compound_end"), Pattern("measure")
_SPLIT_WORD, _DECORATIONS = Pattern("split_word"), Pattern("decorations")
_OPENING_TAGS, _CLOSING_TAGS = Pattern("opening_tags"), Pattern("closing_tags")


def marked(pattern: Pattern, masked: str) -> Iterator[Span]:
    """The spans that a pattern marks with the names of its groups."""
    for match in pattern.re.finditer(masked):
        groups = match.groupdict()
        yield from (Span(*match.span(n), mask) for n, mask in _MASKS.items() if groups.get(n))


def codes(masked: str) -> Iterator[Span]:
    """Identifiers, part numbers and file names. Of "A4-Papier", only "A4" is one."""
    shouted = is_shouted(masked)  # Then FULL-TIME is a word.
    for match in _TOKEN.re.finditer(masked):
        if not (token := match["token"]):
            continue
        end = len(token)
        while (at := token.rfind("-", 0, end)) >= 0 and _COMPOUND_END.re.fullmatch(token, at, end):
            end = at
        code = token[:end]
        is_code = _SIGN_OF_CODE.re.search(code) or (not shouted and _VOUCHER.re.fullmatch(code))
        if is_code and not _MEASURE.re.fullmatch(code):
            yield Span(match.start(), match.start() + end)


def move_tags_out_of_words(line: Line) -> None:
    """<b>W</b>here becomes <b>Where</b>: a translation has no such letter to mark."""
    order: list[int] = []
    for word in _SPLIT_WORD.re.finditer(line.masked):
        before: list[int] = []
        after: list[int] = []
        for run in _DECORATIONS.re.finditer(line.masked, *word.span()):
            tags = line.text[run.start() : run.end()]
            opens = not before if tags == "**" else _OPENING_TAGS.re.fullmatch(tags)
            if run.start() == word.start() or (opens and not after):
                before += range(*run.span())
            elif opens or tags == "**" or _CLOSING_TAGS.re.fullmatch(tags):
                after += range(*run.span())
            else:
                break
        else:
            letters = (at for at in range(*word.span()) if line.masked[at] != DECORATION)
            order += [*range(len(order), word.start()), *before, *letters, *after]
    if order:
        line.reorder([*order, *range(len(order), len(line.text))])
