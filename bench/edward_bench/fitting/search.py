"""`edward fit`, as a function."""

import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic

from msgspec import structs

from edward.data.read.layout import Layout
from edward.lists import Locations, locations, refuse_empty_names
from edward.progress import SILENT, Progress
from edward.store.atomic import check_replaceable, locked, staged
from edward.store.checkpoint import Checkpoint, load_checkpoint
from edward.store.locations import BUNDLES
from edward_bench.devices import Host, OpenDevice, host, open_device
from edward_bench.fitting.budget import Amount, Costs, read_budget
from edward_bench.fitting.corpora import assign_corpora
from edward_bench.fitting.planner import Planner
from edward_bench.fitting.recipes import Prospect, survey
from edward_bench.fitting.trial import Candidate, Trials
from edward_bench.measure.benchmark import why_untimed
from edward_bench.measure.results import Unfinished, check_saveable, save_document
from edward_export.bundle.archive import has_archive, write_archive
from edward_export.bundle.packaging import own_files
from edward_export.gate.limits import Gate
from edward_export.pipeline import Exporter, describe_error
from edward_export.plan import ExportOptions, kept_directions
from edward_export.targets import find_target
from edward_runtime.errors import EdwardError

_WORTH_TRIMMING = 0.95


@dataclass(frozen=True)
class Fit:
    checkpoint: str
    target: str
    directions: Sequence[str]
    budget: Costs
    device: host.Device
    threads: int
    corpus: str
    sentences: int
    """What the candidates were scored on."""
    chosen: Candidate | None = None
    nearest: Candidate | None = None
    """If none fits."""
    candidates: Sequence[Candidate] = ()
    errors: Mapping[str, str] = field(default_factory=dict)
    """By name, why a candidate could not be built."""
    error: str | None = None
    """Why it stopped early."""
    out_of_time: bool = False
    """Whether promising candidates were left untried."""

    @property
    def best(self) -> Candidate | None:
        """Of those that fit, also if it was not written."""
        fitting = (candidate for candidate in self.candidates if candidate.fits)
        return max(fitting, key=lambda candidate: (candidate.chrf, -candidate.bytes), default=None)


def fit(
    checkpoint: str | Path | None = None,
    *,
    max_size: Amount = None,
    max_memory: Amount = None,
    max_latency: Amount = None,
    target: str = "onnx",
    directions: Sequence[str] = (),
    corpus: Locations = None,
    min_chrf: float | None = None,
    layout: Layout | None = None,
    device: str = "host",
    runner: str | Path | None = None,
    threads: int = 1,
    minutes: float = 8,
    out: str | Path | None = None,
    save: str | Path | None = None,
    progress: Progress = SILENT,
) -> Fit:
    """Write the bundle with the best chrF on validation data that keeps to the budget."""
    began, budget = monotonic(), read_budget(max_size, max_memory, max_latency)
    refuse_empty_names(*locations(corpus), out)
    if not minutes > 0:
        raise EdwardError(f"`minutes` cannot be {minutes}.\nGive a number above zero.")
    kind, gate = find_target(target), Gate(min_chrf=min_chrf)
    kind.require()
    source = load_checkpoint(checkpoint, progress)
    kept = list(kept_directions(source, directions))
    named = kept if directions else []
    place = Path(out or BUNDLES / _name(source, kind.name, named, budget))
    check_replaceable(place, "bundle", own_files)
    check_saveable(save, [place])

    with open_device(device, runner, progress, [kind.name]) as machine, locked(place):
        timer = _timer(machine, kind.name, budget, progress)
        validate_on, trim_by = assign_corpora(locations(corpus), layout, kept, progress)
        options = ExportOptions(
            targets=[kind.name],
            directions=named,
            trim_vocabulary=trim_by,
            validate_on=validate_on,
            layout=layout,
            gate=gate,
            out=place,
        )
        exporter = Exporter.of(source, options, progress)
        assert exporter.validator
        sample, whole = exporter.validator.sample, replace(exporter, model=source)
        is_smaller = len(exporter.model.vocabulary) <= _WORTH_TRIMMING * len(source.vocabulary)
        trimmed = exporter if is_smaller else None
        progress.status("Probing each width and depth")
        smaller, for_speed = exporter.model if is_smaller else None, bool(budget.latency_ms)
        prospects = survey(source, smaller, sample.pairs, kind.precisions, for_speed)
        trials = Trials(options, whole, trimmed, sample.pairs, budget, timer, threads)
        about = (source.name, kind.name, kept, budget, machine.describe(), threads)
        empty = Fit(*about, sample.name, sum(len(sample.of(own, kind.name)) for own in kept))
        search = _Search(Planner(prospects, budget), trials, began, 60 * minutes, progress, empty)
        try:
            result = search.run(place)
        except (EdwardError, KeyboardInterrupt) as cause:
            if not search.so_far.candidates:
                raise
            raise _stopped(search.so_far, cause, save) from cause
    save_document(result, save)
    return result


@dataclass
class _Search:
    planner: Planner
    trials: Trials
    began: float
    seconds: float
    progress: Progress
    so_far: Fit

    def run(self, out: Path) -> Fit:
        with _scratch(out, "trial") as trial, _scratch(out, "best") as kept:
            for candidate in self._candidates(trial):
                self.so_far = replace(self.so_far, candidates=[*self.so_far.candidates, candidate])
                if candidate is self.so_far.best:
                    shutil.rmtree(kept, ignore_errors=True)
                    trial.rename(kept)
            result, built = self.so_far, self.so_far.candidates
            if not built:
                raise EdwardError(f"no candidate could be built: {[*result.errors.values()][-1]}")
            if (best := result.best) is None:
                nearest = min(built, key=lambda c: (not c.passed, c.costs.strain(result.budget)))
                return replace(result, nearest=nearest)
            with staged(out, "bundle", own_files) as folder:
                shutil.copytree(kept, folder, dirs_exist_ok=True)
        if has_archive(out):
            write_archive(out)
        chosen = structs.replace(best, path=str(out))
        candidates = [chosen if each is best else each for each in built]
        return replace(result, chosen=chosen, candidates=candidates)

    def _candidates(self, folder: Path) -> Iterator[Candidate]:
        longest, progress = 0.0, self.progress
        while True:
            left = self.began + self.seconds - monotonic()
            # A slow converter may have time for only one more trial well before half is gone.
            prospect = self.planner.next(hurried=left < max(self.seconds / 2, 2 * longest))
            if not prospect:
                return
            if longest and longest > left:
                progress.note("Out of time, with candidates left to try. `minutes` gives more.")
                self.so_far = replace(self.so_far, out_of_time=True)
                return
            started, recipe = monotonic(), prospect.recipe
            quiet = _Quiet(progress, recipe)
            try:
                exported = self.trials.build(recipe, folder, quiet)
            except Exception as error:  # Whatever it is, it need not befall the other candidates.
                longest = max(longest, monotonic() - started)
                self._skip(prospect, describe_error(error, progress))
                continue
            candidate = self.trials.measure(recipe, exported, quiet)
            longest = max(longest, monotonic() - started)
            self.planner.record(prospect, candidate.costs, candidate.passed)
            failed = "" if candidate.passed else f" It failed: {'; '.join(candidate.failures)}."
            progress.note(
                f"Tried {candidate.name}: chrF {candidate.chrf:.1f}, {candidate.costs}.{failed}"
            )
            yield candidate

    def _skip(self, prospect: Prospect, cause: str) -> None:
        self.planner.skip(prospect)
        self.so_far = replace(
            self.so_far, errors={**self.so_far.errors, str(prospect.recipe): cause}
        )
        self.progress.note(f"Skipped {prospect.recipe}: {cause.splitlines()[0]}")


@contextmanager
def _scratch(out: Path, role: str) -> Iterator[Path]:
    """Beside `out`, on the disk that must have room for it. Hold `locked(out)`."""
    place = out.resolve()
    folder = place.with_name(f".{place.name}.edward-{role}")
    shutil.rmtree(folder, ignore_errors=True)  # After a run that was killed.
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class _Quiet(Progress):
    """An export's notes would be the same for every candidate."""

    def __init__(self, whole: Progress, subject: object) -> None:
        self._whole, self._subject = whole, subject

    def note(self, message: str) -> None:
        self._whole.noise(message)

    def noise(self, line: str) -> None:
        self._whole.noise(line)

    def status(self, message: str, done: float | None = None) -> None:
        self._whole.status(f"Trying {self._subject}: {message.rpartition(': ')[2]}", done)


def _stopped(so_far: Fit, cause: BaseException, save: str | Path | None) -> BaseException:
    """What to raise, once the candidates so far are saved."""
    is_error = isinstance(cause, EdwardError)
    result = replace(so_far, error=str(cause) if is_error else "it was interrupted.")
    save_document(result, save)
    if is_error:
        return Unfinished(str(cause), result)
    return KeyboardInterrupt(f"For the best so far: {result.best.command}" if result.best else "")


def _timer(
    machine: OpenDevice, target: str, budget: Costs, progress: Progress
) -> OpenDevice | None:
    """The machine, if it can run the target. Only a real one can vouch for time or memory."""
    is_timed = bool(budget.latency_ms or budget.peak_rss_bytes)
    on_host = isinstance(machine, Host)
    obstacle = why_untimed(target, machine)
    if obstacle and (is_timed or not on_host):
        raise EdwardError(
            f"{target} cannot be timed there: {obstacle}.\n"
            "Choose another `target`, or give only `max_size` and no `device`."
        )
    if is_timed and machine.describe().emulated:
        progress.note("Warning: the device is emulated, so the choice says nothing of a phone.")
    if budget.latency_ms and on_host and host.is_busy():
        progress.note("Warning: this machine is busy, so bundles will seem slower than they are.")
    return None if obstacle else machine


def _name(source: Checkpoint, target: str, directions: Sequence[str], budget: Costs) -> str:
    limits = (
        budget.bytes and f"{budget.bytes / 1e6:g}MB",
        budget.peak_rss_bytes and f"{budget.peak_rss_bytes / 1e6:g}MB-memory",
        budget.latency_ms and f"{budget.latency_ms:g}ms",
    )
    return "-".join([source.name, target, *directions, *(str(part) for part in limits if part)])
