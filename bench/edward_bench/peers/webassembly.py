"""Our npm package and Firefox's engine, @browsermt/bergamot-translator, as contestants in Node."""

from pathlib import Path
from typing import Literal

import msgspec

from edward_bench.devices.host import Worker


class _Config(msgspec.Struct, frozen=True):
    engine: str
    package: str
    files: list[str]
    direction: str
    length_factor: float


def worker(
    engine: Literal["edward", "bergamot"],
    package: Path,
    files: list[str],
    direction: str,
    length_factor: float = 0,
) -> Worker:
    """`files` are our bundle, or Marian's model, vocabulary and shortlist.

    `length_factor` is for random weights, which write until a limit: Marian's is so many times
    the source's length.
    """
    config = _Config(engine, str(package), files, direction, length_factor)
    return Worker(engine, [str(Path(__file__).with_suffix(".mjs"))], config, program=["node"])
