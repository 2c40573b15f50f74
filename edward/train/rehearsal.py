"""Rehearsal: while a model learns something new, it is held to what its parent predicts.

The text is the parent's own writing. A few random pieces, once translated, are much like a
sentence, and translated back they make a pair; a real sentence needs only the second step.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain
from random import Random

import torch

from edward.data.prepare.batches import Batch, collate
from edward.data.prepare.overlap import HeldOut
from edward.data.prepare.tokenized import Example
from edward.data.prepare.training_data import TrainingText
from edward.data.prepare.vocabulary import PLACEHOLDERS, prefix_length, stand_ins, uniform_sample
from edward.data.read.corpus import Pair, SamplePair
from edward.data.read.dropped import Dropped
from edward.inference.reference import reference_search
from edward.model.transformer import Transformer
from edward.store.checkpoint import Checkpoint
from edward.train.novelty import usual_shares
from edward.train.settings.config import TrainConfig
from edward.train.texts import Text, lines_in
from edward_runtime.directions import languages_of
from edward_runtime.errors import EdwardError
from edward_runtime.search.search import length_batches

# A pool of pairs fills about half this many batches, and so each pair is met twice.
_BATCHES_OF_POOL = 16
_TOKENS_FOR_A_SEED = 4
_DIRECTIONS_OF_POOL = 4
_REAL_SHARE = 0.75
_SPAN_SHARE = 0.04
_RANDOM_PIECES = (3, 14)
_POOLS_OF_TEXT, _REAL_TEXT = 12, 10_000
_MOST_SENTENCES, _LONGEST_SENTENCE = 100_000, 400  # Of a language; they bound the memory.


def real_sentences(
    parent: Checkpoint, texts: Sequence[Text], own: TrainingText | None
) -> dict[str, list[str]]:
    """A sample in each of the parent's languages, from `texts` and from the run's `own`."""
    found, used = {}, set[str]()
    for language in sorted({side for one in parent.directions for side in languages_of(one)}):
        readers = {text.name: read for text in texts if (read := lines_in(text, language))}
        lines = chain(
            *(read() for read in readers.values()), own.sentences_in(language) if own else ()
        )
        usable = (line for line in lines if line.strip() and len(line) <= _LONGEST_SENTENCE)
        found[language] = uniform_sample(usable, _MOST_SENTENCES)
        used.update(readers)
    if idle := [text.name for text in texts if text.name not in used]:
        raise EdwardError(
            f"{idle[0]} has no text in {' or '.join(found)}, so it cannot be rehearsed.\n"
            "Give `rehearse` text in a language that the model knows."
        )
    return found


@dataclass
class Rehearsal:
    parent: Checkpoint
    sentences: Mapping[str, Sequence[str]]
    """Real text, for those of the parent's languages that there is some in."""
    held_out: HeldOut
    config: TrainConfig
    _pools: dict[int, list[Batch]] = field(default_factory=dict)

    def parent_on(self, device: torch.device) -> Transformer:
        """A search changes its shapes at every token, so for XLA a copy stays on the CPU."""
        model = self.parent.model
        return (copy.deepcopy(model) if device.type == "xla" else model).to(device)

    def batch(self, number: int) -> Batch:
        """It follows from the seed and `number` alone, so a resumed run needs no stored text."""
        pool, place = divmod(number, _BATCHES_OF_POOL)
        if pool not in self._pools:
            self._pools = {pool: self._batches(pool)}
        batches, widths = self._pools[pool], self.parent.model.config.widths
        return replace(batches[place % len(batches)], rehearsed_at=widths[number % len(widths)])

    def pairs(self, pool: int) -> list[SamplePair]:
        """In a few of the parent's directions, which take turns from pool to pool."""
        known, random = self.parent.directions, Random(f"{self.config.seed}/{pool}")
        turns = min(len(known), _DIRECTIONS_OF_POOL)
        seeds = self.config.batch_tokens // (_TOKENS_FOR_A_SEED * turns) + 1
        pairs = []
        for turn in range(turns):
            direction = known[(pool * turns + turn) % len(known)]
            back = "-".join(reversed(languages_of(direction)))
            is_real = [bool(self.sentences.get(language)) for language in languages_of(direction)]
            if back in known and is_real == [False, True]:
                direction, back = back, direction
            written = self._written(direction, back, seeds, random)
            for source, target in self.held_out.others(written, Dropped()):
                pairs.append(SamplePair(direction, source, target))
                if back in known:
                    pairs.append(SamplePair(back, target, source))
        return pairs

    def text(self) -> list[str]:
        """Enough of it to show how the parent's languages are spelt."""
        written = (pair.source for pool in range(_POOLS_OF_TEXT) for pair in self.pairs(pool))
        return [*written, *chain(*(lines[:_REAL_TEXT] for lines in self.sentences.values()))]

    def _written(self, direction: str, back: str, count: int, random: Random) -> list[Pair]:
        real = self.sentences.get(languages_of(direction)[0], ())
        sources = random.sample(real, min(len(real), round(_REAL_SHARE * count)))
        made_up = [self._random_text(random) for _ in range(count - len(sources))]
        if back in self.parent.directions:
            made_up = [text for _, text in self._translated(made_up, back)] or made_up
        sources = [self._with_span(source, random) for source in (*sources, *made_up)]
        return self._translated(sources, direction)

    def _random_text(self, random: Random) -> str:
        pieces, bounds = self._zipf
        drawn = random.choices(pieces, cum_weights=bounds, k=random.randint(*_RANDOM_PIECES))
        return "".join(drawn).replace("▁", " ").strip()

    def _with_span(self, text: str, random: Random) -> str:
        """Copying what stands in for a URL or a tag is a skill to keep too."""
        if not (words := text.split()) or random.random() >= _SPAN_SHARE:
            return text
        words[random.randrange(len(words))] = random.choice(self._stand_ins)
        return " ".join(words)

    def _translated(self, texts: Sequence[str], direction: str) -> list[Pair]:
        """Without those that the parent says nothing to, or never stops at."""
        parent, vocabulary = self.parent, self.parent.vocabulary
        search = reference_search(parent.model, vocabulary, parent.model.config.widths[-1])
        sources, pairs = [vocabulary.encode(text)[: search.longest_source] for text in texts], []
        for rows in length_batches(sources):
            outputs = search.run([sources[row] for row in rows], parent.directions.index(direction))
            pairs += [
                (texts[row], vocabulary.decode(output))
                for row, output in zip(rows, outputs, strict=True)
                if 0 < len(output) < search.length_cap(sources[row])
            ]
        return pairs

    def _batches(self, pool: int) -> list[Batch]:
        vocabulary, known = self.parent.vocabulary, self.parent.directions
        room = self.parent.model.config.max_length - prefix_length(vocabulary) - 1
        examples = [
            Example(
                vocabulary.encode(pair.source)[:room],
                vocabulary.target.encode(pair.target)[:room],
                known.index(pair.direction),
            )
            for pair in self.pairs(pool)
        ]
        groups: list[list[Example]] = [[]]
        # A parent that is barely trained may have written nothing.
        for example in sorted(examples, key=lambda one: one.length) or [Example([], [], 0)]:
            if groups[-1] and (len(groups[-1]) + 1) * example.length > self.config.batch_tokens:
                groups.append([])
            groups[-1].append(example)
        if len(groups) > 1:  # The last has a few long examples, which would weigh as a full batch.
            groups.pop()
        Random(pool).shuffle(groups)
        return [collate(group, vocabulary) for group in groups]

    @cached_property
    def _zipf(self) -> tuple[list[str], list[float]]:
        pieces = [piece for piece in self.parent.vocabulary.pieces() if piece not in PLACEHOLDERS]
        return pieces, usual_shares(len(pieces)).cumsum().tolist()

    @cached_property
    def _stand_ins(self) -> tuple[str, ...]:
        return stand_ins(self.parent.vocabulary)
