"""Training and scoring whatever of a design is still missing from a folder."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import msgspec
import torch

from edward.data.read.corpus import open_corpus
from edward.inference.accelerators import choose_device
from edward.progress import SILENT, Progress
from edward.store.atomic import locked, staged_file
from edward.store.checkpoint import load_checkpoint
from edward.train import train
from study.design import Run, Split, Trial
from study.measure import measure
from study.processes import Task, run_tasks
from study.results import Measurement, Score, summarise


@dataclass(frozen=True)
class Study:
    data: Path
    out: Path
    split: Split = "test"
    device: str = "auto"
    jobs: int = 1

    def complete(self, runs: Sequence[Run], progress: Progress = SILENT) -> list[str]:
        """Returns what failed. `jobs` runs train at once, while those before are scored."""
        choose_device(self.device)
        for corpus in dict.fromkeys(corpus for run in runs for corpus in run.corpora):
            open_corpus(self.data / corpus)
        with locked(self.out):
            tasks = [task for run in runs if (task := self._task(run))]
            progress.note(f"{len(tasks)} of {len(runs)} runs are still to train or to score.")
            at_once = {"train": self.jobs, "score": max(self.jobs, _cores() - self.jobs)}
            return run_tasks(tasks, at_once, progress)

    def scores(self, runs: Sequence[Run]) -> list[Score]:
        """Of what has been measured so far."""
        return summarise(self._measurements(runs))

    def _measurements(self, runs: Sequence[Run]) -> Iterator[Measurement]:
        for run in runs:
            for trial in run.trials:
                if (file := self._file(run, trial)).exists():
                    yield from msgspec.json.decode(file.read_bytes(), type=list[Measurement])

    def _task(self, run: Run) -> Task | None:
        scoring = [
            Task(f"{run.name} at {trial.name}", "score", partial(self._score, run, trial))
            for trial in run.trials
            if not self._file(run, trial).exists()
        ]
        return Task(run.name, "train", partial(self._train, run), scoring) if scoring else None

    def _train(self, run: Run) -> None:
        torch.set_num_threads(max(1, torch.get_num_threads() // self.jobs))
        train(
            *(self.data / corpus for corpus in run.corpora),
            preset="paper",  # The run's settings already hold its own preset.
            settings=run.settings,
            device=self.device,
            out=self.out / run.name,
            resume=True,
        )

    def _score(self, run: Run, trial: Trial) -> None:
        torch.set_num_threads(1)
        corpora = [open_corpus(self.data / corpus) for corpus in run.corpora]
        checkpoint = load_checkpoint(self.out / run.name)
        checkpoint.model.to(choose_device(self.device))
        measurements = measure(checkpoint, run, trial, corpora, self.split)
        file = self._file(run, trial)
        file.parent.mkdir(parents=True, exist_ok=True)
        with staged_file(file) as written:
            written.write_bytes(msgspec.json.encode(measurements))

    def _file(self, run: Run, trial: Trial) -> Path:
        return self.out / self.split / run.name / f"{trial.name}.json"


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
