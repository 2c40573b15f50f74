"""Translators whose model is a function from text to text."""

import json
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import pytest

from edward_runtime import Translator
from edward_runtime.search.search import Search
from edward_runtime.text.rules import TextRules
from edward_runtime.text.vocabulary import Vocabulary

CONFORMANCE = Path(__file__).parents[3] / "runtimes/rules/conformance"
SUITE = json.loads((CONFORMANCE / "text.json").read_bytes())
VOCABULARY = Vocabulary((CONFORMANCE / "vocabulary.model").read_bytes())


class ScriptedBackend:
    name = "scripted"

    def __init__(self, model, on_step):
        self.model, self.on_step = model, on_step

    def encode(self, source_bs, length_b, direction):
        rows = zip(source_bs.tolist(), length_b, strict=True)
        answers = [self.model(VOCABULARY.decode(ids[: length - 1])) for ids, length in rows]
        return ScriptedDecoding([VOCABULARY.encode(answer) for answer in answers], self.on_step)


@dataclass
class ScriptedDecoding:
    rows: list
    on_step: object

    def step(self, token_b):
        self.on_step()
        logits_bv = np.zeros((len(self.rows), len(VOCABULARY)), dtype=np.float32)
        for logits, row in zip(logits_bv, self.rows, strict=True):
            logits[row[0] if row else VOCABULARY.end] = 50
        self.rows = [row[1:] for row in self.rows]
        return logits_bv

    def select(self, rows):
        self.rows = [self.rows[row] for row in rows]


@pytest.fixture(scope="session")
def scripted():
    """`scripted(str.upper)` translates with that function, by the conformance suite's rules."""

    def translator(model, max_length=SUITE["max_length"], on_step=lambda: None, **rules):
        search = Search(ScriptedBackend(model, on_step), VOCABULARY, max_length)
        tables = msgspec.convert(SUITE["rules"] | rules, TextRules)
        return Translator(search, ["de-en", "en-de", "zh-en"], tables)

    return translator


def pytest_generate_tests(metafunc):
    if "conformance_case" in metafunc.fixturenames:
        cases = [{"max_length": SUITE["max_length"], **case} for case in SUITE["cases"]]
        metafunc.parametrize("conformance_case", cases, ids=lambda case: case["name"])
