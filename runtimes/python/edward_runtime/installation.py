"""Telling the user how to install what is missing."""

import shlex
import sys
from collections.abc import Iterable
from importlib.util import find_spec

from edward_runtime.errors import EdwardError


def require_modules(modules: Iterable[str], purpose: str, requirement: str) -> None:
    """Refuse, with the command that installs `requirement`, unless all `modules` are there."""
    for module in modules:
        if find_spec(module) is None:
            command = shlex.join([sys.executable, "-m", "pip", "install", requirement])
            raise EdwardError(f"{purpose} needs {module}, which is not installed.\nRun: {command}")
