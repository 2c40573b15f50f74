"""The native target: one file of packed weights. The network is the engine's own code."""

from itertools import chain
from pathlib import Path

from edward.progress import Progress
from edward_export.spec import BundleSpec
from edward_export.targets import Lowered
from edward_export.targets.native.packing import pack
from edward_export.variant.cut import Variant
from edward_runtime.bundle.manifest import Graph, Graphs, LeastEngine

_ENGINE = LeastEngine("edward", "0.2.0")
_FILE = "model.bin"


def lower(variant: Variant, spec: BundleSpec, folder: Path, progress: Progress) -> Lowered:
    pack(variant).save(folder / _FILE)
    memories = tuple(chain(*variant.cache_ports("cross", "batch", "source")))
    return Lowered(_ENGINE, Graphs(Graph(_FILE, (), (), states=memories), Graph(_FILE, (), ())))
