"""What cleaning catches of faults that are mixed into a corpus, and how many other rows it loses.

    python bench/scripts/cleaning.py CORPUS OTHER_LANGUAGE [--skip N] [--rows N]

CORPUS is a prefix with English on one side, and OTHER_LANGUAGE a file of lines in a third language.
Each fault goes into a tenth of the rows: alone, and then all five together.
"""

import argparse
import re
import sys
from collections import Counter
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from random import Random

from edward.data.prepare.faults import Rows, find_faults
from edward.data.prepare.rules import ALL_RULES
from edward.data.read.corpus import Pair, open_corpus
from edward.data.read.files import File
from edward.progress import SILENT

KINDS = ["copy", "wrong_language", "mojibake", "numbers", "misaligned"]


def spoilers(pairs: list[Pair], foreign: list[str]) -> dict[str, Callable[[Pair], Pair]]:
    random = Random(0)

    def numbers(pair: Pair) -> Pair:
        """Few rows have a number, so the others are given one."""
        if not set(re.findall(r"\d+", pair[0])) & set(re.findall(r"\d+", pair[1])):
            number = random.randrange(1, 500)
            pair = f"{pair[0]} ({number})", f"{pair[1]} ({number})"
        shared = next(n for n in re.findall(r"\d+", pair[1]) if n in re.findall(r"\d+", pair[0]))
        changed = str(int(shared) + random.randrange(1, 50))
        return pair[0], re.sub(rf"(?<!\d){shared}(?!\d)", changed, pair[1], count=1)

    return {
        "copy": lambda pair: (pair[0], pair[0]),
        "wrong_language": lambda pair: (random.choice(foreign), pair[1]),
        "mojibake": lambda pair: (pair[0].encode().decode("cp1252", "ignore"), pair[1]),
        "numbers": numbers,
        "misaligned": lambda pair: (pair[0], random.choice(pairs)[1]),
    }


def dropped_shares(
    pairs: list[Pair], language: str, foreign: list[str], kinds: list[str]
) -> dict[str, float]:
    rows, truth, random = list(pairs), ["other"] * len(pairs), Random(1)
    order = random.sample(range(len(rows)), len(rows))
    by_kind = spoilers(pairs, foreign)
    for kind in sorted(kinds, key=lambda kind: kind != "mojibake"):  # ASCII cannot be garbled.
        free = ((at, by_kind[kind](rows[at])) for at in order if truth[at] == "other")
        for at, spoilt in islice(((a, s) for a, s in free if s != pairs[a]), len(rows) // 10):
            rows[at], truth[at] = spoilt, kind
    found = find_faults(Rows("it", (language, "en"), rows.__iter__, "line"), ALL_RULES, SILENT)
    dropped = Counter(kind for kind, fault in zip(truth, found, strict=True) if fault)
    return {kind: dropped[kind] / truth.count(kind) for kind in (*kinds, "other")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("other_language", type=Path)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--rows", type=int, default=3000)
    given = parser.parse_args()
    corpus = open_corpus(given.corpus)
    [language] = set(corpus.languages) - {"en"}
    pairs = list(islice(corpus.pairs(None, f"{language}-en"), given.skip, given.skip + given.rows))
    foreign = list(islice(File(given.other_language).lines(), 20_000))
    for mixed in ([], *([kind] for kind in KINDS), KINDS):
        shares = dropped_shares(pairs, language, foreign, mixed)
        sys.stdout.write(", ".join(f"{k} {share:.1%}" for k, share in shares.items()) + "\n")


if __name__ == "__main__":
    main()
