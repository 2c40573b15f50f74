"""Translators whose model is a function from text to text."""

import json
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import pytest

from edward_runtime import Translator
from edward_runtime.pack import Pack
from edward_runtime.search.search import Search
from edward_runtime.text.rules import TextRules
from edward_runtime.text.vocabulary import Vocabulary

CONFORMANCE = Path(__file__).parents[3] / "runtimes/rules/conformance"
SUITE = json.loads((CONFORMANCE / "text.json").read_bytes())
VOCABULARIES = {path.name: Vocabulary(path.read_bytes()) for path in CONFORMANCE.glob("*.model")}


class ScriptedBackend:
    name = "scripted"

    def __init__(self, model, vocabulary, on_step):
        self.model, self.vocabulary, self.on_step = model, vocabulary, on_step
        self.second_choice = vocabulary.encode("o")[-1]

    def encode(self, source_bs, length_b, direction):
        rows = zip(source_bs.tolist(), length_b, strict=True)
        answers = [self.model(self.vocabulary.decode(ids[: length - 1])) for ids, length in rows]
        return ScriptedDecoding(list(map(self.vocabulary.encode, answers)), self)


@dataclass
class ScriptedDecoding:
    rows: list
    backend: ScriptedBackend

    def step(self, token_b):
        self.backend.on_step()
        vocabulary = self.backend.vocabulary
        logits_bv = np.zeros((len(self.rows), len(vocabulary)), dtype=np.float32)
        logits_bv[:, self.backend.second_choice] = 1
        for logits, row in zip(logits_bv, self.rows, strict=True):
            logits[row[0] if row else vocabulary.end] = 50
        self.rows = [row[1:] for row in self.rows]
        return logits_bv

    def select(self, rows):
        self.rows = [self.rows[row] for row in rows]


@pytest.fixture(scope="session")
def scripted():
    """`scripted(str.upper)` translates with that function, by the conformance suite's rules."""

    def translator(
        model,
        max_length=SUITE["max_length"],
        on_step=lambda: None,
        directions=("de-en", "en-de", "zh-en"),
        vocabulary="vocabulary.model",
        **rules,
    ):
        pieces = VOCABULARIES[vocabulary]
        search = Search(ScriptedBackend(model, pieces, on_step), pieces, max_length)
        tables = msgspec.convert(SUITE["rules"] | rules, TextRules)
        return Translator(Pack(search, directions, tables))

    return translator


def pytest_generate_tests(metafunc):
    if "conformance_case" in metafunc.fixturenames:
        cases = [
            {"max_length": SUITE["max_length"], "vocabulary": "vocabulary.model", **case}
            for case in SUITE["cases"]
        ]
        metafunc.parametrize("conformance_case", cases, ids=lambda case: case["name"])
