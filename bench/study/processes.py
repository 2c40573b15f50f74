"""Running tasks side by side, each in a process of its own, so that one failure stops no other."""

import multiprocessing
import sys
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from edward.progress import Progress
from edward_runtime.errors import EdwardError


@dataclass(frozen=True)
class Task:
    name: str
    kind: str
    work: Callable[[], None]
    then: Sequence["Task"] = ()
    """What can start once this has succeeded."""


def run_tasks(tasks: Sequence[Task], at_once: Mapping[str, int], progress: Progress) -> list[str]:
    """Start them in order, `at_once[kind]` of a kind at a time. Returns those that failed."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["study.study", "torch._dynamo"])  # Seconds for each task.
    waiting, failed = list(tasks), []
    running: dict[BaseProcess, Task] = {}
    try:
        while waiting or running:
            busy = Counter(task.kind for task in running.values())
            if task := next((t for t in waiting if busy[t.kind] < at_once[t.kind]), None):
                waiting.remove(task)
                started = context.Process(target=_work, args=[task.name, task.work])
                started.start()
                running[started] = task
                continue
            wait([process.sentinel for process in running])
            for process in [process for process in running if process.exitcode is not None]:
                task = running.pop(process)
                if process.exitcode:
                    failed.append(task.name)
                else:
                    waiting += task.then
                if process.exitcode or task.then:
                    progress.note(f"{task.name}: {'failed' if process.exitcode else 'done'}.")
    finally:
        for process in running:
            process.terminate()  # A training run saves first.
        for process in running:
            process.join()
    return failed


def _work(name: str, work: Callable[[], None]) -> None:
    try:
        work()
    except EdwardError as error:
        sys.exit(f"error: {name}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
