"""The reference: a checkpoint run in PyTorch, as one more backend of the one search."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor

from edward.inference.dials import AS_TRAINED, Dials
from edward.model.attention import KeysValues, padding_bias
from edward.model.block import Pass
from edward.model.roster import decode_roster, mean_prediction
from edward.model.transformer import Transformer
from edward_runtime.search.backend import Floats, Ids
from edward_runtime.search.search import Search
from edward_runtime.text.vocabulary import Vocabulary


def reference_search(
    model: Transformer, vocabulary: Vocabulary, width: int, dials: Dials = AS_TRAINED
) -> Search:
    """`dials` may hold no "auto": `edward.evaluate.tuning` settles those."""
    config = model.config
    config.check_width(width, dials.untrained_width)
    dials.check(config)
    backend = Reference(model.at_depth(dials.decoder_layers), width, dials)
    return Search(backend, vocabulary, config.max_length)


@dataclass(frozen=True)
class Reference:
    model: Transformer
    """Already at its depth."""
    width: int
    dials: Dials = AS_TRAINED

    @property
    def name(self) -> str:
        return f"torch {torch.__version__}"

    @property
    def device(self) -> torch.device:
        return self.model.embedding.tokens.device

    @cached_property
    def noise_plne(self) -> Tensor | None:
        """The roster's, by position and decoder layer; None without a roster."""
        roster, config = self.dials.roster(), self.model.config
        if roster.routings == 1:
            return None
        shape = (config.max_length, config.decoder_layers, config.experts)
        return torch.from_numpy(roster.noise(config.roster_noise, *shape)).to(self.device)

    def encode(self, source_bs: Ids, length_b: Ids, direction: int) -> "_Decoding":
        return _Decoding(self, source_bs, length_b, direction)


class _Decoding:
    @torch.inference_mode()
    def __init__(self, reference: Reference, source_bs: Ids, length_b: Ids, direction: int) -> None:
        self._reference, model, device = reference, reference.model, reference.device
        self._direction_b = torch.full((len(source_bs),), direction, device=device)
        position_s = torch.arange(source_bs.shape[1], device=device)
        real_bs = position_s < self._tensor(length_b)[:, None]
        self._source_bias = padding_bias(real_bs)
        x_bsd = model.embedding(self._tensor(source_bs), position_s, self._direction_b)
        self._memories = model.encode(x_bsd, self._source_bias, model.mixer(real_bs, self._pass()))
        self._pasts = [(key[:, :, :0], value[:, :, :0]) for key, value in self._memories]
        self._position_1 = position_s[:1]

    @torch.inference_mode()
    def step(self, token_b: Ids) -> Floats:
        embedding, noise_plne = self._reference.model.embedding, self._reference.noise_plne
        x_b1d = embedding(self._tensor(token_b)[:, None], self._position_1, self._direction_b)
        if noise_plne is None:
            x_b1d, self._pasts = self._decode(x_b1d)
            logits_bv = embedding.logits(x_b1d)[:, 0]
        else:
            position = self._pasts[0][0].size(2)
            x_bnd, self._pasts = self._decode_roster(x_b1d, noise_plne[position])
            logits_bv = mean_prediction(embedding.logits(x_bnd))
        self._position_1 = self._position_1 + 1
        return logits_bv.cpu().numpy()

    @torch.inference_mode()
    def select(self, rows: Ids) -> None:
        row_b = self._tensor(rows)
        self._direction_b, self._source_bias = self._direction_b[row_b], self._source_bias[row_b]
        self._memories, self._pasts = _rows(self._memories, row_b), _rows(self._pasts, row_b)

    def _decode(self, x_b1d: Tensor) -> tuple[Tensor, list[KeysValues]]:
        model = self._reference.model
        mix = model.mixer(x_b1d.new_ones(len(x_b1d), 1), self._pass())
        bias = model.step_bias(self._position_1, self._pasts[0])
        return model.decode(x_b1d, self._pasts, bias, self._memories, self._source_bias, mix)

    def _decode_roster(self, x_b1d: Tensor, noise_lne: Tensor) -> tuple[Tensor, list[KeysValues]]:
        model, run, routings = self._reference.model, self._pass(), noise_lne.shape[1]
        real_bn = x_b1d.new_ones(len(x_b1d), routings)
        mixes = [model.mixer(real_bn, replace(run, noise_te=noise_ne)) for noise_ne in noise_lne]
        caches = (self._pasts, self._memories, self._source_bias)
        return decode_roster(model, x_b1d, self._position_1, *caches, mixes, routings)

    def _pass(self) -> Pass:
        reference = self._reference
        # Picking out each expert's tokens would make the host wait for the device in every block.
        dense = reference.device.type != "cpu"
        return Pass(reference.width, self._direction_b, dense, dials=reference.dials)

    def _tensor(self, ids: Ids) -> Tensor:
        return torch.from_numpy(ids).to(self._reference.device)


def _rows(cache: Sequence[KeysValues], row_b: Tensor) -> list[KeysValues]:
    return [(key[row_b], value[row_b]) for key, value in cache]
