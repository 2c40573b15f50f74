"""What exporting the paper preset at width 256 takes: `bench/scripts/paper_export.py`.

The weights are random, so the gate is not run.
"""

import json
import os
import subprocess
import sys
import tempfile
from multiprocessing import Process
from pathlib import Path

from edward.model.config import ModelConfig
from edward.store.checkpoint import write_checkpoint
from edward_bench.measure.random_models import random_checkpoint
from edward_export.targets import TARGETS


def write_random_checkpoint(folder: Path) -> None:
    made = random_checkpoint(ModelConfig())
    weights = made.model.state_dict()
    write_checkpoint(folder, made.description, weights, made.vocabulary, made.sample)


def measure(checkpoint: Path, target: str, out: Path) -> str:
    command = [sys.executable, "-m", "edward", "export", str(checkpoint), "--target", target]
    command += ["--width", "256", "--no-validate", "--json", "--out", str(out)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        [bundle] = json.loads(b"".join(process.stdout or ()))["bundles"]
        usage = os.wait4(process.pid, 0)[2]  # The converter's own process is included.
    parameters = json.loads((out / "manifest.json").read_bytes())["variant"]["total_parameters"]
    delegation = bundle["delegation"]
    cells = (
        target,
        f"{usage.ru_utime + usage.ru_stime:.0f}",
        f"{usage.ru_maxrss * 1024 / 1e9:.1f} GB",
        f"{bundle['bytes'] / 1e6:.1f} MB",
        f"{bundle['bytes'] / parameters:.2f}",
        f"{delegation['matmul_share']:.0%}" if delegation else "-",
    )
    return f"| {' | '.join(cells)} |\n"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        (paper := Path(scratch, "paper")).mkdir()
        # In a process of its own, or its memory would count towards each export's peak.
        writer = Process(target=write_random_checkpoint, args=(paper,))
        writer.start()
        writer.join()
        sys.stdout.write("| Target | CPU seconds | Peak | Size | Bytes a parameter | Delegated |\n")
        for name in TARGETS:
            sys.stdout.write(measure(paper, name, Path(scratch, name)))
            sys.stdout.flush()
