"""Finding what must come through a translation unchanged.

Every pattern takes linear time: repeats are possessive or bounded, and begin only where a word
does.
"""

from collections.abc import Iterable, Iterator

import regex

from edward_runtime.text.line import ARGUMENT, BREAK, DECORATION, MASKS, WORD, Span
from edward_runtime.text.numbers import MEASURE
from edward_runtime.text.spelling import QUOTES, is_shouted

# Not \w, which would take a whole clause of Chinese for one word.
_ALNUM = r"\p{LC}\p{M}\d_"
_IN_ADDRESS = r"""[^\s<>"“”„«»()\\\u3001\u3002\uff01-\uff1f]|\([^\s<>()]*+\)"""
_ADDRESS, _WINDOWS_PATH = (
    rf"(?:{part})+(?<![.,;:!?'’…*\]])" for part in (_IN_ADDRESS, rf"{_IN_ADDRESS}|\\")
)
_WINDOWS_FOLDER = r"[\w.-]++(?:\x20[\p{Lu}(][\w()]*+){0,3}\\(?=\w)"  # Program Files (x86)
_ATTRIBUTES = r"""(?:\s(?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)?/?"""
_FORMAT = r"[-+\#0,']{0,3}\d{0,3}(?:\.[\d*]{1,3})?(?:(?:hh?|ll?|z)?[sdiufFeEgGxXcpoSbn@]|t[A-Za-z])"
_BRACES = r"\{(?:[^{}]++|\{(?:[^{}]++|\{[^{}]*+\})*+\})*+\}"

_MARKUP = regex.compile(
    rf"""
    (?P<break> [\t\v\f\r\x85\u2028\u2029] | \\[nrt]
      | </?(?i:br|hr|p|div|[uod]l|li|d[td]|t[rdh]|table|h[1-6]|title|option){_ATTRIBUTES}> )
    | (?P<argument> (?!(?<=\d)%[,']?\p{{L}}{{2}}|%[A-Z_]{{2,64}}%) %{_FORMAT}
      | \{{(?::[^{{}}]*+)?\}} )
    | (?P<word>
        %(?:\d{{1,3}}\$|\(\w{{1,64}}\)){_FORMAT} | %\#@\w++@ | %[A-Z_]{{2,64}}% | %% | (?<!\d)%\d++
      | [$%\#]?{_BRACES} | \$[A-Za-z_]\w*+
      | <code>[^<]*+</code> | `[^`]++`
      | (?<![{_ALNUM}]) (?i:[a-z][a-z\d+]{{1,16}}://|www\.|mailto:) {_ADDRESS}
      | (?<![{_ALNUM}.+-]) [{_ALNUM}.+-]++ (?:'[{_ALNUM}.+-]++)?
        @ [{_ALNUM}-]++ (?:\.[{_ALNUM}-]++)*+
      | (?<![{_ALNUM}.-]) [{_ALNUM}-]++ (?:\.[{_ALNUM}-]++)++
        (?<=\.[a-z]{{2,6}}|\w\w\.[A-Z]{{2,6}}) (?=/) {_ADDRESS}
      | (?<![^\s("]) [~.]{{0,2}}/(?=[\w.]) {_ADDRESS}
      | (?<![^\s("]) (?:[A-Z]:|\\)\\(?=[\w.]) (?:{_WINDOWS_FOLDER})*+ {_WINDOWS_PATH} )
    | (?P<decoration> </?(?:[A-Za-z][\w:.-]*+{_ATTRIBUTES}|\d++/?)> | <[!?][^<>]*+>
      | &\#?\w{{2,8}}; | \]\([^\s()\]]*+\) | \x1b\[[\d;]*+m )
    """,
    regex.VERBOSE,
)
_MASK_OF = {"break": BREAK, "argument": ARGUMENT, "word": WORD, "decoration": DECORATION}

_PICTURE = r"\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}"
_EMOJI = regex.compile(
    rf"(?:[{_PICTURE}]|[#*\d]\ufe0f?\u20e3)[{_PICTURE}\u200d\ufe0e\ufe0f\U000e0020-\U000e007f]*+"
    r"|(?<!\S)[:;]-?[()DP](?!\w)"
)

_TOKEN = regex.compile(
    rf"(?:[@#]|(?<=[{WORD}{ARGUMENT}])\.)?"
    rf"[{_ALNUM}]++(?:(?:[-./:&]|(?<=\d),(?=\d))[{_ALNUM}]++)*+(?:\+\+|[#²³])?"
)
_SIGN_OF_CODE = regex.compile(
    r"""
      ^[@\#] | [_+\#²³]                                   # @anna, user_id, C++
    | \p{Ll}\p{M}*+\p{Lu}(?<!ß.) | \p{Lu}&\p{Lu}          # iPhone, AT&T
    | [\p{L}\p{M}]\d | \p{Lu}-\d                          # v2, AB-12
    | \d\p{Lu} | \d-\p{Lu}{1,3}\b                         # 4K, 3-D; not 3rd or 18-jährig
    | \w\w\.(?:[a-z]{2,4}|[A-Z]{2,4})$                    # notes.txt, example.org
    | ^\.[a-z]{2,4}$                                      # the end of {name}.png
    """,
    regex.VERBOSE,
)
_VOUCHER = regex.compile(r"[A-Z]{3,}+(?:-[A-Z]{3,}+)++")
_COMPOUND_END = regex.compile(r"(?r)(?:-\p{L}[\p{Ll}\p{M}]{3,})+$")


def markup(text: str) -> Iterator[Span]:
    """Tags, an app's placeholders, links, e-mail addresses and paths."""
    for match in _MARKUP.finditer(text):
        yield Span(*match.span(), _MASK_OF[str(match.lastgroup)])


def emoji(masked: str) -> Iterator[Span]:
    return (Span(*match.span(), DECORATION) for match in _EMOJI.finditer(masked))


def codes(masked: str) -> Iterator[Span]:
    """Identifiers, part numbers and file names. Of "A4-Papier", only "A4" is one."""
    shouted = is_shouted(masked)  # Then FULL-TIME is a word.
    for match in _TOKEN.finditer(masked):
        code = _COMPOUND_END.sub("", match[0]) if "-" in match[0] else match[0]
        is_code = _SIGN_OF_CODE.search(code) or (not shouted and _VOUCHER.fullmatch(code))
        if is_code and not MEASURE.fullmatch(code):
            yield Span(match.start(), match.start() + len(code))


class Alphabet:
    """The characters that a model knows."""

    def __init__(self, ranges: Iterable[tuple[int, int]]) -> None:
        known = "".join(rf"\U{min(ends):08x}-\U{max(ends):08x}" for ends in ranges)
        letter = rf"[^\P{{L}}{known}]"
        word = rf"(?:\p{{LC}}|\p{{M}}|\p{{Lm}}|{letter})"
        self._unknown = regex.compile(
            rf"""
            (?P<word> (?:(?<![\p{{LC}}\p{{M}}])(?:(?!{letter})[\p{{LC}}\p{{M}}])++)?
              {letter} {word}*+ (?:[\s\p{{P}}\p{{Cf}}]{{1,3}} {letter} {word}*+)*+ )
            | [<>{{}}\[\]*|\\`\p{{Co}}]
            | [^{known}\s\d\p{{M}}\p{{Cf}}{MASKS}{QUOTES}.,:;!?-] \p{{M}}*+
            """,
            regex.VERBOSE,
        )

    def unknown(self, masked: str) -> Iterator[Span]:
        """Runs of words with a letter that it lacks; symbols that it lacks or that are markup."""
        for match in self._unknown.finditer(masked):
            yield Span(*match.span(), WORD if match.lastgroup else DECORATION)
