"""Notes and progress, on stderr."""

import io
import os
import sys
from collections.abc import Callable
from threading import Timer
from time import monotonic
from typing import TYPE_CHECKING

from edward.cli.flags import FlagNames
from edward.progress import Progress

if TYPE_CHECKING:
    from rich.live import Live


class Console(Progress):
    """A terminal gets one status line, redrawn in place; a log gets a line now and then."""

    def __init__(
        self,
        verbose: bool = False,
        flags: FlagNames | None = None,
        clock: Callable[[], float] = monotonic,
    ) -> None:
        self.reword = (flags or FlagNames({})).reword
        self._verbose, self._clock, self._stderr = verbose, clock, _Stderr()
        self._terminal = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
        self._shown_at = clock()
        self._began: tuple[float, float] | None = None
        self._live: Live | None = None
        self._pending: Timer | None = None

    def note(self, message: str) -> None:
        self.quote(self.reword(message))

    def error(self, message: str) -> None:
        self.note("error: " + message.replace("\n", "\n       "))

    def quote(self, text: str) -> None:
        """Users' or another program's text, in which backticks mean nothing."""
        self.clear()
        self._stderr.write(printable(text) + "\n")

    def noise(self, line: str) -> None:
        if self._verbose:
            self.quote(line)

    def status(self, message: str, done: float | None = None) -> None:
        now = self._clock()
        if done is not None:
            message = f"{self._share_and_time_left(min(done, 1.0), now)}  {message}"
        self._cancel_pending()
        early = self._shown_at + (0.1 if self._terminal else 15) - now
        if early <= 0 or (done is None and self._terminal):
            self._shown_at = now
            self._draw(message, done) if self._terminal else self.quote(message)
        elif done is None:  # A stage, and perhaps the last word for minutes.
            self._pending = Timer(early, self.status, [message])
            self._pending.daemon = True
            self._pending.start()

    def clear(self) -> None:
        self._cancel_pending()
        if live := self._live:
            self._live = None
            live.stop()

    def _draw(self, message: str, done: float | None) -> None:
        from rich import console, live, progress_bar, table, text

        row = table.Table.grid(padding=(0, 1))
        bar = [] if done is None else [progress_bar.ProgressBar(1, done, width=16)]
        row.add_row(*bar, text.Text(printable(message), no_wrap=True, overflow="ellipsis"))
        self._live = self._live or live.Live(
            console=console.Console(file=self._stderr, force_terminal=True),
            auto_refresh=False,
            transient=True,
            redirect_stdout=False,
            redirect_stderr=False,
        )
        self._live.start()
        self._live.update(row, refresh=True)

    def _cancel_pending(self) -> None:
        if self._pending:
            self._pending.cancel()

    def _share_and_time_left(self, done: float, now: float) -> str:
        if self._began is None or done < self._began[1]:
            self._began = (now, done)
        since, done_then = self._began
        if done == done_then:
            return f"{done:4.0%}"
        minutes, seconds = divmod(round((now - since) * (1 - done) / (done - done_then)), 60)
        return f"{done:4.0%}  {minutes}:{seconds:02} left"


class _Stderr(io.StringIO):
    """Ctrl-C also ends a `tee`, and a terminal can hang up, but a run must still get to save."""

    @property
    def encoding(self) -> str:  # type: ignore[override]
        return sys.stderr.encoding

    def write(self, text: str) -> int:
        try:
            print(text, end="", file=sys.stderr, flush=True)
        except OSError:
            silence(sys.stderr.fileno())
        return len(text)


def silence(descriptor: int) -> None:
    """Send a stream to nowhere."""
    os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
    os.set_inheritable(descriptor, True)


def printable(text: str) -> str:
    """Users' text with control characters spelt out, so that it cannot steer the terminal."""
    return text.translate(_SPELT_OUT)


_CONTROLS = (*range(0x0A), *range(0x0B, 0x20), *range(0x7F, 0xA0), 0x2028, 0x2029)
_SPELT_OUT = {code: ascii(chr(code))[1:-1] for code in _CONTROLS}
