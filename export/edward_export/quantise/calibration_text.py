"""Text that a variant writes itself, to calibrate on.

No corpus is needed, and the gate's sentences stay unseen.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import count

import torch
from torch import Tensor

from edward_export.variant.cut import Variant
from edward_runtime.text.vocabulary import Vocabulary

_SENTENCES, _LENGTH, _ROUNDS = 96, 14, 2


@dataclass(frozen=True)
class Text:
    direction_1: Tensor
    source_bs: Tensor
    fed_bt: Tensor
    """The opening, and the translation after it."""

    def first(self, sentences: int) -> "Text":
        return Text(self.direction_1, self.source_bs[:sentences], self.fed_bt[:sentences])


def write_calibration_text(variant: Variant, vocabulary: Vocabulary) -> list[Text]:
    """Translate random pieces, and then the translations, which are more like language."""
    seeded, directions = torch.Generator().manual_seed(0), len(variant.model.embedding.directions)
    rounds = max(_ROUNDS, directions)
    room = variant.model.config.max_length - max(vocabulary.frame_length, vocabulary.opening_length)
    length = min(_LENGTH, room)
    shape = (_SENTENCES * _ROUNDS // rounds + 1, length)
    said, texts = torch.randint(len(vocabulary.source), shape, generator=seeded).tolist(), []
    for direction in (number % directions for number in range(rounds)):
        source_bs = torch.tensor([vocabulary.frame(ids, direction) for ids in said])
        direction_1 = torch.tensor([direction])
        step = _stepper(variant, source_bs, direction_1)
        tokens = [torch.full((len(said),), token) for token in vocabulary.opening(direction)]
        for token_b in tokens[:-1]:
            step(token_b)
        for _ in range(length):
            tokens.append(
                torch.multinomial(step(tokens[-1]).softmax(-1), 1, generator=seeded)[:, 0]
            )
        texts.append(Text(direction_1, source_bs, torch.stack(tokens[:-1], dim=1)))
        said = torch.stack(tokens[-length:], dim=1).tolist()
        if not vocabulary.is_shared:
            spelt = (vocabulary.encode(vocabulary.decode(ids)) or [0] for ids in said)
            said = [(ids * length)[:length] for ids in spelt]
    return texts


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
        logits_bv, pasts[:] = variant.step(
            token_b, position_1, real_bs, direction_1, memories, pasts
        )
        return logits_bv

    return step
