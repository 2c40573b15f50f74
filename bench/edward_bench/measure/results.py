"""What a benchmark gives."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from edward.store.atomic import locked, open_output
from edward_bench.devices.host import Device
from edward_bench.devices.results import OnDevice
from edward_runtime.bundle.documents import format_document
from edward_runtime.errors import EdwardError
from edward_runtime.profile import Latency


class Measurement(Struct, frozen=True, kw_only=True):
    """A bundle with its `Profile`, whose figures are None if its runtime does not exist here."""

    bundle: str
    bytes: int
    direction: str
    sentences: int
    engine: str
    runtime: str | None = None
    """Which of ours ran the engine: `c++`, which apps ship, `webassembly` or `python`."""
    load_ms: float | None = None
    first_token_ms: float | None = None
    latency_ms: Latency | None = None
    tokens_per_second: float | None = None
    peak_rss_bytes: int | None = None
    tokens_per_cpu_second: float | None = None
    """By the time that its threads ran, which a busy machine changes far less than the clock's."""
    chrf: float | None = None
    bandwidth_share: float | None = None
    """The share of the speed at which this machine could just read the weights."""
    against: str | None = None
    """The `bundle` of the peer's row."""
    speedup: float | None = None
    """Tokens a second, as a multiple of the peer's."""
    peer: bool = False
    random_weights: bool = False
    settings: str | None = None
    """Of those that were tried, the ones with which a peer was fastest."""
    on_device: OnDevice | None = None


@dataclass(frozen=True)
class Benchmark:
    device: Device
    threads: int
    batch_size: int
    results: Sequence[Measurement]
    beam: int = 1
    raw: bool = False
    """Whether text handling was left out."""
    notes: Sequence[str] = ()
    """What a reader must know about how it was measured."""
    error: str | None = None
    """Why it stopped before its last result."""


class Unfinished(EdwardError):
    """A run failed part of the way through. `so_far` is its result up to there."""

    def __init__(self, message: str, so_far: object) -> None:
        super().__init__(message)
        self.so_far = so_far


def check_saveable(path: str | Path | None, bundles: Sequence[Path]) -> None:
    """Before minutes of measuring, and not after."""
    if path is None:
        return
    if not str(path) or Path(path).is_dir():
        raise EdwardError(f"`save` needs a file's name, not {str(path)!r}.\nTry results.json.")
    if any(Path(path).resolve().is_relative_to(bundle.resolve()) for bundle in bundles):
        raise EdwardError(f"{path} would be inside a bundle.\nSave it beside the bundle.")
    if not Path(path).exists():
        with locked(Path(path)):  # Refuses a place that cannot be written.
            pass


def save_document(document: object, path: str | Path | None) -> None:
    if path is not None:
        with open_output(Path(path)) as file:
            file.write(format_document(document))
