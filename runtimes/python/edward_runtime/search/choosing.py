"""From a step to the few tokens that a search wants of it."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from edward_runtime.search.backend import Decoding, Floats, Ids
from edward_runtime.search.shortlist import UNLISTED


class Chooser(Protocol):
    """Takes a decoding's steps. Each method feeds each row its token, and never gives `banned`."""

    def greatest(self, tokens: list[int], banned: int | None) -> list[int]:
        """Each row's likeliest token; of equals, the first."""

    def likeliest(self, tokens: list[int], count: int, banned: int | None) -> tuple[Ids, Floats]:
        """For each row, at least its `count` likeliest tokens, and their log-probabilities."""


def chooser_of(decoding: Decoding) -> Chooser:
    """A decoding may have a `chooser` of its own, so that its logits never enter Python."""
    return getattr(decoding, "chooser", None) or _FromLogits(decoding)


@dataclass(frozen=True)
class _FromLogits:
    decoding: Decoding

    def greatest(self, tokens: list[int], banned: int | None) -> list[int]:
        return self._logits(tokens, banned).argmax(axis=-1).tolist()

    def likeliest(self, tokens: list[int], count: int, banned: int | None) -> tuple[Ids, Floats]:
        logits_bv = self._logits(tokens, banned)
        token_bv = np.broadcast_to(np.arange(logits_bv.shape[1]), logits_bv.shape)
        return token_bv, log_softmax(logits_bv)

    def _logits(self, tokens: list[int], banned: int | None) -> Floats:
        logits_bv = self.decoding.step(np.array(tokens, dtype=np.int64))
        if banned is not None:
            logits_bv[:, banned] = UNLISTED
        return logits_bv


def log_softmax(logits_bv: Floats) -> Floats:
    shifted_bv = logits_bv - logits_bv.max(axis=-1, keepdims=True)
    shifted_bv -= np.log(np.exp(shifted_bv).sum(axis=-1, keepdims=True))
    return np.asarray(shifted_bv)
