"""What cleaning catches of faults that are mixed into a corpus, and how many other rows it loses.

    python bench/scripts/cleaning.py CORPUS [--foreign FILE] [--skip N] [--rows N]

CORPUS is a file or prefix with English on one side. It is first cleaned as it is, and timed.
With FILE, lines in a third language, each fault then goes into a tenth of the rows: alone, and
the five together. Last, the corpus is shifted and swapped, from its first line and from its middle.
"""

import argparse
import re
import resource
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from pathlib import Path
from random import Random
from statistics import fmean

from edward.data.prepare.faults import FAULTS, Rows, find_faults
from edward.data.prepare.rules import ALL_RULES
from edward.data.read.corpus import Pair, open_corpus
from edward.data.read.files import File
from edward.progress import SILENT
from edward_runtime.errors import EdwardError

KINDS = ["copy", "wrong_language", "mojibake", "numbers", "misaligned"]
DRAWS = 5  # Of the rows to spoil. In one, a share moves by two points by chance.


def faults_of(read: Callable[[], Iterator[Pair]], language: str) -> bytes:
    return find_faults(Rows("it", (language, "en"), read, "line"), ALL_RULES, SILENT).faults


def spoilers(
    pairs: list[Pair], foreign: list[str], random: Random
) -> dict[str, Callable[[Pair], Pair]]:
    before = dict(zip(pairs[1:], pairs, strict=False))

    def wrong_language(pair: Pair) -> Pair:
        line = random.choice(foreign)
        return random.choice([(line, pair[1]), (pair[0], line)])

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
        "wrong_language": wrong_language,
        "mojibake": lambda pair: (pair[0].encode().decode("cp1252", "ignore"), pair[1]),
        "numbers": numbers,
        "misaligned": lambda pair: (pair[0], random.choice(pairs)[1]),
        "neighbour": lambda pair: (pair[0], before.get(pair, pair)[1]),
    }


def dropped_shares(
    pairs: list[Pair], language: str, foreign: list[str], kinds: list[str], draw: int
) -> dict[str, float]:
    rows, truth, random = list(pairs), ["other"] * len(pairs), Random(2 * draw + 1)
    order = random.sample(range(len(rows)), len(rows))
    by_kind, published = spoilers(pairs, foreign, Random(2 * draw)), set(pairs)
    for kind in sorted(kinds, key=lambda kind: kind != "mojibake"):  # ASCII cannot be garbled.
        free = ((at, by_kind[kind](rows[at])) for at in order if truth[at] == "other")
        for at, spoilt in islice(((a, s) for a, s in free if s not in published), len(rows) // 10):
            rows[at], truth[at] = spoilt, kind
    found = faults_of(rows.__iter__, language)
    dropped = Counter(kind for kind, fault in zip(truth, found, strict=True) if fault)
    return {kind: dropped[kind] / truth.count(kind) for kind in (*kinds, "other")}


def refusals(pairs: list[Pair], language: str) -> Iterator[str]:
    for start in (0, len(pairs) // 2):
        rest = pairs[start:]
        shifted = [(pair[0], after[1]) for pair, after in pairwise(rest)]
        for name, spoilt in {"shifted": shifted, "swapped": [(b, a) for a, b in rest]}.items():
            try:
                faults_of((pairs[:start] + spoilt).__iter__, language)
                verdict = "NOT refused"
            except EdwardError as error:
                verdict = str(error).partition(", which has")[0]
            yield f"{name} from line {start + 1:,}: {verdict}"


def as_it_is(read: Callable[[], Iterator[Pair]], language: str) -> str:
    began = time.process_time()
    faults = faults_of(read, language)
    seconds, peak = time.process_time() - began, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    dropped = Counter(FAULTS[fault] for fault in faults if fault)
    return (
        f"{len(faults):,} rows in {seconds:.1f} CPU seconds and {peak / 1000:.0f} MB; "
        f"dropped {dropped.total() / len(faults):.1%}: {dict(dropped)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus")
    parser.add_argument("--foreign", type=Path)
    parser.add_argument("--skip", type=int, default=0)
    parser.add_argument("--rows", type=int, default=sys.maxsize // 2)
    given = parser.parse_args()
    corpus = open_corpus(given.corpus)
    [language] = set(corpus.languages) - {"en"}

    def read() -> Iterator[Pair]:
        return islice(corpus.pairs(None, f"{language}-en"), given.skip, given.skip + given.rows)

    sys.stdout.write(as_it_is(read, language) + "\n")
    if not given.foreign:
        return
    pairs, foreign = list(read()), list(islice(File(given.foreign).lines(), 20_000))
    for mixed in (*([kind] for kind in KINDS), ["neighbour"], KINDS):
        draws = [dropped_shares(pairs, language, foreign, mixed, draw) for draw in range(DRAWS)]
        for kind in draws[0]:
            shares = [draw[kind] for draw in draws]
            each = ", ".join(f"{share:.1%}" for share in shares)
            sys.stdout.write(f"{'+'.join(mixed)}: {kind} {fmean(shares):.1%} ({each})\n")
    sys.stdout.writelines(f"{line}\n" for line in refusals(pairs, language))


if __name__ == "__main__":
    main()
