"""What the search lately wrote, so that a text that is being edited costs only what changed."""

from collections import OrderedDict
from collections.abc import Hashable
from threading import Lock
from typing import NamedTuple

from edward_runtime.search.search import Hypothesis


class Key(NamedTuple):
    settings: Hashable
    """Whatever else decides the search's answer."""
    source: tuple[int, ...]
    forced: tuple[int, ...] = ()


MOST_TOKENS = 1 << 16
_ENTRY_COST = 16  # In tokens.


class SentenceCache:
    """For one model, and in memory only. The least lately used go first. Threads may share it.

    It sits below the text handling, so a sentence is found again under any glossary and in any
    text in which the model is shown the same tokens.
    """

    def __init__(self) -> None:
        self._entries: OrderedDict[Key, list[Hypothesis]] = OrderedDict()
        self._tokens, self._lock = 0, Lock()

    def get(self, key: Key) -> list[Hypothesis] | None:
        with self._lock:
            if found := self._entries.get(key):
                self._entries.move_to_end(key)
            return found

    def put(self, key: Key, hypotheses: list[Hypothesis]) -> None:
        with self._lock:
            if self._entries.setdefault(key, hypotheses) is hypotheses:
                self._tokens += _weight(key, hypotheses)
            while self._tokens > MOST_TOKENS:
                self._tokens -= _weight(*self._entries.popitem(last=False))


def _weight(key: Key, hypotheses: list[Hypothesis]) -> int:
    return len(key.source) + sum(len(each.ids) + _ENTRY_COST for each in hypotheses)
