"""Reading escapes such as &apos; and \\u00fc, and writing a translation in the same manner."""

from functools import cache

from edward_runtime.text.line import Edit
from edward_runtime.text.patterns import Match, Pattern, table
from edward_runtime.text.spelling import straightened

_ESCAPE = Pattern("escape")
_WINDOWS_QUOTES = dict(zip(range(145, 149), "‘’“”", strict=True))  # As browsers read &#146;.


class Escapes:
    """Those of one line."""

    def __init__(self, text: str = "") -> None:
        self.edits: list[Edit] = []
        """They give the model the characters themselves."""
        self._spellings: dict[str, str] = {}
        self._example = ""  # If all that is not ASCII is to be escaped: like this.
        for match in _ESCAPE.re.finditer(text) if text else ():
            if character := _character(match):
                self.edits.append(Edit(*match.span(), character))
                self._learn(character, match[0], text.isascii())

    def write(self, text: str) -> str:
        return "".join(map(self._spelling, text)) if self.edits else text

    def _learn(self, character: str, spelling: str, is_all_ascii: bool) -> None:
        if character.isascii() and (character.isalnum() or character.isspace()):
            return
        self._spellings.setdefault(character, spelling)
        if spelling[0] == "&":
            self._spellings.setdefault("&", "&amp;")
        if (straight := straightened(character)) in ("'", '"'):
            like = spelling if straight == "'" else _escaped(straight, spelling)
            self._spellings.setdefault(straight, spelling if straight == character else like)
        # HTML has &nbsp; and &copy; in any encoding; only an escaped letter shows a need.
        if is_all_ascii and not character.isascii() and (spelling[0] != "&" or character.isalpha()):
            self._example = self._example or spelling

    def _spelling(self, character: str) -> str:
        known = self._spellings.get(character) or self._spellings.get(straightened(character))
        if known or character.isascii() or not self._example:
            return known or character
        return _escaped(character, self._example)


def _character(escape: Match) -> str | None:
    if escape["itself"]:
        return escape["itself"]
    if escape["apostrophe"]:  # In octal, or an accent that was typed for one.
        return "'"
    digits = escape["hex"] or table("entities").get(escape["name"], "0")
    point = int(escape["decimal"]) if escape["decimal"] else int(digits, 16)
    if escape["high"]:
        point = 0x10000 + (int(escape["high"], 16) - 0xD800 << 10) + point - 0xDC00
    is_character = 0 < point <= 0x10FFFF and not 0xD800 <= point <= 0xDFFF
    return _WINDOWS_QUOTES.get(point, chr(point)) if is_character else None


def _escaped(character: str, like: str) -> str:
    point = ord(character)
    digits = "X" if any(letter in "ABCDEF" for letter in like) else "x"
    if like.startswith(("&#x", "&#X")):
        return f"&#x{point:{digits}};"
    if like[0] == "&":
        name = None if like[1] == "#" else _entity_names().get(point)
        return f"&{name};" if name else f"&#{point};"
    if like.endswith("}"):
        return f"{like[:3]}{point:{digits}}}}"
    above = point - 0x10000
    units = [point] if above < 0 else [0xD800 + (above >> 10), 0xDC00 + above % 1024]
    return "".join(f"\\u{unit:04{digits}}" for unit in units)


@cache
def _entity_names() -> dict[int, str]:
    return {int(point, 16): name for name, point in reversed(table("entities").items())}
