"""Finding and reading what a report is about."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from edward.evaluate.results import Evaluation
from edward.evaluate.sentences import ScoredLine, read_scored_lines
from edward.lists import refuse_empty_names
from edward.progress import Progress
from edward.store.json_lines import SUFFIXES
from edward.store.locations import BUNDLES, is_bundle, is_checkpoint, newest_run
from edward.train.run_folder import LOG_FILE
from edward_bench.fitting.search import Fit
from edward_bench.measure.results import Benchmark
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.documents import read_small_file
from edward_runtime.errors import EdwardError

T = TypeVar("T")

_WHAT_IT_READS = "Give bundles, a training run, or the JSON of bench, fit or evaluate."


class _NotResults(EdwardError):
    """Some other JSON file. In a folder, it is passed over."""


@dataclass
class Sources:
    bundles: list[Bundle] = field(default_factory=list)
    benchmarks: list[Benchmark] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)
    evaluations: list[tuple[Path, list[Evaluation]]] = field(default_factory=list)
    outputs: list[tuple[Path, list[ScoredLine]]] = field(default_factory=list)
    runs: list[Path] = field(default_factory=list)
    paths: list[Path] = field(default_factory=list)
    """All that was read."""

    def add(self, path: Path) -> None:
        if path.name == LOG_FILE and _is_run(path.parent):
            path = path.parent
        if path.resolve() in map(Path.resolve, self.paths):
            return
        if is_bundle(path):
            self.bundles.append(Bundle.open(path))
        elif _is_run(path):
            self.runs.append(path)
        elif path.suffix.lower() in SUFFIXES:
            self._add_output(path)
        else:
            self._add_results(path)
        self.paths.append(path)

    def _add_output(self, path: Path) -> None:
        try:
            lines = list(read_scored_lines(path))
        except EdwardError as error:
            raise _NotResults(str(error)) from error
        if not lines:
            raise _NotResults(f"{path} holds no results.\n{_WHAT_IT_READS}")
        self.outputs.append((path, lines))

    def _add_results(self, path: Path) -> None:
        document = _read_json(path)
        keys = document.keys() if isinstance(document, dict) else set()
        if "candidates" in keys:
            self.fits.append(_convert(document, Fit, path))
        elif {"device", "results"} <= keys:
            # Only the keys of the interface are asked of a profile that an app wrote.
            document = {"threads": 1, "batch_size": 1, **document}
            self.benchmarks.append(_convert(document, Benchmark, path))
        elif "results" in keys:
            self.evaluations.append((path, _convert(document["results"], list[Evaluation], path)))
        else:
            raise _NotResults(f"{path} holds no results.\n{_WHAT_IT_READS}")


def find_sources(given: Sequence[str | Path], progress: Progress) -> Sources:
    """By default, what is under ./bundles and the newest training run."""
    refuse_empty_names(*given)
    sources = Sources()
    for path in map(Path, given) if given else _defaults():
        if not path.exists():
            raise EdwardError(f"{path} does not exist.\n{_WHAT_IT_READS}")
        if not path.is_dir() or is_bundle(path) or _is_run(path):
            sources.add(path)
        elif is_checkpoint(path):
            raise EdwardError(f"{path} has no {LOG_FILE} to plot.\nGive its bundles instead.")
        elif not _add_folder(sources, path, progress) and given:
            raise EdwardError(f"{path} has nothing to report on.\n{_WHAT_IT_READS}")
    if not sources.paths:
        raise EdwardError(
            f"there is nothing to report on under ./{BUNDLES} or ./runs.\n"
            "Run edward export first, or name the files."
        )
    return sources


def _defaults() -> list[Path]:
    run = newest_run()
    return [*([BUNDLES] if BUNDLES.is_dir() else []), *([run] if run and _is_run(run) else [])]


def _add_folder(sources: Sources, folder: Path, progress: Progress) -> bool:
    has_any = False
    for path in sorted(folder.glob("[!.]*")):
        is_json = path.is_file() and path.suffix.lower() in (".json", *SUFFIXES)
        if is_bundle(path) or _is_run(path) or is_json:
            try:
                sources.add(path)
                has_any = True
            except _NotResults:
                progress.note(f"Left out {path}: it is not the JSON of bench, fit or evaluate.")
    return has_any


def _is_run(path: Path) -> bool:
    return (path / LOG_FILE).is_file()


def _read_json(path: Path) -> Any:
    try:
        # The standard library also reads UTF-16, which is how PowerShell redirects output.
        return json.loads(read_small_file(path))
    except (ValueError, RecursionError) as error:
        raise EdwardError(f"{path} is not JSON: {error}.\n{_WHAT_IT_READS}") from error


def _convert(document: object, schema: type[T], path: Path) -> T:
    try:
        # By way of JSON again, which turns a NaN or an infinity into a null.
        return msgspec.json.decode(msgspec.json.encode(document), type=schema)
    except (msgspec.MsgspecError, EdwardError, ValueError, RecursionError) as error:
        cause = str(error).partition("\n")[0]
        raise EdwardError(f"{path} is damaged: {cause}.\nRun its command again.") from error
