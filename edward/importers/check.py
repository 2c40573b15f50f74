"""Whether an import really translates. The gate cannot tell, since its reference is the import."""

from dataclasses import dataclass, replace

from edward.data.samples import sample_languages, sample_sentences
from edward.evaluate.metrics import chrf
from edward.importers.directions import TWO_SCRIPTS, Direction
from edward_runtime.search.search import Search

# Text of the right language scores 15 chrF against any other, or 1 in Chinese. So the bar is
# what the same output scores against the other sentences' references, plus this.
_LEAST_GAIN = 4.0
_OTHER_LANGUAGE = 1.3  # A close relative scores up to about as much as the language itself.


@dataclass(frozen=True)
class Trial:
    direction: Direction
    chrf: float
    fault: str
    """Empty if the direction works."""


def try_direction(search: Search, index: int, direction: Direction) -> Trial | None:
    """On the packaged sentences; None if they lack one of its languages."""
    sources, references = map(sample_sentences, direction.languages)
    if not (sources and references):
        return None
    vocabulary = search.vocabulary
    ids = [vocabulary.encode(source)[: search.longest_source] for source in sources]
    outputs = list(map(vocabulary.decode, search.run(ids, index)))
    source, target = direction.languages
    if target in TWO_SCRIPTS:  # Only what it writes tells which.
        scripts = (f"{target}_{script}" for script in TWO_SCRIPTS[target])
        target = max(scripts, key=lambda one: chrf(outputs, sample_sentences(one)))
        direction = replace(direction, languages=(source, target))
        references = sample_sentences(target)
    score, unrelated = chrf(outputs, references), chrf(outputs, references[1:] + references[:1])
    best, language = max((chrf(outputs, sample_sentences(one)), one) for one in sample_languages())
    if best > _OTHER_LANGUAGE * score and best > unrelated + 3 * _LEAST_GAIN:
        fault = f"it writes {language}"
    elif score < unrelated + _LEAST_GAIN:
        fault = f"it scores {score:.1f} chrF, no more than unrelated text"
    else:
        return Trial(direction, score, "")
    return Trial(direction, score, f"{fault}, such as {outputs[1][:80]!r} for {sources[1]!r}")
