"""Text that a variant writes itself, to calibrate on.

No corpus is needed, and the gate's sentences stay unseen.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count
from math import prod

import torch
from torch import Tensor

from edward_export.variant.cut import Variant
from edward_runtime.directions import languages_of
from edward_runtime.text.vocabulary import Vocabulary

# A Hessian needs many more tokens than it has inputs, so a larger model writes more.
_FEWEST_SENTENCES, _MOST_SENTENCES = 128, 256
_LENGTH, _ROUNDS, _CHOICES = 20, 4, 8


@dataclass(frozen=True)
class Text:
    direction_1: Tensor
    source_bs: Tensor
    fed_bt: Tensor
    """The opening, and the translation after it."""

    def first(self, sentences: int) -> "Text":
        return Text(self.direction_1, self.source_bs[:sentences], self.fed_bt[:sentences])


def write_calibration_text(
    variant: Variant, vocabulary: Vocabulary, directions: Sequence[str]
) -> list[Text]:
    """Translate random pieces. A translation is more like language, so it is the next source."""
    config, seeded = variant.model.config, torch.Generator().manual_seed(0)
    room = config.max_length - max(vocabulary.frame_length, vocabulary.opening_length)
    rounds = max(_ROUNDS, len(directions))
    sentences = min(max(config.size, _FEWEST_SENTENCES), _MOST_SENTENCES) // rounds + 1
    shape, texts = (sentences, min(_LENGTH, room)), []
    written: dict[str, Tensor] = {}
    for direction in (number % len(directions) for number in range(rounds)):
        source, target = languages_of(directions[direction])
        said_bt = written.pop(source) if source in written else _draw(vocabulary, shape, seeded)
        source_bs = torch.tensor([vocabulary.frame(ids, direction) for ids in said_bt.tolist()])
        direction_1 = torch.tensor([direction])
        step = _stepper(variant, source_bs, direction_1)
        tokens = [torch.full((sentences,), token) for token in vocabulary.opening(direction)]
        for token_b in tokens[:-1]:
            step(token_b)
        for _ in range(shape[1]):
            logit_bk, token_bk = step(tokens[-1]).topk(_CHOICES)
            choice_b1 = torch.multinomial(logit_bk.softmax(-1), 1, generator=seeded)
            tokens.append(token_bk.gather(1, choice_b1)[:, 0])
        texts.append(Text(direction_1, source_bs, torch.stack(tokens[:-1], dim=1)))
        if vocabulary.is_shared:
            written[target] = torch.stack(tokens[-shape[1] :], dim=1)
    return texts


def _draw(vocabulary: Vocabulary, shape: tuple[int, int], seeded: torch.Generator) -> Tensor:
    """By Zipf's law, since a vocabulary lists its commonest pieces first."""
    piece_n = torch.tensor(list(vocabulary.source.piece_ids().values()))
    weight_n = 1 / (torch.arange(len(piece_n)) + 3)
    return piece_n[torch.multinomial(weight_n, prod(shape), True, generator=seeded)].view(shape)


def predictions(variant: Variant, texts: Sequence[Text]) -> Tensor:
    """The log-probabilities after each token that is fed, as [token, vocabulary]."""
    logits: list[Tensor] = []
    for text in texts:
        logits += map(_stepper(variant, text.source_bs, text.direction_1), text.fed_bt.T)
    return torch.cat(logits).log_softmax(-1)


def _stepper(
    variant: Variant, source_bs: Tensor, direction_1: Tensor
) -> Callable[[Tensor], Tensor]:
    real_bs = source_bs >= 0
    memories = variant.encode(source_bs, real_bs, direction_1)
    pasts, positions = variant.model.empty_pasts(memories), count()

    def step(token_b: Tensor) -> Tensor:
        position_1 = torch.tensor([next(positions)])
        state_bd, pasts[:] = variant.state(
            token_b, position_1, real_bs, direction_1, memories, pasts
        )
        return variant.logits(state_bd)

    return step
