"""Packs the large database of ELD, a language detector, into edward-languages.bin.

    npm pack eld@2.1.1 && tar xzf eld-2.1.1.tgz && python runtimes/rules/make_languages.py package

Two lines of text give the credit and the languages. Then comes a byte for each bucket of a hash
table, which counts its records, and then the records, of 16 bits each: 7 of the n-gram's hash, 3
for how much it speaks for a language, and 6 for that language.
"""

import re
import struct
import sys
from ast import literal_eval
from pathlib import Path
from zlib import crc32

from edward_runtime.detection import BUCKETS, DETECTOR_FILE, LEVEL, ngrams_of

CREDIT = "EDWARD languages 1. From ELD 2.1.1, copyright 2023 Nito T.M., under Apache-2.0."
ENTRY = re.compile(r"""('(?:\\.|[^'\\])*'|[^:,{}']+):\{([\d:,]+)\}""")
# ELD has seen little chat, where these model-written words are often a whole message.
GREETINGS = {
    "en": "hello hi hey bye thanks sorry please yeah yep nope sure",
    "de": "hallo moin servus danke tschüss",
    "fr": "salut coucou merci oui",
    "es": "hola adiós",
    "it": "ciao grazie",
    "pt": "olá tchau obrigado obrigada",
    "nl": "hoi doei bedankt",
    "cs": "ahoj díky",
}


def pack(sources: Path) -> bytes:
    # ELD writes each byte of an n-gram as a letter of this list.
    letters = literal_eval((sources / "dictionary.js").read_text("utf-8").partition(" = ")[2])
    byte_of = {letter: byte for byte, letter in enumerate(letters)} | {" ": ord(" ")}
    head, _, entries = (sources / "ngrams/large.js").read_text("utf-8").partition("ngrams:{")
    languages = re.findall(r"\d+:'(\w+)'", head)
    scores: dict[bytes, dict[int, int]] = {}
    for key, listed in ENTRY.findall(entries):
        ngram = bytes(map(byte_of.__getitem__, literal_eval(key) if key[0] == "'" else key))
        scores[ngram] = literal_eval(f"{{{listed}}}")
    for name, words in GREETINGS.items():
        for ngram in ngrams_of(words):
            own = scores.setdefault(ngram, {})
            own[languages.index(name)] = max(own.get(languages.index(name), 0), 3 * LEVEL)
    buckets: list[list[int]] = [[] for _ in range(BUCKETS)]
    for ngram, by_language in scores.items():
        hashed = crc32(ngram)
        for language, score in by_language.items():
            level = min(round(score / LEVEL), 7)
            buckets[hashed % BUCKETS].append(hashed >> 25 << 9 | level << 6 | language)
    records = [record for bucket in buckets for record in bucket]
    table = bytes(map(len, buckets)) + struct.pack(f"<{len(records)}H", *records)
    return f"{CREDIT}\n{' '.join(languages)}\n".encode() + table


if __name__ == "__main__":
    DETECTOR_FILE.write_bytes(pack(Path(sys.argv[1]) / "src"))
