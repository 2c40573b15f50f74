"""How training's preparation and memory grow with a corpus.

    python bench/scripts/corpus_scale.py [PAIRS...]

Trains the tiny preset for a few steps on synthetic pairs, each size in a fresh process. It counts
CPU time, so a busy machine does not disturb it, and needs Linux for each phase's peak memory.
"""

import re
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from pathlib import Path

import numpy as np

from edward.cli.tables import table
from edward.progress import Progress

SIZES = (400_000, 4_000_000)
PHASES = ("Reading the corpus", "Learning the vocabulary", "Tokenising", "shortlist", "Training")


def write_corpus(folder: Path, pairs: int) -> None:
    """Word-for-word translations of four to eight words, drawn from 3,600."""
    syllables = ["".join(letters) for letters in product("bdfgklmnprst", "aeiou")]
    words = ["".join(parts) for parts in product(syllables, repeat=2)]
    random = np.random.default_rng(0)
    for split, count in (("train", pairs), ("valid", 1000)):
        with (folder / f"{split}.de").open("w") as de, (folder / f"{split}.en").open("w") as en:
            for start in range(0, count, 1000):
                rows = random.integers(len(words), size=(min(1000, count - start), 8)).tolist()
                text = "\n".join(
                    " ".join(words[at] for at in row[: 4 + row[0] % 5]) for row in rows
                )
                de.write(text + "\n")
                en.write(text.translate(str.maketrans("aeiou", "eioua")) + "\n")


class Phases(Progress):
    """Measures from one of training's announcements to the next."""

    def __init__(self) -> None:
        self.rows: list[tuple[str, float, float]] = []
        self._phase, self._began = "", 0.0

    def status(self, message: str, done: float | None = None) -> None:
        phase = next((phase for phase in PHASES if phase in message), self._phase)
        if phase != self._phase:
            self.end()
            Path("/proc/self/clear_refs").write_text("5")  # Resets this process's peak.
            self._phase, self._began = phase, time.process_time()

    def note(self, message: str) -> None:
        self.status(message)

    def end(self) -> None:
        if self._phase:
            [peak_kib] = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
            seconds = time.process_time() - self._began
            self.rows.append((self._phase, seconds, int(peak_kib) * 1024 / 1e6))


def measure(folder: Path) -> list[tuple[str, float, float]]:
    from edward.train import train

    phases = Phases()
    train(folder, preset="tiny", steps=20, device="cpu", out=folder / "run", progress=phases)
    phases.end()
    return phases.rows


def main(sizes: list[int]) -> None:
    rows = []
    for size in sizes:
        with (
            tempfile.TemporaryDirectory() as folder,
            ProcessPoolExecutor(1, get_context("spawn")) as process,
        ):
            write_corpus(Path(folder), size)
            rows += [(size, *row) for row in process.submit(measure, Path(folder)).result()]
    header = ("pairs", "phase", "CPU seconds", "peak MB")
    sys.stdout.write(table(header, rows, 2) + "\n")


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or list(SIZES))
