from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.options import option
from edward.cli.shared_flags import default_model
from edward.cli.tables import table


class Inspect(Command):
    """Describe a checkpoint, a bundle or a preset."""

    model: str = default_model("MODEL", "a bundle, a checkpoint or 'starter'")
    preset: str = option("--preset NAME", "tiny, starter, phone or paper")

    def run(self, console: Console) -> Outcome:
        from edward.inspect import describe_cuts, inspect
        from edward.store.lineage import describe_lineage

        found = inspect(self.model, preset=self.preset, progress=console)
        facts = [f"{found.kind.capitalize()}, format version {found.format_version}."]
        if found.directions:
            facts.append(f"Directions: {', '.join(found.directions)}.")
        if model := found.model:
            blocks = f"{model.experts} routed experts" if model.experts else "dense"
            facts.append(
                f"Size {model.size}, {model.encoder_layers} + {model.decoder_layers} layers, "
                f"{blocks}, {model.vocabulary_size:,} pieces."
            )
            if model.depths:
                facts.append(f"Decoder depths: {', '.join(map(str, model.exits))}.")
        if found.kind == "checkpoint":
            facts.append(f"Shortlist: {', '.join(found.shortlists) or 'none'}.")
            facts += describe_lineage(found.lineage)
        if manifest := found.manifest:
            proof = "passed its gate" if manifest.validation else "not validated"
            cut = manifest.variant
            routing = f"{cut.routing} routing" if cut.active_experts else "no routing"
            made = [
                f"{manifest.target} {manifest.precision}",
                routing,
                *describe_cuts(manifest),
                proof,
            ]
            facts.append(f"{', '.join(made)}.")
        experts = "active experts (assumed)" if found.kind == "preset" else "active experts"
        header = ["width", "total parameters", "active parameters", experts]
        rows = [
            [
                variant.width,
                f"{variant.total_parameters:,}",
                f"{variant.active_parameters:,}",
                f"{variant.active_experts:.2f}",
            ]
            for variant in found.variants
        ]
        return Outcome(found, "\n".join([*facts, "", table(header, rows, 0)]))
