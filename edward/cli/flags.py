"""Below the command line, a message names Python's keywords, in backticks. Here they become flags.

`overwrite` is --overwrite, `widths=[64, 128]` is --width 64,128, `validate=False` is --no-validate,
and `train(resume=True, out='x')` is the whole command. Whatever else is in backticks stays.
"""

import ast
import re
import shlex
from collections.abc import Mapping
from typing import Any


class FlagNames:
    def __init__(self, commands: Mapping[str, Any]) -> None:
        self._commands = commands
        self._flags = {
            keyword: flag
            for command in commands.values()
            for param in command.params
            if (flag := param.opts[0]).startswith("--")
            for keyword in (param.name, flag[2:].replace("-", "_"))
        }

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
        if name not in self._commands or not isinstance(call, ast.Call):
            return None
        words = [shlex.quote(str(_literal(ast.unparse(word)))) for word in call.args]
        flags = [self._flag(k.arg or "", _literal(ast.unparse(k.value))) for k in call.keywords]
        return " ".join(["edward", name, *words, *filter(None, flags)])

    def _flag(self, keyword: str, value: object) -> str | None:
        flag = self._flags.get(f"no_{keyword}" if value is False else keyword)
        if flag is None or isinstance(value, bool):
            return flag
        if isinstance(value, dict):
            words = [
                f"{k}={str(v).lower() if isinstance(v, bool) else v}" for k, v in value.items()
            ]
        else:
            words = [",".join(map(str, value)) if isinstance(value, list | tuple) else str(value)]
        return " ".join(f"{flag} {shlex.quote(word)}" for word in words)


def _literal(text: str) -> object:
    """What Python would read, or else the text itself, as of a placeholder."""
    try:
        return ast.literal_eval(text)
    except (SyntaxError, TypeError, ValueError):
        return text
