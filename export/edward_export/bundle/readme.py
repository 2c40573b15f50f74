"""The README that travels inside a bundle."""

import re

from edward.evaluate.significance import FEW_SENTENCES
from edward.inspect import describe_cuts
from edward_runtime.bundle.manifest import Manifest, Validation


def bundle_readme(manifest: Manifest) -> str:
    variant, engine = manifest.variant, manifest.engine
    name = _as_text(manifest.checkpoint.name)
    terms = manifest.licence or "Not stated. The terms of the model's training data apply."
    routing = f" and {variant.routing} routing" if variant.active_experts else ""
    cuts = ", ".join(describe_cuts(manifest))
    made = f" It has {cuts}." if cuts else ""
    return f"""\
# {name}, width {variant.width}, {manifest.target} {manifest.precision}

An EDWARD translation model for {_as_text(", ".join(manifest.directions))}, with \
{variant.total_parameters:,} parameters{routing}.{made}
It needs {engine.name} {engine.least_version} or later, and no file outside this folder.

```python
from edward_runtime import Translator

translator = Translator.load("path/to/this/folder")
print(translator.translate(text, direction={manifest.directions[0]!r}))
```

`manifest.json` describes each graph's inputs and outputs. `golden.jsonl` has texts with their
token ids and translations, to check an integration against.

## Measured quality

{_quality(manifest.validation)}

## Licence and credits

{_paragraphs(terms, *manifest.credits)}
"""


def _quality(validation: Validation | None) -> str:
    if validation is None:
        return "Not measured: this bundle was exported without validation."
    rows = "\n".join(
        f"| {_as_text(direction)} | {own.sentences:,} | {own.bleu:.1f} | {own.chrf:.1f} "
        f"| {own.chrf_delta:+.2f} | {own.total_chrf_delta:+.2f} | {own.identical_fraction:.1%} "
        f"| {own.top1_agreement:.1%} | {own.collapsed} of {own.long_sentences} |"
        for direction, own in validation.directions.items()
    )
    is_rough = any(own.sentences < FEW_SENTENCES for own in validation.directions.values())
    caution = " So few show that the bundle works, but not how well." if is_rough else ""
    return f"""\
Greedy search on {validation.sentences:,} sentences of {_as_text(validation.corpus)}, run with \
{validation.executed_with} on the exporting machine.{caution}

| Direction | Sentences | BLEU | chrF | Against PyTorch | Against the uncut model | Identical \
| Top-1 agreement | Long sentences collapsed |
|---|---|---|---|---|---|---|---|---|
{rows}"""


def _paragraphs(*texts: str) -> str:
    return "\n\n".join(map(_as_text, texts))


def _as_text(text: str) -> str:
    """A user's words, which Markdown must not read as markup."""
    return re.sub(r"([\\`*_\[\]<>#|&~])", r"\\\1", " ".join(text.split()))
