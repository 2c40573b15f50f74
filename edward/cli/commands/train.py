import os

from edward.cli.command import BAD_INPUT, INTERRUPTED, Command, Outcome
from edward.cli.console import Console, silence
from edward.cli.options import argument, listing, number, option, paths, positive, setting, switch
from edward.cli.shared_flags import LayoutFlags
from edward.cli.tables import table
from edward_runtime.errors import EdwardError


class Train(LayoutFlags, Command):
    """Train an elastic model on parallel text."""

    corpora: list[str] = argument(
        "CORPUS", "a folder of splits, a prefix, or a file (default: the sample)", required=False
    )
    directions: list[str] = listing("--direction D,…", "such as de-en (default: all there are)")
    preset: str = option(
        "--preset NAME",
        "tiny, starter (default), phone, paper, finetune, repair; base, big, switch, gshard",
    )
    config: str = option("--config FILE.toml", "settings that override the preset")
    settings: list[str] = option("--set KEY=VALUE", "override one: train.steps=20", setting)
    init: str = option("--init CHECKPOINT", "fine-tune this checkpoint, or 'starter'")
    teachers: list[str] = paths(
        "--teacher MODEL,…",
        "learn from these models' translations; a CORPUS may then be one file, as news.en",
    )
    steps: int = option("--steps N", "updates in all, across resumes", positive)
    minutes: float = option("--minutes M", "train for this long instead", number)
    device: str = option("--device NAME", "auto (default), cpu, cuda, mps or xla")
    seed: int = option("--seed N", "default: 1", int)
    out: str = option("--out DIR", "the checkpoint (default: a new folder under ./runs)")
    resume: bool = switch("--resume", "go on from the latest state in --out")
    overwrite: bool = switch("--overwrite", "replace the checkpoint in --out")

    def run(self, console: Console) -> Outcome:
        """Of the processes that torchrun starts, one prints: the leader, or the first to fail."""
        from edward.train.strategies.processes import ReportedElsewhere, launched_rank

        if (rank := launched_rank()) is None:
            return self._train(console)
        # Gloo and NCCL write their remarks to stdout, where they would spoil the JSON.
        stdout, speaks = os.dup(1), True
        if self.verbose:
            os.dup2(2, 1)
        else:
            silence(1)
        try:
            outcome, speaks = self._train(console), rank == 0
        except ReportedElsewhere as stop:
            interrupted = isinstance(stop.__cause__, KeyboardInterrupt)
            outcome, speaks = Outcome(None, "", INTERRUPTED if interrupted else BAD_INPUT), False
        finally:
            if speaks:
                os.dup2(stdout, 1)
            else:
                silence(1)
        return outcome

    def _train(self, console: Console) -> Outcome:
        from edward.train import train

        if self.steps and self.minutes is not None:
            raise EdwardError("--steps and --minutes contradict each other.\nChoose one.")
        if self.device == "xla" and not self.verbose:
            os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")  # XLA warns at each compilation.
        options = self.keywords(Train)
        options["settings"] = dict(options.get("settings", ()))
        run = train(*self.corpora or (), **options, layout=self.layout, progress=console)
        rows = [(score.direction, score.width, f"{score.bleu:.1f}") for score in run.valid]
        experts = f", with {run.active_experts:.2f} active experts" if run.active_experts else ""
        summary = (
            f"{run.steps:,} steps at {run.tokens_per_second:,.0f} tokens/s{experts}. "
            f"{run.checkpoint} keeps the weights of step {run.best_step:,}."
        )
        return Outcome(run, f"{table(['direction', 'width', 'valid BLEU'], rows)}\n\n{summary}")
