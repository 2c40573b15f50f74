"""One module for each target, with `check` and `load`. Only a bundle's own is imported."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import cast

from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.manifest import Shortlist
from edward_runtime.errors import EdwardError
from edward_runtime.installation import install_command
from edward_runtime.search.backend import Backend, Floats
from edward_runtime.search.shortlist import Lexicon, Shortlisted, parse_lexicons

_TARGETS = ("native", "onnx", "executorch", "coreml", "litert")


def check_engine(bundle: Bundle) -> None:
    """Refuse a bundle whose engine is missing or too old. Only its manifest is consulted."""
    with _module_for(bundle) as module:
        module.check(bundle)


def load_backend(
    bundle: Bundle, threads: int, noise_plne: Floats | None = None, target_pieces: int = 0
) -> Backend:
    """With a roster's noise for each position, the roster's graph runs in place of `step`.

    A shortlist needs `target_pieces` where targets have a vocabulary of their own.
    """
    roster = () if noise_plne is None else (noise_plne,)
    with _module_for(bundle) as module:
        backend = module.load(bundle, threads, *roster)
    if shortlist := bundle.manifest.shortlist:
        return Shortlisted(backend, _lexicons(bundle, shortlist, target_pieces), shortlist.words)
    return cast(Backend, backend)


@contextmanager
def _module_for(bundle: Bundle) -> Iterator[ModuleType]:
    target = bundle.manifest.target
    if target not in _TARGETS:
        raise EdwardError(
            f"{bundle.path} is a bundle for {target!r}, but this release runs "
            f"{', '.join(_TARGETS)}.\nUpgrade EDWARD, or export for one of those."
        )
    try:
        yield import_module(f"{__name__}.{target}")
    except ImportError as error:
        raise EdwardError(
            f"{bundle.path} needs the {target} engine, which is missing or broken ({error}).\n"
            f"Run: {install_command(target)}"
        ) from error


def _lexicons(bundle: Bundle, shortlist: Shortlist, target_pieces: int) -> tuple[Lexicon, ...]:
    content = bundle.file(shortlist.file).read_bytes()
    try:
        lexicons = parse_lexicons(content, len(bundle.manifest.directions), target_pieces)
        if shortlist.words > lexicons[0].columns:
            raise ValueError(f"it has fewer than {shortlist.words} words")
        return lexicons
    except ValueError as error:
        raise bundle.damaged(f"{shortlist.file} cannot be used, since {error}") from error


def runs_natively(target: str) -> bool:
    """Whether the target's own runtime exists here. If not, its speed here says nothing."""
    return target != "coreml" or sys.platform == "darwin"
