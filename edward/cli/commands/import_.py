from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.options import argument, listing, option, paths, switch
from edward.cli.shared_flags import DEVICE, LayoutFlags


class Import(LayoutFlags, Command):
    """Turn a Firefox, Marian, Opus-MT, NLLB, M2M, mBART or T5 model into a checkpoint."""

    source: str = argument(
        "NAME_OR_FOLDER",
        "firefox:de-en or firefox:de-en:tiny, a name on the Hugging Face hub, or a folder",
    )
    out: str = option("--out DIR", "the checkpoint to write", default=...)
    calibrate_on: list[str] = paths(
        "--calibrate-on CORPUS,…",
        "parallel text on which to fit narrower widths and a shortlist (default: neither)",
    )
    directions: list[str] = listing("--direction D,…", "such as en-de (default: all it lists)")
    device: str = DEVICE
    no_validate: bool = switch("--no-validate", "do not try it on the packaged sentences")
    overwrite: bool = switch("--overwrite", "replace the checkpoint in --out")

    def run(self, console: Console) -> Outcome:
        from edward.importers import import_model

        options = self.keywords(Import, "no_validate")
        options["validate"] = not self.no_validate
        result = import_model(self.source, **options, layout=self.layout, progress=console)
        scores = ", ".join(f"{direction} {chrf}" for direction, chrf in result.chrf.items())
        facts = (
            f"Imported {self.source} into {result.checkpoint}.",
            f"Directions: {', '.join(result.directions)}.",
            f"chrF on 24 packaged sentences: {scores or 'not measured'}.",
            f"Widths: {', '.join(map(str, result.widths))}.",
            f"Licence: {result.licence or 'not stated'}.",
        )
        return Outcome(result, "\n".join(facts))
