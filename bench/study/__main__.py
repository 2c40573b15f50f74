"""Rerun the study of docs/research.md. After any interruption, the same command goes on."""

import argparse
import signal
import sys
from pathlib import Path

from msgspec.structs import replace

from edward.cli.command import BAD_INPUT, listing, positive
from edward.cli.console import Console, table
from edward_runtime.errors import EdwardError, did_you_mean
from study.design import STUDY, read_design
from study.results import write_scores
from study.study import Study


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m study", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="the folder that holds multi30k/ and tatoeba/")
    add("--device", default="auto", help="auto (default), cpu, cuda or mps")
    add("--jobs", type=positive, default=2, help="runs to train at once (default: 2)")
    add("--all", action="store_true", help="every model and seed, and not only the core")
    add("--steps", type=positive, metavar="N", help="of every run (default: the design's)")
    add("--only", **listing(), metavar="MODEL,…", help="just these models")
    add("--split", choices=["test", "valid"], default="test", help="score valid while you tune")
    add("--design", type=Path, default=STUDY, help="default: bench/study/study.toml")
    add("--out", type=Path, default=Path("runs/study"), help="default: runs/study")
    arguments, console = parser.parse_args(argv), Console()
    try:
        return _run(arguments, console)
    except EdwardError as error:
        console.error(str(error))
        return BAD_INPUT
    except KeyboardInterrupt:
        console.note("Interrupted. The same command goes on from here.")
        return 130


def _run(arguments: argparse.Namespace, console: Console) -> int:
    design = read_design(arguments.design)
    design = replace(design, steps=arguments.steps or design.steps)
    for name in arguments.only:
        if name not in design.models:
            raise EdwardError(f"there is no model {name!r}.\n{did_you_mean(name, design.models)}")
    study = Study(arguments.data, arguments.out, arguments.split, arguments.device, arguments.jobs)
    failed = study.complete(design.runs(arguments.all, arguments.only), console)

    scores, file = study.scores(design.runs(everything=True)), study.out / f"{study.split}.jsonl"
    if scores:
        write_scores(file, scores)
        rows = [(s.model, s.trial.name, s.language, s.perplexity, s.bleu) for s in scores]
        console.note(table(["model", "trial", "language", "perplexity", "BLEU by seed"], rows, 3))
        console.note(f"The scores are in {file}.")
    if failed:
        raise EdwardError(f"{', '.join(failed)} failed.\nThe same command tries them again.")
    return 0


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    sys.exit(main())
