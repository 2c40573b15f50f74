import pytest

from edward.data.read.languages import language_named, matching, model_direction, spell_direction
from edward_runtime import EdwardError


@pytest.mark.parametrize(
    "label",
    [
        *("de", "DE", "de-DE", "de_DE", "deu", "ger", "German", " german ", "Deutsch", "allemand"),
        *("deu_Latn", "German (Germany)", "German (de-DE)", "text_de", "Source (de-AT)"),
        *("Deutscher Text", "Übersetzung (Deutsch)", "german_words", "de [Primary]"),
    ],
)
def test_every_usual_spelling_names_german(label):
    assert matching("de", [language_named(label)])


@pytest.mark.parametrize(
    "label", ["", "key", "src", "alt", "German comments", "de_notes", "de-en", "Hallo Welt", "42"]
)
def test_other_labels_name_no_language(label):
    assert language_named(label) is None


@pytest.mark.parametrize(
    ("label", "tag"),
    [
        ("pt-br", "pt_BR"),
        ("pt-PT", "pt_PT"),
        ("Portuguese (pt)", "pt"),
        ("Portuguese (Brazil)", "pt_BR"),
        ("Brazilian Portuguese", "pt_BR"),
        ("English (UK)", "en_GB"),
        ("Chinese (Traditional)", "zh_Hant"),
        ("zho_Hans", "zh_Hans"),
        ("es-419", "es_419"),
    ],
)
def test_a_variety_is_kept(label, tag):
    assert language_named(label) == tag


def test_a_variety_matches_its_language_but_not_its_sibling():
    assert matching("pt_BR", ["pt", "pt_PT", "en"]) == ["pt"]
    assert matching("pt_BR", ["pt", "pt_BR"]) == ["pt_BR"]
    assert matching("pt", ["pt_BR", "pt_PT"]) == ["pt_BR", "pt_PT"]


@pytest.mark.parametrize("asked", ["de-en", "DE-EN", "deu-eng", "German-English", "de-DE-en-US"])
def test_a_direction_is_found_by_any_name(asked):
    assert model_direction(asked, ["en-de", "de-en"]) == "de-en"


def test_a_direction_that_the_model_lacks_or_has_twice_is_refused():
    for asked in ("fr-en", "pt-en"):
        with pytest.raises(EdwardError, match="pt_BR-en, pt_PT-en"):
            model_direction(asked, ["pt_BR-en", "pt_PT-en"])


def test_an_unknown_code_is_taken_at_its_word():
    assert spell_direction("qaa-en") == "qaa-en"


@pytest.mark.parametrize("text", ["de", "de-", "de-DE-fr", "Germish-English"])
def test_what_is_no_single_direction_is_refused(text):
    with pytest.raises(EdwardError, match="not a direction"):
        spell_direction(text)
