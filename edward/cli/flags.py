"""Below the command line, a message names Python's keywords, in backticks. Here they become flags.

`overwrite` is --overwrite, `widths=[64, 128]` is --width 64,128, `validate=False` is --no-validate,
and `train(resume=True, out='x')` is the whole command. Whatever else is in backticks stays.
"""

import ast
import re
import shlex
from collections.abc import Set
from dataclasses import dataclass

_FLAG_NAMES = {
    "widths": "width",
    "directions": "direction",
    "targets": "target",
    "precisions": "precision",
    "teachers": "teacher",
    "settings": "set",
    "low": "low-resource",
    "high": "high-resource",
}


@dataclass(frozen=True)
class Vocabulary:
    """The words that the command line knows."""

    commands: Set[str] = frozenset()
    flags: Set[str] = frozenset()

    def reword(self, message: str) -> str:
        return re.sub(r"`([a-z_]+)(?:([=(])([^`\n]+))?`", self._reword, message)

    def _reword(self, match: re.Match[str]) -> str:
        name, kind, rest = match.groups()
        if kind == "(":
            return self._command(name, rest) or match[0]
        return self._flag(name, _literal(rest) if kind else True) or match[0]

    def _command(self, name: str, arguments: str) -> str | None:
        try:
            call = ast.parse(f"call({arguments}", mode="eval").body
        except (SyntaxError, ValueError):
            return None
        if name not in self.commands or not isinstance(call, ast.Call):
            return None
        words = [shlex.quote(str(_literal(ast.unparse(word)))) for word in call.args]
        flags = [self._flag(k.arg or "", _literal(ast.unparse(k.value))) for k in call.keywords]
        return " ".join(["edward", name, *words, *filter(None, flags)])

    def _flag(self, keyword: str, value: object) -> str | None:
        name = _FLAG_NAMES.get(keyword, keyword).replace("_", "-")
        flag = f"--no-{name}" if value is False else f"--{name}"
        if flag not in self.flags:
            return None
        if isinstance(value, bool):
            return flag
        if isinstance(value, dict):
            words = [f"{key}={setting}" for key, setting in value.items()]
        else:
            words = [",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)]
        return " ".join(f"{flag} {shlex.quote(word)}" for word in words)


def _literal(text: str) -> object:
    """What Python would read, or else the text itself, as of a placeholder."""
    try:
        return ast.literal_eval(text)
    except (SyntaxError, TypeError, ValueError):
        return text
