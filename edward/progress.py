"""How long work tells its caller where it stands."""


class Progress:
    """Ignores everything. The command line passes a subclass that shows it."""

    def note(self, message: str) -> None:
        """A fact worth keeping on screen."""

    def status(self, message: str, done: float | None = None) -> None:
        """What is going on now and, if known, the share of it that is done."""


SILENT = Progress()
