"""Notes and progress on stderr; tables on stdout."""

import os
import shutil
import sys
from collections.abc import Iterable, Sequence
from threading import Timer
from time import monotonic

from edward.cli.flags import Vocabulary
from edward.progress import Progress

_BAR = 16
_SECONDS_BETWEEN = {"terminal": 0.1, "log": 15.0}


class Console(Progress):
    """A terminal gets one status line, redrawn in place; a log gets a line now and then."""

    def __init__(self, verbose: bool = False, vocabulary: Vocabulary | None = None) -> None:
        self.reword = (vocabulary or Vocabulary()).reword
        self._verbose = verbose
        self._terminal = sys.stderr.isatty()
        self._shown_at = monotonic()
        self._began: tuple[float, float] | None = None
        self._drawn = False
        self._pending: Timer | None = None

    def note(self, message: str) -> None:
        self.clear()
        _show(printable(self.reword(message)) + "\n")

    def status(self, message: str, done: float | None = None) -> None:
        now = monotonic()
        if done is not None:
            message = f"{self._bar(done, now)}  {message}"
        wait = _SECONDS_BETWEEN["terminal" if self._terminal else "log"]
        self._cancel_pending()
        if (early := self._shown_at + wait - now) > 0 and (done is not None or not self._terminal):
            if done is None:  # A stage, and perhaps the last word for minutes.
                self._pending = Timer(early, self.status, [message])
                self._pending.daemon = True
                self._pending.start()
            return
        self._shown_at = now
        if self._terminal:
            line = printable(message)[: shutil.get_terminal_size().columns - 1]
            _show(f"\r\x1b[K{line}")
            self._drawn = True
        else:
            self.note(message)

    def noise(self, line: str) -> None:
        if self._verbose:
            self.note(line)

    def clear(self) -> None:
        self._cancel_pending()
        if self._drawn:
            _show("\r\x1b[K")
            self._drawn = False

    def error(self, message: str) -> None:
        self.note("error: " + message.replace("\n", "\n       "))

    def _cancel_pending(self) -> None:
        if self._pending:
            self._pending.cancel()

    def _bar(self, done: float, now: float) -> str:
        done = min(done, 1.0)
        if self._began is None or done < self._began[1]:
            self._began = (now, done)
        since, done_then = self._began
        text = f"{done:4.0%}"
        if done > done_then:
            minutes, seconds = divmod(round((now - since) * (1 - done) / (done - done_then)), 60)
            text += f"  {minutes}:{seconds:02} left"
        filled = round(done * _BAR)
        return f"{'#' * filled}{'-' * (_BAR - filled)} {text}" if self._terminal else text


def _show(text: str) -> None:
    try:
        print(text, end="", file=sys.stderr, flush=True)
    except BrokenPipeError:  # Ctrl-C also ends a `tee`, and a run must still get to save.
        silence(sys.stderr.fileno())


def silence(descriptor: int) -> None:
    """Send a stream to nowhere. If its reader has gone, Python would complain again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), descriptor)


def printable(text: str) -> str:
    """Users' text with control characters spelt out, so that it cannot steer the terminal."""
    return "".join(
        ascii(c)[1:-1] if c != "\n" and (c < " " or "\x7f" <= c <= "\x9f") else c for c in text
    )


def table(header: Sequence[str], rows: Iterable[Sequence[object]], text_columns: int = 1) -> str:
    """The first `text_columns` are set flush left, and the figures flush right."""
    from tabulate import tabulate

    cells = [[printable(str(cell)).replace("\n", "\\n") for cell in row] for row in rows]
    align = ["left" if column < text_columns else "right" for column in range(len(header))]
    return tabulate(cells, header, disable_numparse=True, colalign=align if cells else None)


def megabytes(size: int) -> str:
    return f"{size / 1e6:.1f} MB"
