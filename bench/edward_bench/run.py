"""`edward bench`, as a function."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from msgspec import Struct
from msgspec.structs import asdict

from edward.locations import BUNDLES, is_bundle
from edward.progress import SILENT, Progress
from edward.starter import sample_sentences
from edward_bench.devices import host
from edward_runtime.backends import runs_natively
from edward_runtime.bundle import Bundle
from edward_runtime.directions import find_direction
from edward_runtime.errors import EdwardError
from edward_runtime.lines import read_lines
from edward_runtime.profile import Job, Latency, Profile

_MOST_SENTENCES = 1000


class Measurement(Struct, frozen=True, kw_only=True):
    """A bundle with its `Profile`, whose figures are None if its runtime does not exist here."""

    bundle: str
    bytes: int
    direction: str
    sentences: int
    engine: str
    load_ms: float | None = None
    first_token_ms: float | None = None
    latency_ms: Latency | None = None
    tokens_per_second: float | None = None
    peak_rss_bytes: int | None = None


@dataclass(frozen=True)
class Benchmark:
    device: host.Device
    threads: int
    batch_size: int
    results: Sequence[Measurement]


def bench(
    *bundles: str | Path,
    device: str = "host",
    direction: str | None = None,
    threads: int = 1,
    batch_size: int = 1,
    input: str | Path | None = None,
    against: str | None = None,
    progress: Progress = SILENT,
) -> Benchmark:
    """Measure each bundle, by default those under ./bundles, with greedy search."""
    if device != "host":
        raise EdwardError(
            f"this release cannot measure on the device {device!r}.\n"
            "Use --device host for this machine's figures, which are not a phone's."
        )
    if against not in (None, "pytorch"):
        raise EdwardError(f"this release has no peer {against!r}.\nUse --against pytorch.")
    given = _read_sentences(Path(input), progress) if input else None
    results: list[Measurement] = []
    opened = [Bundle.open(path) for path in bundles or _default_bundles()]
    for number, bundle in enumerate(opened):
        directions = bundle.manifest.directions
        chosen = directions[find_direction(direction, directions) if direction else 0]
        sentences = given or sample_sentences(chosen) or _origin_sentences(bundle, chosen)
        job = Job(str(bundle.path), sentences, chosen, threads, batch_size)
        progress.status(f"Measuring {bundle.path}", number / len(opened))
        if runs_natively(bundle.manifest.target):
            results.append(_row(host.profile(job), job, str(bundle.path), bundle.bytes))
        else:
            progress.note(f"{bundle.path} is not timed: Core ML runs only on Apple's systems.")
            results.append(_untimed(bundle, chosen))
        if against:
            variant, name = bundle.manifest.variant, bundle.manifest.checkpoint.name
            profile = host.profile(job, "edward_bench.peers.pytorch")
            label = f"{name}-{variant.width}-pytorch-fp32"
            results.append(_row(profile, job, label, 4 * variant.total_parameters))
    return Benchmark(host.describe(), threads, batch_size, results)


def _row(profile: Profile, job: Job, label: str, size: int) -> Measurement:
    return Measurement(
        bundle=label,
        bytes=size,
        direction=job.direction,
        sentences=len(job.sentences),
        **asdict(profile),
    )


def _untimed(bundle: Bundle, direction: str) -> Measurement:
    return Measurement(
        bundle=str(bundle.path), bytes=bundle.bytes, direction=direction, sentences=0, engine="none"
    )


def _default_bundles() -> list[Path]:
    found = sorted(path for path in BUNDLES.glob("[!.]*") if is_bundle(path))
    if not found:
        raise EdwardError(f"there is no bundle under ./{BUNDLES}.\nName one, or run edward export.")
    return found


def _read_sentences(path: Path, progress: Progress) -> list[str]:
    with path.open("rb") as file:
        lines = (line for line in read_lines(file, str(path)) if line.strip())
        sentences = list(islice(lines, _MOST_SENTENCES))
        if next(lines, None):
            progress.note(f"Using the first {_MOST_SENTENCES:,} sentences of {path}.")
    if not sentences:
        raise EdwardError(f"{path} has no sentences.\nGive a file with one sentence a line.")
    return sentences


def _origin_sentences(bundle: Bundle, direction: str) -> list[str]:
    from edward_export.validation import find_origin  # Brings in torch, which is rarely needed.

    try:
        sample = find_origin(bundle).sample
    except EdwardError:
        sample = ()
    if sentences := [pair.source for pair in sample if pair.direction == direction]:
        return sentences
    raise EdwardError(
        f"there are no {direction} sentences at hand to measure {bundle.path} with.\n"
        "Give some with --input FILE."
    )
