from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.options import argument, listing, option, paths, switch
from edward.cli.shared_flags import DEVICE, LayoutFlags


class Import(LayoutFlags, Command):
    """Turn a Hugging Face T5 or Marian model into a checkpoint."""

    source: str = argument("NAME_OR_FOLDER", "such as google-t5/t5-small")
    out: str = option("--out DIR", "the checkpoint to write", default=...)
    calibrate_on: list[str] = paths(
        "--calibrate-on CORPUS,…",
        "parallel text on which to fit narrower widths and a shortlist (default: neither)",
    )
    directions: list[str] = listing("--direction D,…", "such as en-de (default: all it lists)")
    device: str = DEVICE
    overwrite: bool = switch("--overwrite", "replace the checkpoint in --out")

    def run(self, console: Console) -> Outcome:
        from edward.importers import import_model

        options = self.keywords(Import)
        result = import_model(self.source, **options, layout=self.layout, progress=console)
        facts = (
            f"Imported {self.source} into {result.checkpoint}.",
            f"Directions: {', '.join(result.directions)}.",
            f"Widths: {', '.join(map(str, result.widths))}.",
            f"Licence: {result.licence or 'not stated'}.",
        )
        return Outcome(result, "\n".join(facts))
