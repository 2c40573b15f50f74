"""What exporting the paper preset at width 256 takes: `bench/scripts/paper_export.py CORPUS`.

The weights are random, so the gate is not run. The corpus gives only the vocabulary.
"""

import json
import os
import subprocess
import sys
import tempfile
from itertools import chain
from multiprocessing import Process
from pathlib import Path

from edward.data.prepare.vocabulary import learn_vocabulary
from edward.data.read.corpus import SamplePair, open_corpus
from edward.model.config import ModelConfig
from edward.model.transformer import Transformer
from edward.store.checkpoint import Description, write_checkpoint
from edward_export.targets import TARGETS


def write_random_checkpoint(folder: Path, location: str) -> None:
    corpus = open_corpus(location)
    directions = tuple(corpus.directions)
    pairs = list(corpus.pairs("train", directions[0]))
    vocabulary = learn_vocabulary(chain(*pairs), ModelConfig().vocabulary_size)
    config = ModelConfig(vocabulary_size=len(vocabulary))
    weights = Transformer(config, len(directions)).state_dict()
    sample = [SamplePair(directions[0], *pairs[0])]
    description = Description(directions=directions, model=config)
    write_checkpoint(folder, description, weights, vocabulary, sample)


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
        writer = Process(target=write_random_checkpoint, args=(paper, sys.argv[1]))
        writer.start()
        writer.join()
        sys.stdout.write("| Target | CPU seconds | Peak | Size | Bytes a parameter | Delegated |\n")
        for name in TARGETS:
            sys.stdout.write(measure(paper, name, Path(scratch, name)))
            sys.stdout.flush()
