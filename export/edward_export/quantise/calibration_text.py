"""Text that a variant writes itself, to calibrate on.

No corpus is needed, and the gate's sentences stay unseen.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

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
    """The start token, and the translation after it."""

    def first(self, sentences: int) -> "Text":
        return Text(self.direction_1, self.source_bs[:sentences], self.fed_bt[:sentences])


def babble(variant: Variant, vocabulary: Vocabulary) -> list[Text]:
    """Translate random pieces, and then the translations, which are more like language."""
    seeded, directions = torch.Generator().manual_seed(0), len(variant.model.embedding.directions)
    rounds = max(_ROUNDS, directions)
    length = min(_LENGTH, variant.model.config.max_length - vocabulary.frame_length)
    shape = (_SENTENCES * _ROUNDS // rounds + 1, length)
    said_bt, texts = torch.randint(len(vocabulary), shape, generator=seeded), []
    for direction in (number % directions for number in range(rounds)):
        source_bs = torch.tensor([vocabulary.frame(ids, direction) for ids in said_bt.tolist()])
        direction_1 = torch.tensor([direction])
        step = _stepper(variant, source_bs, direction_1)
        tokens = [torch.full((len(source_bs),), vocabulary.start)]
        for _ in range(length):
            tokens.append(
                torch.multinomial(step(tokens[-1]).softmax(-1), 1, generator=seeded)[:, 0]
            )
        texts.append(Text(direction_1, source_bs, torch.stack(tokens[:-1], dim=1)))
        said_bt = torch.stack(tokens[1:], dim=1)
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
    pasts = [(key[:, :, :0], value[:, :, :0]) for key, value in memories]

    def step(token_b: Tensor) -> Tensor:
        position_1 = torch.tensor([pasts[0][0].size(2)])
        logits_bv, pasts[:] = variant.step(
            token_b, position_1, real_bs, direction_1, memories, pasts
        )
        return logits_bv

    return step
