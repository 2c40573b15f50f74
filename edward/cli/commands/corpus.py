from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.options import argument, option, setting
from edward.cli.shared_flags import LayoutFlags
from edward.cli.tables import table

_PREVIEW_CHARACTERS = 48


class Corpus(LayoutFlags, Command):
    """Preview, clean and convert a corpus."""

    location: str = argument("CORPUS", "a folder, a prefix, or a file with both languages")
    direction: str = option("--direction D", "such as de-en (default: its two languages)")
    settings: list[str] = option("--set KEY=VALUE", "turn a rule off: clean.copy=false", setting)
    output: str = option("--output PATH", "write the kept pairs, by split: a .jsonl or a folder")
    dropped: str = option("--dropped FILE.jsonl", "write the other pairs, each with its reason")

    def run(self, console: Console) -> Outcome:
        from edward.corpus import corpus
        from edward.data.prepare.cleaning import describe_dropped

        options = self.keywords(Corpus)
        options["settings"] = dict(options.get("settings", ()))
        report = corpus(self.location, **options, layout=self.layout, progress=console)
        rows = [[_shortened(text) for text in pair] for pair in report.preview]
        splits = ", ".join(f"{count:,} {split}" for split, count in report.splits.items())
        lines = [
            table(report.direction.split("-"), rows, text_columns=2),
            "",
            f"{report.pairs:,} pairs: {splits}. Dropped: {describe_dropped(report.dropped)}.",
        ]
        if report.outputs:
            lines.append(f"Written to {', '.join(map(str, report.outputs.values()))}.")
        if self.dropped:
            lines.append(f"What is dropped is in {self.dropped}.")
        return Outcome(report, "\n".join(lines))


def _shortened(text: str) -> str:
    return text if len(text) <= _PREVIEW_CHARACTERS else f"{text[: _PREVIEW_CHARACTERS - 1]}…"
