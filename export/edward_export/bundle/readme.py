"""The README that travels inside a bundle."""

import json
import re
from collections.abc import Iterator

from edward.data.samples import sample_sentences
from edward.evaluate.significance import FEW_SENTENCES
from edward.inspect import describe_cuts
from edward_runtime.bundle.manifest import Manifest, Validation
from edward_runtime.directions import languages_of

_ANDROID = {
    "native": "",
    "onnx": " and `edward.backend=onnx` in `gradle.properties`",
    "executorch": " and `edward.backend=executorch` in `gradle.properties`",
}
_APPLE = {"native": "", "onnx": " built with ONNX Runtime", "coreml": ""}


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

{"".join(_snippets(manifest))}\
`manifest.json` describes each graph's inputs and outputs. `golden.jsonl` has texts with their
token ids and translations, to check an integration against.

## Measured quality

{_quality(manifest.validation)}

## Licence and credits

{_paragraphs(terms, *manifest.credits)}
"""


def _snippets(manifest: Manifest) -> Iterator[str]:
    """One for each platform that has a runtime for its target."""
    target, first = manifest.target, manifest.directions[0]
    sample = next(iter(sample_sentences(languages_of(first)[0])), "1, 2, 3")
    text, direction = (json.dumps(each, ensure_ascii=False) for each in (sample, first))
    if target in _ANDROID:
        yield f"""\
On Android, with EDWARD's Kotlin library{_ANDROID[target]}, put this folder in the app's assets \
as `bundle`. Off the main thread:

```kotlin
edward.Translator.load(edward.AssetBundle(assets, "bundle")).use {{ translator ->
    println(translator.translate({text}, {direction}))
}}
```

"""
    if target in _APPLE:
        yield f"""\
On iOS and macOS, with EDWARD's Swift package{_APPLE[target]}, add the zip that an export with \
`--archive` writes to the app, as `bundle.zip`:

```swift
import Edward
import Foundation

let archive = Bundle.main.url(forResource: "bundle", withExtension: "zip")!
print(try Translator(bundle: archive).translate({text}, direction: {direction}))
```

"""
    extra = "" if target == "native" else f" and its extra `{target}`"
    yield f"""\
In Python, with `edward-runtime`{extra}, from inside this folder:

```python
from edward_runtime import Translator

print(Translator.load(".").translate({text}, direction={direction}))
```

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
