from edward.cli.command import Command, Outcome, refuse_overwriting
from edward.cli.console import Console
from edward.cli.options import argument, option, switch


class Report(Command):
    """Write an HTML page about bundles, measurements and runs."""

    paths: list[str] = argument(
        "PATH",
        "a bundle, a run, the JSON of bench, fit or evaluate, or a folder of them "
        "(default: ./bundles and the newest run)",
        required=False,
    )
    out: str = option("--out FILE", "default: report.html; a .svg gets the main plot alone")
    no_measure: bool = switch("--no-measure", "show only what is saved, and run no bundle")

    def run(self, console: Console) -> Outcome:
        from edward_bench import report

        paths, options = self.paths or (), self.keywords(Report, "no_measure")
        refuse_overwriting(self.out, *paths)
        written = report(*paths, **options, measure=not self.no_measure, progress=console)
        return Outcome(written, f"Wrote {written.path}.")
