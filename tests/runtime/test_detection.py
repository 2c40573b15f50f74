"""The detector's accuracy. tests/native/test_packs.py holds both runtimes to its behaviour."""

import gzip
import os
from pathlib import Path

import pytest

from edward.starter import starter_sentences
from edward_runtime import OtherLanguage, Translator
from edward_runtime.detection import DETECTOR_FILE, detect

OLD_BUNDLE = Path(__file__).parents[1] / "formats/2/native-int8"


def share_right(lines, language):
    found = [detect(line, ["de", "en"]) for line in lines if len(line.split()) >= 4]
    return found.count(language) / len(found)


def test_its_data_is_under_a_megabyte():
    assert DETECTOR_FILE.stat().st_size <= 1_000_000


@pytest.mark.parametrize("direction", ["de-en", "en-de"])
def test_it_tells_the_packaged_sentences(direction):
    assert share_right(starter_sentences(direction), direction[:2]) >= 0.97


@pytest.mark.skipif("EDWARD_DATA" not in os.environ, reason="needs Tatoeba")
@pytest.mark.parametrize("language", ["de", "fr", "cs", "ro", "is", "vi"])
def test_it_tells_tatoeba(language):
    path = Path(os.environ["EDWARD_DATA"], f"tatoeba/{language}-en/valid.{language}.gz")
    assert share_right(gzip.decompress(path.read_bytes()).decode().split("\n"), language) >= 0.97


def test_the_refusal_names_the_text_and_its_language():
    with pytest.raises(OtherLanguage, match="text 2") as refusal:
        Translator.load(OLD_BUNDLE).translate_batch(["Ja.", "Dov'è la stazione?"], "auto-en")
    assert refusal.value.language == "it"
