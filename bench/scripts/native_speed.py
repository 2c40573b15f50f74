"""The native runner against Python's runtime: `python bench/scripts/native_speed.py BUNDLE...`.

Each has a process of its own and one thread, and they take turns on the same sentences. The
figures are the clock's, and the runner's include the trip through its pipes.
"""

import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.main import main
from edward.cli.options import argument, option
from edward.cli.tables import table
from edward.progress import SILENT
from edward_bench.devices import host
from edward_bench.measure.sentences import default_text, read_text
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.errors import EdwardError
from edward_runtime.profile import Job
from edward_runtime.turns import Record, Stopwatch, alternate

_RUNNER = Path(__file__).parents[2] / "build/native/edward-run"
_SEARCHES = {"one at a time": (1, 1), "32 at a time": (32, 1), "beam 4": (1, 4)}
_HEADER = ["Bundle", "Search", "Sentences", "Identical", "Python, ms", "Native, ms", "Speed-up"]


class Piped:
    """A running edward-run, as an engine to be timed."""

    name = _RUNNER.name

    def __init__(self, process: "subprocess.Popen[bytes]") -> None:
        assert process.stdin and process.stdout
        self._requests, self._answers = process.stdin, process.stdout

    def translate(self, sentences: list[str]) -> tuple[list[str], list[int]]:
        # In one write, so that the runner takes them as one batch.
        self._requests.write("".join(f"{sentence}\n" for sentence in sentences).encode())
        self._requests.flush()
        lines = [self._answers.readline().decode() for _ in sentences]
        if not all(lines):
            raise EdwardError(f"{self.name} ended early.\nSee its message above.")
        # It does not tell its tokens, and only sentences are counted here.
        return [line.removesuffix("\n") for line in lines], [1] * len(lines)

    def first_token(self, sentences: list[str]) -> None:
        return None


def race(job: Job) -> list[Record]:
    command = [str(_RUNNER), job.bundle, f"--direction={job.direction}", f"--beam={job.beam}"]
    with (
        host.started(host.worker(job)) as python,
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as runner,
    ):
        native = Stopwatch(lambda: Piped(runner))
        return alternate([python, native], job.sentences, job.batch_size, job.seconds)


def rows(bundle: Bundle, direction: str, input: Path | None) -> Iterator[list[object]]:
    text = read_text(input, None, SILENT) if input else default_text(bundle, direction)
    count = len(text.sentences)
    for search, (batch_size, beam) in _SEARCHES.items():
        records = race(Job(str(bundle.path), text.sentences, direction, 1, batch_size, beam))
        outputs = [[line for call in each.calls for line in call.translations] for each in records]
        identical = sum(outputs[0][at] == outputs[1][at] for at in range(count))
        python, native = (1000 * record.seconds / len(outputs[0]) for record in records)
        yield [bundle.path.name, search, count, identical, python, native, python / native]


class NativeSpeed(Command):
    """Time edward-run against Python's runtime."""

    bundles: list[str] = argument("BUNDLE", "of a target that both run")
    direction: str = option("--direction D", "of the sentences", default="de-en")
    input: str = option("--input FILE", "its first 1,000 lines (default: the sample)")

    def run(self, console: Console) -> Outcome:
        if not _RUNNER.is_file():
            raise EdwardError(f"{_RUNNER} is not built.\nRun: make native")
        bundles, file = list(map(Bundle.open, self.bundles)), self.input and Path(self.input)
        figures = [row for bundle in bundles for row in rows(bundle, self.direction, file or None)]
        busy = " It was busy with other work." if host.is_busy() else ""
        where = f"On one thread of {host.describe().cpu}.{busy}"
        return Outcome(figures, f"{table(_HEADER, figures, 2, markdown=True)}\n\n{where}")


if __name__ == "__main__":
    sys.exit(main(None, "native_speed.py", [NativeSpeed]))
