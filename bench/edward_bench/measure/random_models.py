"""Models with random weights. They translate nothing, but cost just what trained ones do."""

from collections.abc import Sequence
from functools import cache
from hashlib import sha256
from itertools import islice, product
from pathlib import Path
from random import Random
from string import ascii_lowercase
from typing import Any

import torch
from sentencepiece import sentencepiece_model_pb2
from torch import nn

from edward.data.prepare.batches import pair_batches
from edward.data.read.corpus import SamplePair
from edward.model.config import ModelConfig
from edward.model.experts import Experts, Pass
from edward.model.router import Router
from edward.model.transformer import Transformer
from edward.store.checkpoint import Checkpoint, Description
from edward_runtime.text.vocabulary import Vocabulary

_SPECIAL = {"<pad>": "CONTROL", "<unk>": "UNKNOWN", "<s>": "CONTROL", "</s>": "CONTROL"}
_BISECTIONS = 12
_LOUDER = 3
_PAIRS, _WORDS = 16, 24

DIRECTION, ACTIVE_EXPERTS = "de-en", 1.4


def random_checkpoint(config: ModelConfig, name: str = "random") -> Checkpoint:
    """Its routers are set on some random sentences, and its sample is as many others."""
    size = config.vocabulary_size
    vocabulary = random_vocabulary(size)
    model = random_model(config, vocabulary.end)
    sides = [random_sentences(size, 2 * _PAIRS, _WORDS, seed) for seed in (1, 2)]
    pairs = tuple(SamplePair(DIRECTION, *pair) for pair in zip(*sides, strict=True))
    _set_routers(model, vocabulary, pairs[:_PAIRS])
    description = Description(directions=(DIRECTION,), model=config)
    digest = sha256(repr(config).encode()).hexdigest()
    return Checkpoint(Path(name), description, model, vocabulary, pairs[_PAIRS:], digest)


@cache
def random_vocabulary(size: int) -> Vocabulary:
    """Every piece is a whole word, so that a sentence has as many tokens as words."""
    schema: Any = sentencepiece_model_pb2  # Generated at run time, so it has no types.
    model = schema.ModelProto()
    for piece, kind in _SPECIAL.items():
        model.pieces.add(piece=piece, type=kind)
    for word in _words(size):
        model.pieces.add(piece=f"▁{word}")
    return Vocabulary(model.SerializeToString())


def random_sentences(vocabulary_size: int, count: int, words: int, seed: int = 0) -> list[str]:
    known, rng = _words(vocabulary_size), Random(seed)
    return [" ".join(rng.choices(known, k=words)) for _ in range(count)]


@torch.no_grad()
def random_model(config: ModelConfig, end: int) -> Transformer:
    """One that never ends a translation."""
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = Transformer(config, directions=1).eval().requires_grad_(False)
    model.embedding.tokens[end] = 0  # Of thousands of random logits, some are always higher.
    # A tied embedding would write its input again and again: a loop to text handling, and the same
    # few experts in the cache. With these signs and louder experts, the next token is as good as
    # random.
    is_pre_norm = config.norm_placement == "pre"
    last_norm = (
        "decoder_norm" if is_pre_norm else f"decoder.{config.decoder_layers - 1}.experts_norm"
    )
    model.get_parameter(f"{last_norm}.weight")[::2] = -1
    for experts in model.modules():
        if isinstance(experts, Experts):
            experts.down.mul_(_LOUDER / config.expert_gain)
    if not is_pre_norm:  # Or each norm would leave less of the token, and more that never changes.
        model.embedding.tokens.mul_(_LOUDER**2)
    return model


@torch.no_grad()
def _set_routers(model: Transformer, vocabulary: Vocabulary, pairs: Sequence[SamplePair]) -> None:
    """Shift each router's biases until these pairs use all its experts, 1.4 for a token."""

    def shift_biases(router: nn.Module, arguments: tuple[Any, ...]) -> None:
        assert isinstance(router, Router)
        bias_e = router.score.bias
        centred_e = bias_e - router.score(arguments[0]).flatten(0, 1).mean(0)
        low, high = -4.0, 4.0
        for _ in range(_BISECTIONS):
            bias_e.copy_(centred_e + (shift := (low + high) / 2))
            routing = router.forward(*arguments)
            too_few = routing.active_te.sum() < ACTIVE_EXPERTS * routing.real_t.sum()
            low, high = (shift, high) if too_few else (low, shift)

    routers = (module for module in model.modules() if isinstance(module, Router))
    hooks = [router.register_forward_pre_hook(shift_biases) for router in routers]
    config = model.config
    batch = next(iter(pair_batches(pairs, vocabulary, [pairs[0].direction], config.max_length)))
    run = Pass(config.widths[-1], batch.direction_b)
    model(batch.source_bs, batch.real_bs, batch.target_bt, batch.real_bt, run)
    for hook in hooks:
        hook.remove()


def _words(vocabulary_size: int) -> list[str]:
    spellings = product(ascii_lowercase, repeat=4)
    return list(map("".join, islice(spellings, vocabulary_size - len(_SPECIAL))))
