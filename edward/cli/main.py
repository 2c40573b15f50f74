"""Parses the command line, runs one command, and turns its end into an exit status."""

import atexit
import io
import json
import logging
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import typer

from edward.cli.command import BAD_INPUT, INTERRUPTED, Command, Outcome, Parser
from edward.cli.commands.bench import Bench
from edward.cli.commands.corpus import Corpus
from edward.cli.commands.devices import Devices
from edward.cli.commands.evaluate import Evaluate
from edward.cli.commands.export import Export
from edward.cli.commands.fit import Fit
from edward.cli.commands.import_ import Import
from edward.cli.commands.inspect import Inspect
from edward.cli.commands.report import Report
from edward.cli.commands.serve import Serve
from edward.cli.commands.shortlist import Shortlist
from edward.cli.commands.train import Train
from edward.cli.commands.translate import Translate
from edward.cli.commands.validate import Validate
from edward.cli.console import Console, printable, silence
from edward.cli.flags import FlagNames
from edward.signals import on_stop_signals
from edward_runtime import EdwardError, __version__

_COMMANDS = (
    *(Train, Import, Shortlist, Export, Validate, Translate, Evaluate),
    *(Bench, Devices, Fit, Report, Serve, Inspect, Corpus),
)
_MESSAGE_FIELDS = {"error", "errors", "failures", "notes", "remedy"}


def _version(wanted: bool) -> None:
    if wanted:
        print(f"edward {__version__}")
        raise typer.Exit


def _edward(_: bool = typer.Option(False, "--version", callback=_version)) -> None:
    """Train one elastic translation model, and put any width of it on a phone."""


def parser(commands: Sequence[type[Command]] = _COMMANDS) -> Any:
    """Its help is plain, since rich's takes longer to load than all the rest."""
    settings = {"help_option_names": ["-h", "--help"], "max_content_width": 100}
    app = typer.Typer(rich_markup_mode=None, add_completion=len(commands) > 1)
    if len(commands) > 1:
        # Were these None, typer would load pydantic before it shows a command's help.
        off = dict.fromkeys(["help", "install_completion", "show_completion"], False)
        app.callback(context_settings=settings | {"default_map": off}, no_args_is_help=True)(
            _edward
        )
    for command in commands:
        app.command(command.__name__.lower(), cls=Parser, context_settings=settings)(command)
    return typer.main.get_command(app)


def main(
    argv: Sequence[str] | None = None,
    name: str = "edward",
    commands: Sequence[type[Command]] = _COMMANDS,
) -> int:
    _open_closed_streams()
    program = parser(commands)
    try:
        command = program.main(argv, name, standalone_mode=False)
    except typer.TyperException as error:
        error.show()  # type: ignore[attr-defined]
        return BAD_INPUT
    if not isinstance(command, Command):  # It only showed help, or the like.
        return command
    console = Console(command.verbose, FlagNames(getattr(program, "commands", {name: program})))
    if not command.verbose:
        warnings.simplefilter("ignore")
        logging.disable(logging.WARNING)
        atexit.register(silence, 2)  # LiteRT logs from native code as it is freed.
    # PyTorch's threads spin for so long by default that on a busy machine they all but stop.
    if "OMP_WAIT_POLICY" not in os.environ:
        os.environ.setdefault("GOMP_SPINCOUNT", "3000")
    outcome = Outcome(None, "")
    try:
        with on_stop_signals(signal.default_int_handler):  # Unwinding clears staged output.
            outcome = command.run(console)
            _print(outcome, command.json, console)
        return outcome.status
    except BrokenPipeError:
        return outcome.status
    except (EdwardError, OSError) as error:
        if command.verbose:
            logging.getLogger("edward").exception("The error arose here:")
        console.error(_explain(error))
        with suppress(OSError):
            _print(Outcome({"error": _explain(error)}, ""), command.json, console)
        return BAD_INPUT
    except KeyboardInterrupt as interruption:
        console.note(f"Interrupted. {interruption}".strip())
        return INTERRUPTED
    finally:
        console.clear()
        try:
            sys.stdout.flush()
        except OSError:  # Python would complain again at exit.
            silence(sys.stdout.fileno())


def _open_closed_streams() -> None:
    """Otherwise the next file to be opened would take the descriptor, and get what is printed."""
    for descriptor, name in enumerate(("stdin", "stdout", "stderr")):
        if getattr(sys, name) is None:
            silence(descriptor)
            setattr(sys, name, os.fdopen(descriptor, "w" if descriptor else "r"))
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _explain(error: Exception) -> str:
    if not isinstance(error, OSError):
        return str(error)
    where = f"{error.filename}: " if error.filename else ""
    return f"{where}{error.strerror or error}.\nCheck the path, its permissions and free space."


def _print(outcome: Outcome, as_json: bool, console: Console) -> None:
    def reworded(value: object, field: str = "") -> object:
        if isinstance(value, dict):
            by_name = field in _MESSAGE_FIELDS
            return {key: reworded(item, field if by_name else key) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [reworded(item, field) for item in value]
        return console.reword(str(value)) if value and field in _MESSAGE_FIELDS else value

    console.clear()
    if as_json:
        import msgspec

        document = msgspec.to_builtins(outcome.document, enc_hook=os.fspath)
        print(json.dumps(reworded(document), indent=2), flush=True)
    elif outcome.text:
        print(printable(outcome.text), flush=True)
