import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from edward.cli.command import BAD_INPUT, INTERRUPTED, Command, Outcome
from edward.cli.console import Console, silence
from edward.cli.options import argument, listing, number, option, paths, positive, setting, switch
from edward.cli.shared_flags import LayoutFlags
from edward.cli.tables import table
from edward_runtime.errors import EdwardError

if TYPE_CHECKING:
    from edward.train.run_folder import Score


class Train(LayoutFlags, Command):
    """Train an elastic model on parallel text."""

    corpora: list[str] = argument(
        "CORPUS", "a folder of splits, a prefix, or a file (default: the sample)", required=False
    )
    directions: list[str] = listing("--direction D,…", "such as de-en (default: all there are)")
    preset: str = option(
        "--preset NAME",
        "tiny, starter (default), phone, paper, finetune, extend, repair; "
        "base, big, switch, gshard",
    )
    config: str = option("--config FILE.toml", "settings that override the preset")
    settings: list[str] = option("--set KEY=VALUE", "override one: train.steps=20", setting)
    init: str = option("--init CHECKPOINT", "fine-tune this checkpoint, or 'starter'")
    teachers: list[str] = paths(
        "--teacher MODEL,…",
        "learn from these models' translations; a CORPUS may then be one file, as news.en",
    )
    weights: list[float] = listing(
        "--weight W,…", "for each CORPUS, how often its pairs are drawn (default: 1)", number
    )
    rehearse: list[str] = paths(
        "--rehearse TEXT,…", "corpora, or files as news.en, of the kind that --init must not forget"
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
        before = run.before
        tables = [_scores("valid BLEU", run.valid, before.scores if before else ())]
        if run.retained:
            tables.append(
                _scores(
                    "BLEU on the parent's sample", run.retained, before.retained if before else ()
                )
            )
        experts = f", with {run.active_experts:.2f} active experts" if run.active_experts else ""
        summary = (
            f"{run.steps:,} steps at {run.tokens_per_second:,.0f} tokens/s{experts}. "
            f"{run.checkpoint} keeps the weights of step {run.best_step:,}."
        )
        return Outcome(run, "\n\n".join([*tables, summary]))


def _scores(title: str, scores: "Sequence[Score]", first: "Sequence[Score]") -> str:
    columns = {"at step 0": first, title: scores} if first else {title: scores}
    rows = [
        (own[0].direction, own[0].width, *(f"{score.bleu:.1f}" for score in own))
        for own in zip(*columns.values(), strict=True)
    ]
    return table(["direction", "width", *columns], rows)
