import sys
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.main import main
from edward.cli.options import argument, choice, listing, option, positive, switch
from edward.cli.tables import table
from edward_runtime.errors import EdwardError, did_you_mean
from study.design import STUDY, read_design
from study.results import write_scores
from study.study import Study


class Rerun(Command):
    """Rerun the study. After any interruption, the same command goes on."""

    data: str = argument("DATA", "the folder that holds multi30k/ and tatoeba/")
    device: str = option("--device NAME", "auto, cpu, cuda or mps", default="auto")
    jobs: int = option("--jobs N", "runs to train at once", positive, default="2")
    all: bool = switch("--all", "every model and seed, and not only the core")
    steps: int = option("--steps N", "of every run (default: the design's)", positive)
    only: list[str] = listing("--only MODEL,…", "just these models")
    split: Literal["test", "valid"] = choice("--split", "default: test; score valid while you tune")
    design: str = option("--design FILE", "default: bench/study/study.toml")
    out: str = option("--out DIR", "for the runs and their scores", default="runs/study")

    def run(self, console: Console) -> Outcome:
        design = read_design(Path(self.design or STUDY))
        design = replace(design, steps=self.steps or design.steps)
        for name in self.only or ():
            if name not in design.models:
                raise EdwardError(
                    f"there is no model {name!r}.\n{did_you_mean(name, design.models)}"
                )
        study = Study(Path(self.data), Path(self.out), self.split or "test", self.device, self.jobs)
        failed = study.complete(design.runs(self.all, self.only or ()), console)

        scores = study.scores(design.runs(everything=True))
        file = study.out / f"{study.split}.jsonl"
        if scores:
            write_scores(file, scores)
            rows = [(s.model, s.trial.name, s.language, s.perplexity, s.bleu) for s in scores]
            console.note(
                table(["model", "trial", "language", "perplexity", "BLEU by seed"], rows, 3)
            )
            console.note(f"The scores are in {file}.")
        if failed:
            raise EdwardError(f"{', '.join(failed)} failed.\nThe same command tries them again.")
        return Outcome(scores, "")


if __name__ == "__main__":
    sys.exit(main(None, "python -m study", [Rerun]))
