"""The packaged de↔en checkpoint, and the model-written sentences that come with it."""

from edward.store.locations import SAMPLE_CORPUS
from edward_runtime.directions import base_language, languages_of


def starter_sentences(direction: str) -> list[str]:
    """Packaged sentences in the direction's source language; none unless it is de or en."""
    file = SAMPLE_CORPUS / f"valid.{base_language(languages_of(direction)[0])}"
    return file.read_text(encoding="utf-8").splitlines() if file.is_file() else []
