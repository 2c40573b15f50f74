"""Profiles the PyTorch reference of a bundle, just as `edward_runtime.profile` does the bundle."""

from dataclasses import dataclass

import torch

from edward.inference.reference import Reference
from edward.store.origin import find_origin
from edward_export.bundle.packaging import dials_of
from edward_export.variant.trimming import trimmed_like
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_vocabulary
from edward_runtime.profile import serve
from edward_runtime.search.backend import Decoding, Ids
from edward_runtime.search.search import Search


@dataclass(frozen=True)
class _Renumbered:
    """The reference, with its directions numbered as in the bundle."""

    reference: Reference
    name: str
    in_checkpoint: list[int]

    def encode(self, source_bs: Ids, length_b: Ids, direction: int) -> Decoding:
        return self.reference.encode(source_bs, length_b, self.in_checkpoint[direction])


def load_reference(bundle: Bundle, threads: int) -> Search:
    torch.set_num_threads(threads)
    checkpoint = trimmed_like(find_origin(bundle), load_vocabulary(bundle))
    manifest = bundle.manifest
    dials = dials_of(manifest)
    model = checkpoint.model.at_depth(dials.decoder_layers)
    reference = Reference(model, manifest.variant.width, dials)
    indices = [checkpoint.directions.index(direction) for direction in manifest.directions]
    backend = _Renumbered(reference, reference.name, indices)
    return Search(
        backend, checkpoint.vocabulary.for_directions(indices), manifest.limits.max_length
    )


if __name__ == "__main__":
    serve(load_reference)
