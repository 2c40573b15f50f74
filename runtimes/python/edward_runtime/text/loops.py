"""Stopping a model that has begun to repeat itself."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import pairwise

from edward_runtime.text.patterns import Pattern
from edward_runtime.text.vocabulary import Vocabulary

_DIGIT = Pattern("digit")
_LONGEST_PHRASE = 16
_LEAST_ECHO = 3
_LEAST_ECHO_OF_DIGITS = 16  # A billion is no loop.


def without_loop(tokens: list[int], source: Sequence[int], vocabulary: Vocabulary) -> list[int]:
    # Any loop has some pair of tokens three times, which few outputs do.
    pairs = list(pairwise(tokens))
    if len(pairs) - len(set(pairs)) < 2 or max(Counter(pairs).values()) < 3:
        return tokens
    return list(until_loop(tokens, source, vocabulary))


def until_loop(
    tokens: Iterable[int], source: Sequence[int], vocabulary: Vocabulary
) -> Iterator[int]:
    """`tokens`, ending after the first copy of a phrase that comes three times in a row.

    Tokens are held back for as long as they may turn out to be a loop, so this can be streamed.
    """
    seen: list[int] = []
    echoes: dict[int, int] = {}
    released = 0
    # A source that repeats itself earns its translation as much, and as much again.
    allowance = cache(lambda: 2 * _longest_echo(source))
    for token in tokens:
        echoes = _extend(echoes, seen, token)
        for period, echo in echoes.items():
            surplus = echo - max(2 * period, _LEAST_ECHO)
            if surplus < 0 or surplus < allowance():
                continue
            has_digit = _DIGIT.re.search(vocabulary.decode(seen[-period:]))
            if echo >= _LEAST_ECHO_OF_DIGITS or not has_digit:
                yield from seen[released : len(seen) - echo]
                return
        certain = len(seen) - max(echoes.values(), default=0)
        yield from seen[released:certain]
        released = certain
    yield from seen[released:]


def _extend(echoes: dict[int, int], seen: list[int], token: int) -> dict[int, int]:
    """For each period, how many tokens in a row now equal the one that far before them."""
    recent = seen[-_LONGEST_PHRASE:]
    seen.append(token)
    if token not in recent:
        return {}
    periods = (period for period, past in enumerate(reversed(recent), start=1) if past == token)
    return {period: echoes.get(period, 0) + 1 for period in periods}


def _longest_echo(tokens: Sequence[int]) -> int:
    seen: list[int] = []
    echoes: dict[int, int] = {}
    longest = 0
    for token in tokens:
        echoes = _extend(echoes, seen, token)
        longest = max([longest, *(echo for period, echo in echoes.items() if echo >= period)])
    return longest
