import pytest

from edward.starter import starter_sentences


@pytest.fixture(scope="session")
def few_sentences(tmp_path_factory):
    """A short corpus to validate the starter on."""
    folder = tmp_path_factory.mktemp("few")
    for language, direction in (("de", "de-en"), ("en", "en-de")):
        lines = starter_sentences(direction)[:24]
        (folder / f"valid.{language}").write_text("\n".join(lines), encoding="utf-8")
    return folder
