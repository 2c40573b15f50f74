"""Makes clean training pairs look like what people type."""

import re
from collections.abc import Callable
from random import Random

from msgspec import Struct

from edward.data.prepare.vocabulary import PLACEHOLDERS
from edward.data.read.formats.record import Pair
from edward.model.config import Share

Change = Callable[[str, str, Random], Pair]

_WORD = re.compile(r"(?<![\w'’-])\w{2,}(?![\w-])")
_CLOSING = re.compile(r"\s*[.!?]+$")


class AugmentConfig(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The share of pairs that get each change, drawn anew every epoch."""

    case: Share = 0.0
    """The source loses its case, or is title-cased."""
    punctuation: Share = 0.0
    """Both sides lose their closing punctuation."""
    typos: Share = 0.0
    """A letter of the source is dropped, doubled or swapped with the next."""
    copy: Share = 0.0
    """Both sides get the same placeholders or made-up names, which the model learns to copy."""


def draw_changes(config: AugmentConfig, random: Random) -> list[Change]:
    """The changes for one pair, in the order to apply them; most often none."""
    shares: tuple[tuple[Change, float], ...] = (
        (drop_punctuation, config.punctuation),
        (misspell, config.typos),
        (recase, config.case),
        (add_copied_spans, config.copy),
    )
    return [change for change, share in shares if random.random() < share]


def recase(source: str, target: str, random: Random) -> Pair:
    # By way of capitals, as in shouted text, where ß has become SS.
    lower = source.upper().lower() if random.random() < 0.5 else source.lower()
    titled = " ".join(word.capitalize() for word in lower.split())
    return random.choices([lower, lower.capitalize(), titled], weights=[2, 2, 1])[0], target


def drop_punctuation(source: str, target: str, _: Random) -> Pair:
    bare_source, bare_target = _CLOSING.sub("", source), _CLOSING.sub("", target)
    return (bare_source, bare_target) if bare_source and bare_target else (source, target)


def misspell(source: str, target: str, random: Random) -> Pair:
    spots = [match.start() for match in re.finditer(r"(?<=[^\W\d])[^\W\d](?=[^\W\d])", source)]
    if not spots:
        return source, target
    at = random.choice(spots)
    first, second = source[at], source[at + 1]
    typed = random.choice([second, first + first + second, second + first])
    return source[:at] + typed + source[at + 2 :], target


def add_copied_spans(source: str, target: str, random: Random) -> Pair:
    """Replace words that both sides share, such as names; failing that, add a span at an end."""
    spans = random.sample(PLACEHOLDERS, len(PLACEHOLDERS))
    shared = _shared_words(source, target)
    random.shuffle(shared)
    for in_source, in_target in shared[: len(spans) - 2]:
        span = spans.pop() if random.random() < 0.7 else _made_up(in_source, random)
        source, target = _replace(source, in_source, span), _replace(target, in_target, span)
    if shared and random.random() < 0.85:
        return source, target
    span, other = spans.pop(), spans.pop()
    before, after = random.choice([("", f" {span}"), (f"{span} ", ""), (span, other)])
    return before + source + after, before + target + after


def _shared_words(source: str, target: str) -> list[Pair]:
    """Names, numbers and loan words that each side has once."""
    in_source, in_target = _WORD.findall(source), _WORD.findall(target)
    folded_source, folded_target = [w.lower() for w in in_source], [w.lower() for w in in_target]
    shared = []
    for word, folded in zip(in_source, folded_source, strict=True):
        if folded_source.count(folded) == folded_target.count(folded) == 1:
            twin = in_target[folded_target.index(folded)]
            if word.isdigit() or (len(word) > 2 and not (word.islower() and twin.islower())):
                shared.append((word, twin))
    return shared


def _replace(text: str, word: str, span: str) -> str:
    return _WORD.sub(lambda match: span if match[0] == word else match[0], text)


def _made_up(like: str, random: Random) -> str:
    if like.isdigit():
        return str(random.randrange(2, 10 ** min(len(like) + 1, 6)))
    syllables = (
        random.choice("bcdfghjklmnprstvwz") + random.choice("aeiou") + random.choice(["", *"lnrs"])
        for _ in range(random.randint(1, 3))
    )
    return "".join(syllables).capitalize()
