"""The reference: a checkpoint run in PyTorch, as one more backend of the one search."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from edward.inference.dials import AS_TRAINED, Dials
from edward.inference.text_rules import text_rules
from edward.model.experts import Pass
from edward.model.transformer import Transformer, mean_prediction
from edward_runtime.pack import Pack
from edward_runtime.search.backend import Floats, Ids
from edward_runtime.search.search import Search
from edward_runtime.text.vocabulary import Vocabulary
from edward_runtime.translator import Translator


def reference_search(
    model: Transformer, vocabulary: Vocabulary, width: int, dials: Dials = AS_TRAINED
) -> Search:
    """`dials` may hold no "auto": `edward.evaluate.tuning` chooses those."""
    config = model.config
    config.check_width(width, dials.untrained_width)
    dials.check(config)
    backend = Reference(model.at_depth(dials.decoder_layers), width, dials)
    return Search(backend, vocabulary, config.max_length, dials.roster().routings)


def reference_translator(
    model: Transformer,
    vocabulary: Vocabulary,
    directions: Sequence[str],
    width: int,
    dials: Dials = AS_TRAINED,
    raw: bool = False,
) -> Translator:
    """What `Translator.load` is to a bundle. A `raw` one has no text handling."""
    rules = None if raw else text_rules(vocabulary, directions)
    return Translator(Pack(reference_search(model, vocabulary, width, dials), directions, rules))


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
        self._real_bs = position_s < self._tensor(length_b)[:, None]
        self._memories = model.encode(self._tensor(source_bs), self._real_bs, self._pass())
        self._pasts, self._position = model.empty_pasts(self._memories), 0

    @torch.inference_mode()
    def step(self, token_b: Ids) -> Floats:
        model, noise_plne = self._reference.model, self._reference.noise_plne
        state_bnd, self._pasts = model.step(
            self._tensor(token_b),
            self._direction_b.new_full((1,), self._position),
            self._pasts,
            self._memories,
            self._real_bs,
            self._pass(),
            noise_lne=None if noise_plne is None else noise_plne[self._position],
        )
        self._position += 1
        logits_bnv = model.embedding.logits(state_bnd)
        logits_bv = logits_bnv[:, 0] if noise_plne is None else mean_prediction(logits_bnv)
        return logits_bv.cpu().numpy()

    @torch.inference_mode()
    def select(self, rows: Ids) -> None:
        row_b = self._tensor(rows)
        self._direction_b, self._real_bs = self._direction_b[row_b], self._real_bs[row_b]
        self._memories = [(key[row_b], value[row_b]) for key, value in self._memories]
        self._pasts = [tuple(part[row_b] for part in past) for past in self._pasts]

    def _pass(self) -> Pass:
        reference = self._reference
        # Picking out each expert's tokens would make the host wait for the device in every block.
        dense = reference.device.type != "cpu"
        return Pass(reference.width, self._direction_b, dense, dials=reference.dials)

    def _tensor(self, ids: Ids) -> Tensor:
        return torch.from_numpy(ids).to(self._reference.device)
