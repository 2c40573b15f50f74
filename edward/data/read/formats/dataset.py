"""A row of a Hugging Face dataset, whether it comes from JSON Lines or from Parquet."""

from collections.abc import Mapping

from edward.data.read.formats.record import Record
from edward.data.read.languages import language_named
from edward_runtime.errors import EdwardError


def dataset_record(row: Mapping[str, object], where: str) -> Record:
    """The texts under `translation`, or else those at the top."""
    for key, value in row.items():
        if isinstance(value, dict) and key.strip().lower() in ("translation", "translations"):
            row = _by_language(value)
            break
    record = {}
    for key, value in row.items():
        if value is None or isinstance(value, str):
            record[key] = value or ""
        elif isinstance(value, list | dict) and key.lower() != "id" and language_named(key):
            raise EdwardError(
                f"{where} has a list or an object under {key!r}, where a text should be.\n"
                "Give each language one string in each record."
            )
    return record


def _by_language(translation: Mapping[str, object]) -> Mapping[str, object]:
    """A dataset whose languages vary by row has them in one list, and their texts in another."""
    match translation:
        case {"language": list(languages), "translation": list(texts)}:
            if len(languages) == len(texts):
                return dict(zip(map(str, languages[::-1]), texts[::-1], strict=True))
    return translation
