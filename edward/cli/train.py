"""Train an elastic model on parallel text."""

import argparse
import os
import signal

from edward.cli import layout
from edward.cli.command import BAD_INPUT, Outcome, listing, positive
from edward.cli.console import Console, silence, table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "corpora",
        nargs="*",
        metavar="CORPUS",
        help="a folder of splits, a prefix, or a file (default: the packaged sample)",
    )
    add("--direction", **listing(), metavar="D,…", help="such as de-en (default: all there are)")
    add(
        "--preset",
        metavar="NAME",
        help="tiny, starter (default), phone, paper, finetune, repair; base, big, switch, gshard",
    )
    add("--config", metavar="FILE.toml", help="settings that override the preset")
    add(
        "--set",
        type=_setting,
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="override one setting, as in train.checkpoint_every=20",
    )
    add("--init", metavar="CHECKPOINT", help="fine-tune this checkpoint, or 'starter'")
    add(
        "--teacher",
        **listing(),
        metavar="MODEL,…",
        help="learn from these models' translations; a CORPUS may then be one file, as news.en",
    )
    budget = parser.add_mutually_exclusive_group().add_argument
    budget("--steps", type=positive, metavar="N", help="updates in all, across resumes")
    budget("--minutes", type=float, metavar="M", help="train for this long instead")
    add("--device", default="auto", help="auto (default), cpu, cuda, mps or xla")
    add("--seed", type=int, metavar="N", help="default: 1")
    add("--out", metavar="DIR", help="the checkpoint (default: a new folder under ./runs)")
    existing = parser.add_mutually_exclusive_group().add_argument
    existing("--resume", action="store_true", help="go on from the latest state in --out")
    existing("--overwrite", action="store_true", help="replace the checkpoint in --out")
    layout.add_arguments(parser)


def run(arguments: argparse.Namespace, console: Console) -> Outcome:
    """Of the processes that torchrun starts, one prints: the leader, or the first to fail."""
    from edward.train.engines.processes import ReportedElsewhere, launched_rank

    if (rank := launched_rank()) is None:
        return _train(arguments, console)
    # Gloo and NCCL write their remarks to stdout, where they would spoil the JSON.
    stdout, speaks = os.dup(1), True
    if arguments.verbose:
        os.dup2(2, 1)
    else:
        silence(1)
    try:
        outcome, speaks = _train(arguments, console), rank == 0
    except ReportedElsewhere as stop:
        interrupted = isinstance(stop.__cause__, KeyboardInterrupt)
        outcome, speaks = (
            Outcome(None, "", 128 + signal.SIGINT if interrupted else BAD_INPUT),
            False,
        )
    finally:
        if speaks:
            os.dup2(stdout, 1)
        else:
            silence(1)
    return outcome


def _train(arguments: argparse.Namespace, console: Console) -> Outcome:
    from edward.train import train

    if arguments.device == "xla" and not arguments.verbose:
        os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "2")  # XLA warns at each compilation.
    result = train(
        *arguments.corpora,
        directions=arguments.direction,
        layout=layout.from_arguments(arguments),
        preset=arguments.preset,
        config=arguments.config,
        settings=dict(arguments.set),
        init=arguments.init,
        teachers=arguments.teacher,
        steps=arguments.steps,
        minutes=arguments.minutes,
        device=arguments.device,
        seed=arguments.seed,
        out=arguments.out,
        resume=arguments.resume,
        overwrite=arguments.overwrite,
        progress=console,
    )
    rows = [(score.direction, score.width, f"{score.bleu:.1f}") for score in result.valid]
    experts = f", with {result.active_experts:.2f} active experts" if result.active_experts else ""
    summary = (
        f"{result.steps:,} steps at {result.tokens_per_second:,.0f} tokens/s{experts}. "
        f"{result.checkpoint} keeps the weights of step {result.best_step:,}."
    )
    return Outcome(result, f"{table(['direction', 'width', 'valid BLEU'], rows)}\n\n{summary}")


def _setting(text: str) -> tuple[str, object]:
    import tomllib

    key, equals, value = text.partition("=")
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not KEY=VALUE")
    # TOML, but a shell user may leave out a list's brackets and a word's quotes.
    for spelling in (value, f"[{value}]"):
        try:
            return key.strip(), tomllib.loads(f"value = {spelling}")["value"]
        except tomllib.TOMLDecodeError:
            continue
    return key.strip(), value
