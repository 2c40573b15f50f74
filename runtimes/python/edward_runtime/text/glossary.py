"""Terms whose translation is fixed."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from edward_runtime.errors import EdwardError
from edward_runtime.text.line import WORD, Line, Span
from edward_runtime.text.patterns import Pattern
from edward_runtime.text.spelling import plain

_TOKEN = Pattern("term_token")


@dataclass
class _Node:
    following: dict[str, "_Node"] = field(default_factory=dict)
    entries: list[tuple[str, str]] = field(default_factory=list)


class Glossary:
    """Fixes how terms are translated in one direction: `Glossary({"Warenkorb": "basket"})`.

    Terms match whole words, the longest first. A capital in a term must be one in the text, so
    "Apple" leaves "apple" alone.
    """

    def __init__(self, terms: Mapping[str, str]) -> None:
        self._root, self._translations = _Node(), list(terms.values())
        for term, translation in terms.items():
            tokens = _TOKEN.re.findall(plain(term))
            if not tokens or len(translation.strip().splitlines()) != 1:
                raise EdwardError(
                    f"the glossary gives {translation!r} for {term!r}.\n"
                    "Each term needs one line of text; to keep a term, give it as its translation."
                )
            node = self._root
            for token in tokens:
                node = node.following.setdefault(token.casefold(), _Node())
            node.entries.append(("".join(tokens), translation.strip()))

    @cached_property
    def keeping(self) -> "Glossary":
        """One that keeps what this one writes, on the way from English to the target."""
        return Glossary({text.strip(): text for text in self._translations})


def term_spans(glossary: Glossary, line: Line) -> Iterator[Span]:
    """A term may hold a whole span, as "iPhone case" does, but not a part of one."""
    tokens = list(_TOKEN.re.finditer(line.text))
    words = [plain(token[0]) for token in tokens]
    end = 0
    for first, token in enumerate(tokens):
        if token.start() < end or line.is_inside_span(token.start()):
            continue
        for last, translation in reversed(list(_terms_at(glossary._root, words, first))):
            if not line.is_inside_span(tokens[last].end()):
                end = tokens[last].end()
                yield Span(token.start(), end, WORD, translation)
                break


def _terms_at(node: _Node, words: list[str], first: int) -> Iterator[tuple[int, str]]:
    """The last word and the translation of each term that begins here, shortest first."""
    for last in range(first, len(words)):
        if words[last].casefold() not in node.following:
            return
        node = node.following[words[last].casefold()]
        if translation := _in_case_of("".join(words[first : last + 1]), node.entries):
            yield last, translation


def _in_case_of(found: str, entries: list[tuple[str, str]]) -> str | None:
    """The translation, with whatever capitals the text adds to the term."""
    for term, translation in sorted(entries, key=lambda entry: entry[0] != found):
        if found == term:
            return translation
        if found.upper() == term.upper() and found.replace("ß", "").isupper():
            return translation.upper()
        if all(ours == theirs or ours.islower() for ours, theirs in zip(term, found, strict=False)):
            adds_capital = found[0] != term[0]
            return translation[0].upper() + translation[1:] if adds_capital else translation
    return None
