import pytest

from edward.glossary import read_glossary
from edward.progress import Progress


@pytest.mark.parametrize("header", ["", "term,translation\n", "Begriff,Übersetzung\n"])
def test_a_table_that_names_no_languages_says_how_it_was_read(header, write):
    progress, notes = Progress(), []
    progress.note = notes.append
    read_glossary(write("terms.csv", f"{header}Warenkorb,basket\n"), "de-en", progress)
    [note] = notes
    assert "('Warenkorb') as de" in note
    assert "`columns" not in note
