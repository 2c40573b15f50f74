from edward.cli.command import MISSED_GATE, Command, Flags, Outcome
from edward.cli.console import Console
from edward.cli.options import argument, listing, number, option, positive, switch
from edward.cli.shared_flags import (
    BEAM,
    DEVICE,
    SAMPLES,
    TUNE_ON,
    UNTRAINED_WIDTH,
    DialFlags,
    LayoutFlags,
)


class ThresholdFlags(Flags):
    """Thresholds for every result, which exit with 3 if they are missed"""

    min_bleu: float = option("--min-bleu BLEU", "the least BLEU", number)
    min_chrf: float = option("--min-chrf CHRF", "the least chrF", number)
    max_ter: float = option("--max-ter TER", "the greatest TER", number)
    max_drop: float = option("--max-drop CHRF", "the most that is lost against --baseline", number)


class Evaluate(ThresholdFlags, DialFlags, LayoutFlags, Command):
    """Score a model on test corpora with BLEU, chrF and TER."""

    model: str = argument("MODEL", "a bundle, a checkpoint, 'starter', or a file of translations")
    corpora: list[str] = argument("CORPUS", "a folder of splits, a prefix, or a file")
    directions: list[str] = listing("--direction D,…", "default: all that both have")
    widths: list[int] = listing("--width N,…", "default: all trained widths", positive)
    untrained_width: bool = UNTRAINED_WIDTH
    beam: int = BEAM
    samples: int = SAMPLES
    limit: int = option("--limit N", "score only the first N sentences", positive)
    baseline: str = option("--baseline MODEL", "test each score against this one's, at its widest")
    glossary: str = option("--glossary FILE", "translate with these terms, and count those kept")
    output: str = option("--output FILE.jsonl", "write each translation with its scores")
    comet: bool = switch("--comet", "also score with COMET (an extra; untested)")
    low: int = option("--low-resource N", "below N training pairs (100000)", positive)
    high: int = option("--high-resource N", "above N training pairs (900000)", positive)
    device: str = DEVICE
    tune_on: str = TUNE_ON

    def run(self, console: Console) -> Outcome:
        from edward.cli.commands.scores import describe
        from edward.evaluate import Resources, Thresholds, averages, evaluate

        low, high, usual = self.low, self.high, Resources()
        resources = Resources(
            low or min(usual.low, high or usual.low), high or max(usual.high, low or 0)
        )
        results = evaluate(
            self.model,
            *self.corpora,
            **self.keywords(Evaluate, "low", "high", "untrained_width"),
            layout=self.layout,
            dials=self.dials(self.untrained_width),
            thresholds=Thresholds(**self.keywords(ThresholdFlags)),
            progress=console,
        )
        unknown = dict.fromkeys(one.direction for one in results if one.training_pairs is None)
        if unknown and (low or high):
            console.note(
                f"No resource group for {', '.join(unknown)}: {self.model} does not record how "
                "many pairs it was trained on."
            )
        averaged = averages(results, resources)
        document = {"results": results, "averages": averaged, "resources": resources}
        failures = [
            f"{one.corpus}, {one.direction}{f', width {one.width}' if one.width else ''}: {why}."
            for one in results
            for why in one.failures
        ]
        if failures:
            console.error("\n- ".join([f"{self.model} misses its thresholds.", *failures]))
        document |= {"passed": not failures, "failures": failures}
        return Outcome(document, describe(results, averaged), MISSED_GATE if failures else 0)
