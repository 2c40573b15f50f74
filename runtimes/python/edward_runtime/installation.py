"""Telling the user how to install what is missing."""

import shlex
import sys
from collections.abc import Iterable
from importlib.util import find_spec

from edward_runtime.errors import EdwardError


def pip_command(requirement: str) -> str:
    return shlex.join([sys.executable, "-m", "pip", "install", requirement])


def install_command(extra: str) -> str:
    """For the distribution that is installed, which pip then finds without asking an index."""
    distribution = "edward-nmt" if find_spec("edward_export") else "edward-runtime"
    return pip_command(f"{distribution}[{extra}]")


def require_extra(extra: str, modules: Iterable[str], purpose: str) -> None:
    if missing := [module for module in modules if find_spec(module) is None]:
        raise EdwardError(
            f"{purpose} needs {missing[0]}, which is not installed.\nRun: {install_command(extra)}"
        )
