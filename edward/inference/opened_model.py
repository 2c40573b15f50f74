"""One way to use a checkpoint or a bundle. Only a checkpoint brings in torch."""

import hashlib
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from edward.inference.dials import AS_TRAINED, Dials
from edward.inference.memory import explain_out_of_memory
from edward.progress import Progress
from edward.store.locations import find_model, is_bundle
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_search, stored_roster
from edward_runtime.engines import runs_natively
from edward_runtime.errors import EdwardError
from edward_runtime.search.search import Search
from edward_runtime.translator import Translator

if TYPE_CHECKING:
    from edward.store.checkpoint import Checkpoint


@dataclass(frozen=True)
class Provenance:
    name: str
    sha256: str
    """Of all that decides its translations."""
    parameters: int
    licence: str
    credits: tuple[str, ...]


class OpenedModel(ABC):
    directions: Sequence[str]
    widths: Sequence[int]
    """The trained ones, rising."""
    decoder_layers: int
    training_pairs: Mapping[str, int]
    """By direction, where that is known."""
    checkpoint: "Checkpoint | None"
    provenance: Provenance

    @abstractmethod
    def in_effect(self, width: int, dials: Dials) -> Dials:
        """`dials`, with what a bundle has built in. Refuses what this model cannot do."""

    @abstractmethod
    def search(self, width: int, dials: Dials = AS_TRAINED) -> Search: ...

    @abstractmethod
    def translator(self, width: int, dials: Dials = AS_TRAINED) -> Translator: ...

    def origin(self) -> "Checkpoint | None":
        """Itself, or the checkpoint that a bundle was cut from, if that can be found."""
        return self.checkpoint


def open_model(
    model: str | Path | None, threads: int | None, device: str, progress: Progress
) -> OpenedModel:
    path = find_model(model, progress)
    if is_bundle(path):
        return _OpenedBundle(path, threads or 1, progress)

    import torch

    from edward.inference.accelerators import choose_device
    from edward.store.checkpoint import load_checkpoint

    if threads:
        torch.set_num_threads(threads)
    checkpoint = load_checkpoint(path)
    checkpoint.model.to(choose_device(device))
    return OpenedCheckpoint(checkpoint)


def while_translating() -> AbstractContextManager[None]:
    return explain_out_of_memory("Lower `beam` or `width`, or run with `device='cpu'`.")


class _OpenedBundle(OpenedModel):
    def __init__(self, path: Path, threads: int, progress: Progress) -> None:
        self._bundle, self._threads = Bundle.open(path), threads
        manifest = self._bundle.manifest
        if not runs_natively(manifest.target):
            progress.note(f"There is no Core ML here, so {path} is evaluated with NumPy.")
        self.directions, self.widths = manifest.directions, (manifest.variant.width,)
        encode = manifest.graphs.encode
        self.decoder_layers = len(encode.outputs or encode.states) // 2  # A key and a value each.
        self.training_pairs, self.checkpoint = manifest.training_pairs, None
        sha256 = hashlib.sha256(repr(manifest).encode()).hexdigest()  # It has every file's hash.
        self.provenance = Provenance(
            manifest.checkpoint.name,
            sha256,
            manifest.variant.total_parameters,
            manifest.licence,
            manifest.credits,
        )

    def in_effect(self, width: int, dials: Dials) -> Dials:
        cut = self._bundle.manifest.variant
        if width != cut.width:
            raise self._folded("width", f"was cut to width {cut.width}, not {width}")
        for dial, own, asked in (
            ("decoder_layers", self.decoder_layers, dials.decoder_layers),
            ("max_experts", cut.max_experts, dials.max_experts),
            ("alpha", cut.alpha, dials.alpha),
        ):
            if asked not in (None, own or "none"):
                fact = f"with `{dial}={own!r}`, not {asked}" if own else f"without `{dial}`"
                raise self._folded(dial, f"was exported {fact}, and its graphs are fixed")
        if stored := stored_roster(self._bundle):
            dials = dials.over(stored)
        dials.check_roster(self.decoder_layers)
        return replace(
            dials, decoder_layers=cut.decoder_layers, max_experts=cut.max_experts, alpha=cut.alpha
        )

    def search(self, width: int, dials: Dials = AS_TRAINED) -> Search:
        return load_search(self._bundle, self._threads, self.in_effect(width, dials).roster())

    def translator(self, width: int, dials: Dials = AS_TRAINED) -> Translator:
        return Translator.of(self._bundle, self.search(width, dials))

    def origin(self) -> "Checkpoint | None":
        from edward.store.origin import find_origin

        with suppress(EdwardError):
            return find_origin(self._bundle)
        return None

    def _folded(self, dial: str, fact: str) -> EdwardError:
        return EdwardError(
            f"{self._bundle.path} {fact}.\nLeave out `{dial}`, or give the checkpoint."
        )


class OpenedCheckpoint(OpenedModel):
    checkpoint: "Checkpoint"

    def __init__(self, checkpoint: "Checkpoint") -> None:
        self.checkpoint, self.directions = checkpoint, checkpoint.directions
        config, described = checkpoint.model.config, checkpoint.description
        self.widths, self.decoder_layers = config.widths, config.decoder_layers
        self.training_pairs = described.training_pairs
        self.provenance = Provenance(
            checkpoint.name,
            checkpoint.sha256,
            checkpoint.parameters,
            described.licence,
            described.credits_and_lineage,
        )

    def in_effect(self, width: int, dials: Dials) -> Dials:
        self.checkpoint.model.config.check_width(width, dials.untrained_width)
        dials.check(self.checkpoint.model.config)
        return dials

    def search(self, width: int, dials: Dials = AS_TRAINED) -> Search:
        from edward.inference.reference import reference_search

        return reference_search(self.checkpoint.model, self.checkpoint.vocabulary, width, dials)

    def translator(self, width: int, dials: Dials = AS_TRAINED) -> Translator:
        from edward.inference.reference import reference_translator

        model, vocabulary = self.checkpoint.model, self.checkpoint.vocabulary
        return reference_translator(model, vocabulary, self.directions, width, dials)
