from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.options import argument, switch
from edward.cli.shared_flags import LayoutFlags
from edward.cli.tables import megabytes


class Shortlist(LayoutFlags, Command):
    """Learn a checkpoint's shortlist from a corpus."""

    checkpoint: str = argument("CHECKPOINT", "to which the shortlist is added")
    corpora: list[str] = argument("CORPUS", "parallel text like that to be translated")
    overwrite: bool = switch("--overwrite", "replace these directions' lists, and do not add")

    def run(self, console: Console) -> Outcome:
        from edward.shortlist import learn_shortlist

        result = learn_shortlist(
            self.checkpoint,
            self.corpora,
            layout=self.layout,
            overwrite=self.overwrite,
            progress=console,
        )
        learned = ", ".join(result.directions)
        return Outcome(result, f"Wrote {result.path} ({megabytes(result.bytes)}), for {learned}.")
