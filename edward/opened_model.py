"""One way to use a checkpoint or a bundle. Only a checkpoint brings in torch."""

import hashlib
from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from edward.locations import find_model, is_bundle
from edward.memory import explain_out_of_memory
from edward.progress import Progress
from edward_runtime.backends import runs_natively
from edward_runtime.bundle import Bundle
from edward_runtime.errors import EdwardError
from edward_runtime.translator import Translator, load_rules, load_search

if TYPE_CHECKING:
    from edward.checkpoint import Checkpoint


@dataclass(frozen=True)
class Provenance:
    name: str
    sha256: str
    """Of all that decides its translations."""
    licence: str
    credits: tuple[str, ...]


class OpenedModel(Protocol):
    @property
    def directions(self) -> Sequence[str]: ...

    @property
    def widths(self) -> Sequence[int]:
        """The trained ones, rising."""

    @property
    def checkpoint(self) -> "Checkpoint | None": ...

    @property
    def provenance(self) -> Provenance: ...

    def translator(self, width: int) -> Translator: ...


def open_model(
    model: str | Path | None, threads: int | None, device: str, progress: Progress
) -> OpenedModel:
    path = find_model(model, progress)
    if is_bundle(path):
        return _OpenedBundle(path, threads or 1, progress)
    return _OpenedCheckpoint(path, threads, device)


def while_translating() -> AbstractContextManager[None]:
    return explain_out_of_memory("Lower --beam or --width, or run with --device cpu.")


class _OpenedBundle:
    checkpoint = None

    def __init__(self, path: Path, threads: int, progress: Progress) -> None:
        self._bundle, self._threads = Bundle.open(path), threads
        if not runs_natively(self._bundle.manifest.target):
            progress.note(f"There is no Core ML here, so {path} is evaluated with NumPy.")
        self.directions = self._bundle.manifest.directions
        self.widths = (self._bundle.manifest.variant.width,)
        manifest = self._bundle.manifest
        sha256 = hashlib.sha256(repr(manifest).encode()).hexdigest()  # It has every file's hash.
        self.provenance = Provenance(
            manifest.checkpoint.name, sha256, manifest.licence, manifest.credits
        )

    def translator(self, width: int) -> Translator:
        if width not in self.widths:
            raise EdwardError(
                f"{self._bundle.path} was cut to width {self.widths[0]}, not {width}.\n"
                "Leave out --width, or give the checkpoint."
            )
        search = load_search(self._bundle, self._threads)
        return Translator(search, self.directions, load_rules(self._bundle))


class _OpenedCheckpoint:
    def __init__(self, path: Path, threads: int | None, device: str) -> None:
        import torch

        from edward.accelerators import choose_device
        from edward.checkpoint import load_checkpoint

        if threads:
            torch.set_num_threads(threads)
        self.checkpoint = load_checkpoint(path)
        self.checkpoint.model.to(choose_device(device))
        self.directions = self.checkpoint.directions
        self.widths = self.checkpoint.model.config.widths
        name, described = self.checkpoint.name, self.checkpoint.description
        self.provenance = Provenance(
            name, self.checkpoint.sha256, described.licence, described.credits
        )

    def translator(self, width: int) -> Translator:
        from edward.reference import reference_search
        from edward.text_rules import text_rules

        search = reference_search(self.checkpoint.model, self.checkpoint.vocabulary, width)
        return Translator(search, self.directions, text_rules(search.vocabulary, self.directions))
