from edward.cli.command import MISSED_GATE, Command, Outcome
from edward.cli.commands import gate
from edward.cli.console import Console
from edward.cli.options import argument, option, paths
from edward.cli.shared_flags import GateFlags, LayoutFlags
from edward.cli.tables import table


class Validate(GateFlags, LayoutFlags, Command):
    """Run a bundle beside the checkpoint that it came from."""

    bundle: str = argument("BUNDLE", "as export wrote it")
    checkpoint: str = option("--checkpoint CHECKPOINT", "default: where it lay at the export")
    corpus: list[str] = paths(
        "--corpus CORPUS,…", "default: the checkpoint's sample, or packaged text"
    )
    device: str = option("--device NAME", "translate with edward-run on host, or on a phone")
    runner: str = option("--runner PATH", "a prebuilt edward-run")

    def run(self, console: Console) -> Outcome:
        from edward_bench import validate

        options, layout = self.keywords(Validate), self.layout
        verdict = validate(self.bundle, **options, layout=layout, gate=self.gate, progress=console)
        if not verdict.passed:
            gate.show_failure(self.bundle, verdict, console)
        text = table(["bundle", *gate.HEADER], gate.rows([self.bundle], verdict))
        status = 0 if verdict.passed else MISSED_GATE
        return Outcome(verdict, f"{text}\n\n{gate.footnote(verdict)}", status)
