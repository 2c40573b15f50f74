"""How long work tells its caller where it stands."""


class Progress:
    """Ignores everything. The command line passes a subclass that shows it."""

    def note(self, message: str) -> None:
        """A fact worth keeping on screen."""

    def status(self, message: str, done: float | None = None) -> None:
        """What is going on now and, if known, the share of it that is done."""

    def noise(self, line: str) -> None:
        """What another program printed."""

    def about(self, subject: str) -> "Progress":
        """For one part of the work, whose statuses then name it."""
        return _About(self, subject)


class _About(Progress):
    def __init__(self, whole: Progress, subject: str) -> None:
        self._whole, self._subject = whole, subject

    def note(self, message: str) -> None:
        self._whole.note(message)

    def status(self, message: str, done: float | None = None) -> None:
        self._whole.status(f"{self._subject}: {message}", done)

    def noise(self, line: str) -> None:
        self._whole.noise(line)


SILENT = Progress()
