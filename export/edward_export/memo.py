"""Work on a model that several bundles need: those of a matrix, or of one export after another."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from typing import Any, TypeVar, cast
from weakref import WeakKeyDictionary

from edward.model.transformer import Transformer
from edward.store.checkpoint import Checkpoint

T = TypeVar("T")
_Memo = dict[str, dict[Hashable, Any]]

# What is known of a larger model would hold too much memory after its export.
_MOST_PARAMETERS = 100_000_000
_BY_MODEL: WeakKeyDictionary[Transformer, _Memo] = WeakKeyDictionary()


def remembered(
    checkpoint: Checkpoint, kind: str, key: Hashable, work: Callable[[], T], *, bulky: bool = False
) -> T:
    """What `work` gives. Of a `bulky` kind, only the latest result is kept."""
    results = _BY_MODEL.setdefault(checkpoint.model, {}).setdefault(kind, {})
    if key not in results:
        if bulky:
            results.clear()
        results[key] = work()
    return cast(T, results[key])


def recognise(checkpoint: Checkpoint) -> Checkpoint:
    """Let one that is as stored, or trimmed, take over what is known from its last loading."""
    if sum(weight.numel() for weight in checkpoint.model.parameters()) <= _MOST_PARAMETERS:
        identity = (checkpoint.sha256, checkpoint.vocabulary.serialized, checkpoint.sample)
        _BY_MODEL[checkpoint.model] = _memo_of(identity)
    return checkpoint


@lru_cache(maxsize=2)  # A model and its trimmed form.
def _memo_of(identity: Hashable) -> _Memo:
    return {}
