"""`edward bench`, as a function."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from msgspec import structs

from edward.progress import SILENT, Progress
from edward.store.locations import BUNDLES, is_bundle
from edward_bench.devices import Browser, Host, OpenDevice, host, open_device
from edward_bench.devices.host_runner import PYTHON
from edward_bench.devices.runner import RUNNER_TARGETS, lines_of
from edward_bench.measure.model_cache import ModelCache, open_cache
from edward_bench.measure.preset import Preset
from edward_bench.measure.race import Race, Subject, chrf_of, row_of, warn_if_busy
from edward_bench.measure.results import (
    Benchmark,
    Measurement,
    Unfinished,
    check_saveable,
    save_document,
)
from edward_bench.measure.sentences import Text, default_text, read_text
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.directions import find_direction
from edward_runtime.engines import runs_natively
from edward_runtime.errors import EdwardError, did_you_mean
from edward_runtime.installation import require_extra
from edward_runtime.pack import MAX_BEAM
from edward_runtime.profile import Job

_PEERS = ("ctranslate2", "pytorch")

_Stage = tuple[Sequence[Measurement], Sequence[str]]
"""Some results, and their notes."""


def bench(
    *bundles: str | Path,
    preset: str | Preset | None = None,
    device: str = "host",
    runner: str | Path | None = None,
    direction: str | None = None,
    threads: int = 1,
    batch_size: int = 1,
    beam: int = 1,
    input: str | Path | None = None,
    references: str | Path | None = None,
    encoding: str | None = None,
    against: str | None = None,
    seconds: float = 1.0,
    work: str | Path | None = None,
    save: str | Path | None = None,
    progress: Progress = SILENT,
) -> Benchmark:
    """Measure each bundle, by default those under ./bundles, or a preset with random weights."""
    if preset and (bundles or direction or input or references):
        raise EdwardError(
            "a preset has its own models and sentences.\n"
            "Leave out either `preset`, or the bundles, `direction`, `input` and `references`."
        )
    if references and not input:
        raise EdwardError("`references` has nothing to go with.\nGive the sources with `input`.")
    if min(threads, batch_size, beam) < 1 or not 0 <= seconds < math.inf:
        raise EdwardError("a count or a time is out of range.\nGive numbers above zero.")
    if beam > MAX_BEAM:
        raise EdwardError(f"a beam of {beam} is out of range.\nChoose 1 to {MAX_BEAM}.")
    if device != "host" and (references or seconds != 1):
        raise EdwardError(
            f"`references` and `seconds` work only on this machine itself, and not on {device}.\n"
            "Leave them out: any other device is timed for at least 1 s, and is not scored."
        )
    _check_peer(against, bool(preset), device)
    if (against or preset) and runner not in (None, PYTHON):
        raise EdwardError(
            "peers and presets take turns with Python's runtime.\nLeave out `runner`."
        )
    translations = Path(references) if references else None
    text = read_text(Path(input), translations, progress, encoding) if input else None
    opened = [] if preset else [Bundle.open(path) for path in bundles or _default_bundles()]
    check_saveable(save, [bundle.path for bundle in opened])
    # CTranslate2 has no text handling, and random words need none.
    raw = bool(preset) or against == "ctranslate2"
    job = Job("", [], "", threads, batch_size, beam, raw, seconds)
    opening = open_device(device, runner, progress, [each.manifest.target for each in opened])

    with opening as machine, open_cache(work, progress) as cache:
        if preset:
            chosen = Preset(name=preset) if isinstance(preset, str) else preset
            stages = _preset_stages(chosen, job, bool(against), cache)
        else:
            stages = _Bench(machine, job, direction, text, against, cache).stages(opened)
        empty = Benchmark(machine.describe(), threads, batch_size, [], beam, raw)
        return _collect(stages, empty, save)


def _collect(stages: Iterator[_Stage], so_far: Benchmark, save: str | Path | None) -> Benchmark:
    try:
        for rows, notes in stages:
            told = list(dict.fromkeys([*so_far.notes, *notes, *warn_if_busy(rows)]))
            so_far = replace(so_far, results=[*so_far.results, *rows], notes=told)
            save_document(so_far, save)
    except EdwardError as error:
        if not so_far.results:
            raise
        raise Unfinished(str(error), replace(so_far, error=str(error))) from error
    return so_far


def _preset_stages(preset: Preset, job: Job, raced: bool, cache: ModelCache) -> Iterator[_Stage]:
    from edward_bench.measure.paper import races  # Brings in torch.

    for race in races(preset, job, raced, cache):
        cache.progress.status(f"Measuring {', '.join(subject.label for subject in race.ours)}")
        yield race.run(), race.notes


@dataclass(frozen=True)
class _Bench:
    machine: OpenDevice
    job: Job
    direction: str | None
    text: Text | None
    against: str | None
    cache: ModelCache

    def stages(self, bundles: Sequence[Bundle]) -> Iterator[_Stage]:
        for number, bundle in enumerate(bundles):
            self.cache.progress.status(f"Measuring {bundle.path}", number / len(bundles))
            yield self._measure(bundle)

    def _measure(self, bundle: Bundle) -> _Stage:
        directions, progress = bundle.manifest.directions, self.cache.progress
        direction = directions[find_direction(self.direction, directions) if self.direction else 0]
        label = str(bundle.path)
        if obstacle := why_untimed(bundle.manifest.target, self.machine):
            progress.note(f"{label} is not timed: {obstacle}.")
            untimed = Measurement(
                bundle=label, bytes=bundle.bytes, direction=direction, sentences=0, engine="none"
            )
            if self.against != "pytorch":
                return [untimed], []
        text = self.text or default_text(bundle, direction)
        text = text.within_limit(bundle, progress) if self.job.raw else text
        job = structs.replace(self.job, bundle=label, sentences=text.sentences, direction=direction)
        if not isinstance(self.machine, Host):
            return [row_of(self.machine.profile(job), job, label, bundle.bytes)], []
        if not self.against and (run := self.machine.run_of(job)):
            row = row_of(run.profile(), job, label, bundle.bytes)
            is_scored = text.references and len(lines_of(job)) == len(job.sentences)
            score = chrf_of(run.translate(), text.references) if is_scored else None
            return [structs.replace(row, chrf=score)], []

        target, runner = bundle.manifest.target, self.machine.runner
        if not (self.against or runner) and target in RUNNER_TARGETS:
            make = "make native-alone" if target == "native" else "make native"
            progress.note(f"No C++ runner is built for {label}; in a checkout, run `{make}`.")
        ours = [] if obstacle else [Subject(label, bundle.bytes, host.worker(job))]
        race = Race(job, ours, references=text.references)
        if self.against:
            from edward_bench.peers.races import against  # Brings in torch.

            race = against(self.against, race, bundle, self.cache)
            progress.status(f"Measuring {label} against {self.against}")
        return [untimed, *race.run()] if obstacle else race.run(), race.notes


def why_untimed(target: str, machine: OpenDevice) -> str | None:
    if isinstance(machine, Browser):
        return None if target == "native" else "a browser runs only `targets=['native']`"
    if isinstance(machine, Host):
        return None if runs_natively(target) else "Core ML runs only on Apple's systems"
    return None if target in RUNNER_TARGETS else f"a phone runs only {', '.join(RUNNER_TARGETS)}"


def _check_peer(against: str | None, with_preset: bool, device: str) -> None:
    if against is not None and against not in _PEERS:
        raise EdwardError(f"there is no peer {against!r}.\n{did_you_mean(against, _PEERS)}")
    if device != "host" and (against or with_preset):
        raise EdwardError(
            f"peers and presets run only on this machine itself, and not on {device}.\n"
            "Leave out either `device`, or `against` and `preset`."
        )
    if with_preset and against == "pytorch":
        raise EdwardError("a preset has no weights for PyTorch.\nUse `against='ctranslate2'`.")
    if against == "ctranslate2":
        require_extra("ctranslate2", ["ctranslate2"], "`against='ctranslate2'`")


def _default_bundles() -> list[Path]:
    found = sorted(path for path in BUNDLES.glob("[!.]*") if is_bundle(path))
    if not found:
        raise EdwardError(f"there is no bundle under ./{BUNDLES}.\nName one, or run edward export.")
    return found
