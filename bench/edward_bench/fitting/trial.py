"""Building one candidate, through the gate, and measuring it."""

import math
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from msgspec import Struct

from edward.data.read.corpus import SamplePair
from edward.data.read.layout import Layout
from edward.inference.dials import Dials
from edward.progress import Progress
from edward_bench.devices import OpenDevice
from edward_bench.devices.results import OnDevice, PhoneProfile
from edward_bench.fitting.budget import Costs
from edward_bench.fitting.recipes import Recipe
from edward_export import export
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


@dataclass(frozen=True, kw_only=True)
class Trials:
    """What all candidates have in common."""

    checkpoint: str
    target: str
    directions: Sequence[str]
    """Those that were asked for; none for all."""
    validate_on: str | Path | None
    trim_by: str | Path | None
    layout: Layout | None
    pairs: Sequence[SamplePair]
    budget: Costs
    machine: OpenDevice | None
    threads: int
    out: Path

    def run(self, recipe: Recipe, folder: Path, progress: Progress) -> Candidate:
        [exported] = export(
            self.checkpoint,
            widths=[recipe.width],
            targets=[self.target],
            precisions=[recipe.precision],
            directions=self.directions,
            shortlist=recipe.shortlist,
            dials=Dials(decoder_layers=recipe.decoder_layers),
            trim_vocabulary=self.trim_by if recipe.trimmed else None,
            validate_on=self.validate_on,
            layout=self.layout,
            out=folder,
            progress=progress,
        )
        verdict = exported.validation
        assert verdict
        profiles = list(self._profiles(folder, progress)) if verdict.passed else []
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
            command=self._command(recipe, exported.routing),
        )

    def _profiles(self, bundle: Path, progress: Progress) -> Iterator[Profile]:
        if self.machine is None:
            return
        for direction in dict.fromkeys(pair.direction for pair in self.pairs):
            progress.status(f"timing {direction}")
            own = [pair.source for pair in self.pairs if pair.direction == direction]
            spread = own[:: math.ceil(len(own) / _TIMED_SENTENCES)]
            yield self.machine.profile(Job(str(bundle), spread, direction, self.threads, 1))

    def _command(self, recipe: Recipe, routing: str) -> str:
        layout = self.layout or Layout()
        options = {
            "width": recipe.width,
            "target": self.target,
            "precision": recipe.precision,
            "routing": routing,
            "direction": ",".join(self.directions),
            "decoder-layers": recipe.decoder_layers,
            "shortlist": recipe.shortlist,
            "trim-vocabulary": recipe.trimmed and self.trim_by,
            "validate-on": self.validate_on,
            "columns": ",".join(layout.columns),
            "separator": "tab" if layout.separator == "\t" else layout.separator,
            "quotes": layout.quotes,
            "out": self.out,
        }
        words = ["edward", "export", self.checkpoint]
        for flag, text in ((flag, str(value)) for flag, value in options.items() if value):
            words += [f"--{flag}={text}"] if text.startswith("-") else [f"--{flag}", text]
        return shlex.join(words)
