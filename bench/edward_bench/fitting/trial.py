"""Building one candidate, through the gate, and measuring it."""

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import Struct

from edward.data.read.corpus import SamplePair
from edward.data.read.layout import Layout
from edward.inference.dials import Dials
from edward.lists import locations
from edward.progress import Progress
from edward.store.checkpoint import Checkpoint
from edward.store.locations import is_starter
from edward_bench.devices import OpenDevice
from edward_bench.devices.results import OnDevice, PhoneProfile
from edward_bench.fitting.budget import Costs
from edward_bench.fitting.recipes import Recipe
from edward_export.pipeline import Exported, Exporter
from edward_export.plan import ExportOptions, plan
from edward_runtime.profile import Job, Latency, Profile

_TIMED_SENTENCES = 100


class Candidate(Struct, frozen=True, kw_only=True):
    """A bundle that was built and measured. Only the chosen one is kept, and has a `path`."""

    name: str
    path: str | None = None
    width: int
    precision: str
    decoder_layers: int | None
    shortlist: int | None
    trimmed: bool
    bytes: int
    chrf: float
    bleu: float
    latency_ms: Latency | None
    peak_rss_bytes: int | None
    """With the latency, None if it failed its gate or its runtime does not exist here."""
    on_device: OnDevice | None
    failures: tuple[str, ...]
    """Why it cannot be trusted: by its gate, or because a phone translates otherwise."""
    passed: bool
    fits: bool
    """Whether it passed, and keeps to the budget."""
    command: str
    """The export that repeats it."""

    @property
    def costs(self) -> Costs:
        p90 = self.latency_ms.p90 if self.latency_ms else None
        return Costs(self.bytes, self.peak_rss_bytes, p90)


@dataclass(frozen=True)
class Trials:
    """What all candidates have in common."""

    options: ExportOptions
    """With the corpora to trim by, and the place of the bundle that is chosen."""
    whole: Exporter
    trimmed: Exporter | None
    pairs: Sequence[SamplePair]
    budget: Costs
    machine: OpenDevice | None
    threads: int

    def build(self, recipe: Recipe, folder: Path, progress: Progress) -> Exported:
        exporter = self.trimmed if recipe.trimmed and self.trimmed else self.whole
        [spec] = plan(
            exporter.source, replace(self._options(recipe), out=folder), progress
        ).values()
        return exporter.build(spec, folder, progress)

    def measure(self, recipe: Recipe, exported: Exported, progress: Progress) -> Candidate:
        verdict = exported.validation
        assert verdict
        profiles = list(self._profiles(exported.path, progress)) if exported.path else []
        slowest = max((p.latency_ms for p in profiles), key=lambda ms: ms.p90, default=None)
        runs = [profile.on_device for profile in profiles if isinstance(profile, PhoneProfile)]
        worst = max(runs, key=lambda run: (not run.agreement.passed, run.throttled), default=None)
        failures = verdict.failures
        if worst and not worst.agreement.passed:
            failures += ("the phone's translations differ from the host's",)
        memory = max((profile.peak_rss_bytes for profile in profiles), default=None)
        costs = Costs(exported.bytes, memory, slowest.p90 if slowest else None)
        return Candidate(
            name=str(recipe),
            **vars(recipe),
            bytes=exported.bytes,
            chrf=verdict.chrf,
            bleu=verdict.bleu,
            latency_ms=slowest,
            peak_rss_bytes=memory,
            on_device=worst,
            failures=failures,
            passed=not failures,
            fits=not failures and costs.strain(self.budget) <= 1,
            command=_command(self.whole.source, self._options(recipe)),
        )

    def _profiles(self, bundle: Path, progress: Progress) -> Iterator[Profile]:
        if self.machine is None:
            return
        for direction in dict.fromkeys(pair.direction for pair in self.pairs):
            progress.status(f"timing {direction}")
            own = [pair.source for pair in self.pairs if pair.direction == direction]
            spread = own[:: math.ceil(len(own) / _TIMED_SENTENCES)]
            yield self.machine.profile(Job(str(bundle), spread, direction, self.threads, 1))

    def _options(self, recipe: Recipe) -> ExportOptions:
        return replace(
            self.options,
            widths=[recipe.width],
            precisions=[recipe.precision],
            shortlist=recipe.shortlist,
            dials=Dials(decoder_layers=recipe.decoder_layers),
            trim_vocabulary=self.options.trim_vocabulary if recipe.trimmed else None,
        )


def _command(source: Checkpoint, options: ExportOptions) -> str:
    layout = options.layout or Layout()
    flags = [
        ("width", options.widths[0]),
        ("target", options.targets[0]),
        ("precision", options.precisions[0]),
        ("direction", ",".join(options.directions)),
        ("decoder-layers", options.dials.decoder_layers),
        ("shortlist", options.shortlist),
        *(("trim-vocabulary", place) for place in locations(options.trim_vocabulary)),
        *(("validate-on", place) for place in locations(options.validate_on)),
        ("min-chrf", options.gate.min_chrf),
        ("columns", ",".join(layout.columns)),
        ("separator", "tab" if layout.separator == "\t" else layout.separator),
        ("quotes", layout.quotes),
        ("encoding", layout.encoding),
        ("out", options.out),
    ]
    words = ["edward", "export", _argument(source)]
    for flag, text in ((flag, str(value)) for flag, value in flags if value not in (None, "")):
        words += [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
    return shlex.join(words)


def _argument(source: Checkpoint) -> str:
    """As a command line must spell it: a folder may be called starter, or begin with a dash."""
    if is_starter(source.path):
        return "starter"
    path = str(source.path)
    return f"./{path}" if path == "starter" or path.startswith("-") else path
