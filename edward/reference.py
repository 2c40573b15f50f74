"""The reference: a checkpoint run in PyTorch, as one more backend of the one search."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch

from edward.model.attention import KeysValues, padding_bias
from edward.model.block import Pass
from edward.model.transformer import Transformer
from edward_runtime.backend import Floats, Ids
from edward_runtime.search import Search
from edward_runtime.vocabulary import Vocabulary


def reference_search(model: Transformer, vocabulary: Vocabulary, width: int) -> Search:
    backend = Reference(model, model.config.check_width(width))
    return Search(backend, vocabulary, model.config.max_length)


@dataclass(frozen=True)
class Reference:
    model: Transformer
    width: int

    @property
    def name(self) -> str:
        return f"torch {torch.__version__}"

    def encode(self, source_bs: Ids, length_b: Ids, direction: int) -> "_Decoding":
        return _Decoding(self.model, self.width, source_bs, length_b, direction)


class _Decoding:
    @torch.inference_mode()
    def __init__(
        self, model: Transformer, width: int, source_bs: Ids, length_b: Ids, direction: int
    ) -> None:
        self._model, self._width, self._device = model, width, model.embedding.tokens.device
        self._direction_b = torch.full((len(source_bs),), direction, device=self._device)
        position_s = torch.arange(source_bs.shape[1], device=self._device)
        real_bs = position_s < self._tensor(length_b)[:, None]
        self._source_bias = padding_bias(real_bs)
        x_bsd = model.embedding(self._tensor(source_bs), position_s, self._direction_b)
        mix = model.mixer(real_bs, Pass(width, self._direction_b))
        self._memories = model.encode(x_bsd, self._source_bias, mix)
        self._pasts: Sequence[KeysValues | None] = [None] * len(self._memories)
        self._position_t = position_s[:1]

    @torch.inference_mode()
    def step(self, token_b: Ids) -> Floats:
        model, token_bt = self._model, self._tensor(token_b)[:, None]
        x_btd = model.embedding(token_bt, self._position_t, self._direction_b)
        real_bt = torch.ones_like(token_bt, dtype=torch.bool)
        mix = model.mixer(real_bt, Pass(self._width, self._direction_b))
        bias = model.step_bias(self._position_t, self._pasts[0])
        x_btd, self._pasts = model.decode(
            x_btd, self._pasts, bias, self._memories, self._source_bias, mix
        )
        self._position_t = self._position_t + 1
        return model.embedding.logits(x_btd)[:, 0].cpu().numpy()

    @torch.inference_mode()
    def select(self, rows: Ids) -> None:
        row_b = self._tensor(rows)
        self._direction_b, self._source_bias = self._direction_b[row_b], self._source_bias[row_b]
        self._memories = [(key[row_b], value[row_b]) for key, value in self._memories]
        self._pasts = [past and (past[0][row_b], past[1][row_b]) for past in self._pasts]

    def _tensor(self, ids: Ids) -> torch.Tensor:
        return torch.from_numpy(ids).to(self._device)
