"""Parses the command line, runs one command, and turns its end into an exit status.

Command modules import their work inside `run`, so that `--help` never waits for torch.
"""

import argparse
import atexit
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence

from edward.cli import (
    bench,
    corpus,
    devices,
    evaluate,
    export,
    fit,
    import_,
    inspect,
    report,
    shortlist,
    train,
    translate,
    validate,
)
from edward.cli.command import BAD_INPUT, Outcome
from edward.cli.console import Console, printable, silence
from edward.cli.flags import Vocabulary
from edward_runtime import EdwardError, __version__

_COMMANDS = (
    train,
    import_,
    shortlist,
    export,
    validate,
    translate,
    evaluate,
    bench,
    devices,
    fit,
    report,
    inspect,
    corpus,
)
_INTERRUPTED = 130


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="edward",
        description="Train one elastic translation model, and put any width of it on a phone.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=f"edward {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for module in _COMMANDS:
        name = module.__name__.rpartition(".")[2].rstrip("_")
        command = commands.add_parser(
            name, help=module.__doc__, description=module.__doc__, allow_abbrev=False
        )
        module.add_arguments(command)
        command.add_argument("--json", action="store_true", help="print one JSON document")
        command.add_argument(
            "--verbose", action="store_true", help="show dependencies' warnings, and tracebacks"
        )
        command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    arguments = parser.parse_args(argv)
    commands = parser._subparsers._group_actions[0].choices  # type: ignore
    flags = {flag for command in commands.values() for flag in command._option_string_actions}
    vocabulary = Vocabulary(set(commands), flags)
    console = Console(arguments.verbose, vocabulary)
    if not arguments.verbose:
        warnings.simplefilter("ignore")
        logging.disable(logging.WARNING)
        atexit.register(silence, 2)  # LiteRT logs from native code as it is freed.
    # PyTorch's threads spin for so long by default that on a busy machine they all but stop.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    # SIGTERM then unwinds as Ctrl-C does, and staged output is cleared away.
    terminate = signal.signal(signal.SIGTERM, signal.default_int_handler)
    outcome = Outcome(None, "")
    try:
        outcome = arguments.run(arguments, console)
        console.clear()
        _print(outcome, arguments.json)
        return outcome.status
    except BrokenPipeError:
        silence(sys.stdout.fileno())
        return outcome.status
    except (EdwardError, OSError) as error:
        if arguments.verbose:
            logging.getLogger("edward").exception("The error arose here:")
        message = vocabulary.reword(_explain(error))
        console.error(message)
        if arguments.json:
            _print(Outcome({"error": message}, ""), as_json=True)
        return BAD_INPUT
    except KeyboardInterrupt as interruption:
        console.note(f"Interrupted. {interruption}".strip())
        return _INTERRUPTED
    finally:
        console.clear()
        signal.signal(signal.SIGTERM, terminate)


def _explain(error: Exception) -> str:
    if not isinstance(error, OSError):
        return str(error)
    where = f"{error.filename}: " if error.filename else ""
    return f"{where}{error.strerror or error}.\nCheck the path, its permissions and free space."


def _print(outcome: Outcome, as_json: bool) -> None:
    if as_json:
        import json

        import msgspec

        print(json.dumps(msgspec.to_builtins(outcome.document, enc_hook=os.fspath), indent=2))
    elif outcome.text:
        print(printable(outcome.text))
    sys.stdout.flush()
