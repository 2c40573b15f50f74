"""The bundles that a checkpoint could give, and what is known of each without building it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from msgspec import structs

from edward.data.read.corpus import SamplePair
from edward.evaluate.tuning import perplexity
from edward.inference.dials import Dials
from edward.inference.reference import reference_search
from edward.model.config import ModelConfig
from edward.model.weights import count_parameters
from edward.store.checkpoint import Checkpoint, read_lexicons, vocabulary_files
from edward_bench.measure.bandwidth import BYTES_A_WEIGHT, Traffic
from edward_export.quantise.rounding import INT4_GROUP

_SHORTLISTS = (512, 1024, 2048, 4096)
_WIDTH_STEPS = 16
_PROBED_PAIRS = 64
_ACTIVE_EXPERTS = 1.4
# Guesses, in nats a token. They only order the trials: what is chosen is measured.
_LOSS_IN_INT4, _LOSS_IF_TRIMMED, _LOSS_TIMES_WORDS = 0.02, 0.01, 5.0
_LEAST_LOSS_IF_NARROWER = 0.002
_TOKENS_AT_ONCE = 4  # The encoder reads a token in about a quarter of the time of a step.


@dataclass(frozen=True)
class Recipe:
    width: int
    precision: str
    decoder_layers: int | None = None
    """None for all."""
    shortlist: int | None = None
    trimmed: bool = False

    def __str__(self) -> str:
        layers = self.decoder_layers
        parts = (
            f"width {self.width}, {self.precision}",
            layers and f"{layers} decoder layer{'s' * (layers > 1)}",
            self.shortlist and f"shortlist {self.shortlist}",
            self.trimmed and "trimmed",
        )
        return ", ".join(part for part in parts if isinstance(part, str))


@dataclass(frozen=True)
class Prospect:
    recipe: Recipe
    loss: float
    """The cross-entropy to expect."""
    least_bytes: float
    work: float
    """The weights that are read for each token."""


def survey(
    checkpoint: Checkpoint,
    trimmed: Checkpoint | None,
    pairs: Sequence[SamplePair],
    precisions: Sequence[str],
    for_speed: bool,
) -> list[Prospect]:
    """A shortlist only makes a bundle faster, so it is considered only `for_speed`."""
    config = checkpoint.model.config
    directions = list(dict.fromkeys(pair.direction for pair in pairs))
    listable = for_speed and read_lexicons(checkpoint.path).keys() >= {*directions}
    probed = pairs[:: len(pairs) // _PROBED_PAIRS + 1]
    prospects = []
    for depth in (None, *config.depths):
        losses = [_loss(checkpoint, probed, width, depth) for width in config.widths]
        # So few pairs may well rank two widths wrongly.
        for at in reversed(range(len(losses) - 1)):
            losses[at] = max(losses[at], losses[at + 1] + _LEAST_LOSS_IF_NARROWER)
        for model, width in product(filter(None, (checkpoint, trimmed)), _widths(config)):
            loss = float(np.interp(math.log(width), np.log(config.widths), losses))
            shape = structs.replace(model.model.config, depths=())
            shape = structs.replace(shape, decoder_layers=depth or config.decoder_layers)
            # Not all of them are weights of a variant: its directions are folded in.
            weights = 0.97 * count_parameters(shape, 1, width, 0).total
            tables = sum(map(len, vocabulary_files(model.vocabulary).values()))
            for precision, words in product(precisions, _shortlists(shape, listable)):
                recipe = Recipe(width, precision, depth, words, model is trimmed)
                if _is_worthwhile(recipe, config):
                    size = tables + weights * BYTES_A_WEIGHT[precision]
                    prospects.append(
                        Prospect(recipe, loss + _guessed_loss(recipe), size, _work(recipe, shape))
                    )
    return prospects


def _widths(config: ModelConfig) -> list[int]:
    """The trained ones, and those between them that int4's groups divide."""
    narrowest, widest = config.widths[0], config.widths[-1]
    step = INT4_GROUP * math.ceil(widest / _WIDTH_STEPS / INT4_GROUP)
    return sorted({*config.widths, *(w for w in range(step, widest, step) if w > narrowest)})


def _shortlists(config: ModelConfig, listable: bool) -> Iterator[int | None]:
    yield None
    if listable:
        yield from (n for n in _SHORTLISTS if config.max_length <= n <= config.vocabulary_size / 2)


def _is_worthwhile(recipe: Recipe, config: ModelConfig) -> bool:
    """Whoever must cut a model finely would quantise it first."""
    is_plain = recipe == Recipe(recipe.width, recipe.precision) and recipe.width in config.widths
    return is_plain or recipe.precision.startswith("int")


def _loss(
    checkpoint: Checkpoint, pairs: Sequence[SamplePair], width: int, depth: int | None
) -> float:
    dials = Dials(decoder_layers=depth)
    search = reference_search(checkpoint.model, checkpoint.vocabulary, width, dials)
    return math.log(perplexity(search, checkpoint.directions, pairs))


def _guessed_loss(recipe: Recipe) -> float:
    unlisted = _LOSS_TIMES_WORDS / recipe.shortlist if recipe.shortlist else 0
    return (
        _LOSS_IN_INT4 * (recipe.precision == "int4") + _LOSS_IF_TRIMMED * recipe.trimmed + unlisted
    )


def _work(recipe: Recipe, config: ModelConfig) -> float:
    active = min(_ACTIVE_EXPERTS, config.experts)
    traffic = Traffic.of(config, recipe.width, "int8", active, recipe.shortlist)
    return traffic.step + traffic.encode / _TOKENS_AT_ONCE
