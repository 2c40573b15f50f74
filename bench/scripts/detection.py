"""The detector against what bundles already hold, their vocabularies, on Tatoeba's test split.

    EDWARD_DATA=... python bench/scripts/detection.py

A bundle's vocabulary is trained on its language and English. The likeliest one names the language,
unless it is hardly likelier than the rest, which means English. That margin is tuned on valid.
"""

import gzip
import io
import os
import sys
from collections.abc import Callable
from pathlib import Path
from statistics import mean, median

from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

from edward.cli.tables import table
from edward_runtime.detection import detect

OTHERS = ["de", "fr", "cs", "ro", "is", "vi"]
LANGUAGES = [*OTHERS, "en"]


def read(split: str, language: str, pair: str | None = None) -> list[str]:
    pair = pair or ("de" if language == "en" else language)
    return lines_of(f"tatoeba/{pair}-en/{split}.{language}.gz")


def lines_of(name: str) -> list[str]:
    content = Path(os.environ["EDWARD_DATA"], name).read_bytes()
    return gzip.decompress(content).decode().split("\n")[:-1]


def vocabulary_of(language: str) -> SentencePieceProcessor:
    lines = read("train", language)[:8000] + read("train", "en", language)[:8000]
    model = io.BytesIO()
    SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, vocab_size=4000, minloglevel=2
    )
    return SentencePieceProcessor(model_proto=model.getvalue())


def shares(tell: Callable[[str], str | None], split: str, is_long: bool = True) -> list[float]:
    found = []
    for language in LANGUAGES:
        lines = [line for line in read(split, language) if (len(line.split()) >= 4) == is_long]
        found.append(100 * [*map(tell, lines)].count(language) / len(lines))
    return found


def main() -> None:
    vocabularies = {language: vocabulary_of(language) for language in OTHERS}

    def by_vocabulary(margin: float) -> Callable[[str], str]:
        def tell(text: str) -> str:
            scores = {
                language: sum(own.get_score(id) if id else -20 for id in own.encode(text))
                for language, own in vocabularies.items()
            }
            best = max(scores, key=scores.__getitem__)
            return best if scores[best] - median(scores.values()) > margin * len(text) else "en"

        return tell

    margins = [by_vocabulary(margin) for margin in (0.3, 0.5, 0.7, 0.9)]
    rivals: dict[str, Callable[[str], str | None]] = {
        "six bundles' vocabularies": max(margins, key=lambda tell: sum(shares(tell, "valid"))),
        "detector, with bundles for all": lambda text: detect(text, LANGUAGES),
        "detector, with only de and en": lambda text: detect(text, ["de", "en"]),
    }
    rows = []
    for name, tell in rivals.items():
        shorter = mean(shares(tell, "test", is_long=False))
        rows.append([name, *(f"{share:.1f}" for share in [*shares(tell, "test"), shorter])])
    header = ["% right, of four words or more", *LANGUAGES, "shorter ones"]
    sys.stdout.write(table(header, rows, 1) + "\n")
    lines = [line for each in OTHERS[1:] for line in read("test", each) if len(line.split()) >= 4]
    told = [detect(line, ["de", "en"]) for line in lines]
    sys.stdout.write(
        f"With only de and en, of {len(lines):,} such sentences in the other five, "
        f"{told.count('de') + told.count('en')} are taken for those two, "
        f"and {told.count(None)} cannot be told.\n"
    )
    for language in ("de", "en"):
        news = [line for line in lines_of(f"wmt/test.{language}.gz") if len(line.split()) >= 4]
        share = mean(detect(line, LANGUAGES) == language for line in news)
        sys.stdout.write(f"Of newstest2014 in {language}, {share:.1%} are right.\n")


if __name__ == "__main__":
    main()
