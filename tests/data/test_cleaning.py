"""The rules that drop faulty pairs, and refuse a corpus. All sample sentences are model-written."""

import json
import runpy
from itertools import islice
from pathlib import Path
from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import asdict
from safetensors import safe_open
from safetensors.torch import save_file

import edward.data.samples
from edward.corpus import corpus
from edward.data.prepare import findings
from edward.data.prepare.cleaning import FIRST_RULES, CleanConfig, cleaned
from edward.data.prepare.figures import numbers_disagree
from edward.data.read.corpus import open_corpus
from edward.data.read.dropped import Dropped
from edward.data.read.files import File
from edward.glossary import read_glossary
from edward.progress import SILENT
from edward.store.locations import SAMPLE_CORPUS
from edward.store.scratch import cache_folder
from edward.train.run_folder import read_state_tensors

GOOD = [
    pair
    for split in ("train", "valid")
    for pair in open_corpus(SAMPLE_CORPUS).pairs(split, "de-en")
]
FAULTY = {
    "copy": ("Please close the window before you go.",) * 2,
    "wrong_language": ("Nous avons acheté des fleurs hier soir.", "We bought flowers last night."),
    "mojibake": ("Die TÃ¼r ist schon wieder offen.", "The door is open again."),
    "numbers": ("Nimm 20 Tropfen vor dem Essen.", "Take 200 drops before the meal."),
    "unequal": ("Ja.", "Yes" + ", yes" * 30),
    "duplicate": GOOD[0],
}
APP_STRINGS = [
    *((text, text) for text in ("OK", "Wi-Fi", "Google Drive", "%1$s – %2$s", "Version {version}")),
    *(
        (text, text)
        for text in ("https://example.org/help", "git commit --amend", "Anna Maria Berg")
    ),
    ("20 Uhr", "8 pm"),
    ("B4 (JIS)", "JB4"),
    ("Kopien", "Copies"),
    ("Account löschen", "Delete account"),
    ("3 neue Nachrichten", "Three new messages"),
]


@pytest.fixture
def aligned(write, tmp_path):
    def aligned(pairs, languages=("de", "en"), name="c"):
        for side, language in enumerate(languages):
            write(f"{name}.{language}", "".join(f"{pair[side]}\n" for pair in pairs))
        return tmp_path / name

    return aligned


def rows(path):
    return [json.loads(line) for line in Path(path).read_text(encoding="utf-8").splitlines()]


def test_each_fault_is_listed_with_its_reason_and_good_rows_stay(edward, aligned):
    path = aligned([*GOOD, *APP_STRINGS, *FAULTY.values()])
    run = edward("corpus", path, "--dropped", "out.jsonl", "--json")
    assert run.json["dropped"] == dict.fromkeys(FAULTY, 1)
    assert rows("out.jsonl") == [
        {"translation": {"de": de, "en": en}, "reason": why} for why, (de, en) in FAULTY.items()
    ]


@pytest.mark.parametrize("rule", FAULTY)
def test_a_setting_turns_off_its_rule_alone(rule, aligned):
    report = corpus(aligned([*GOOD[:30], *FAULTY.values()]), settings={f"clean.{rule}": False})
    assert report.dropped.keys() == FAULTY.keys() - {rule}


def test_a_bad_setting_is_refused(edward, aligned):
    assert (
        "Did you mean clean.copy?" in edward("corpus", aligned(GOOD), "--set=clean.copi=false").err
    )
    assert "true or false" in edward("corpus", "c", "--set=clean.copy=nope").err


def test_misaligned_rows_of_a_small_corpus_are_found_in_either_direction(aligned):
    pairs = [(de, GOOD[n - 150][1] if n % 10 == 0 else en) for n, (de, en) in enumerate(GOOD)]
    opened, dropped = open_corpus(aligned(pairs)), Dropped()
    kept = list(cleaned(opened, CleanConfig(), SILENT).pairs(None, "de-en", dropped))
    assert dropped["misaligned"] >= 15 and len(set(pairs) & set(GOOD) - set(kept)) <= 5
    reverse = cleaned(opened, CleanConfig(), SILENT).pairs(None, "en-de")
    assert [pair[::-1] for pair in reverse] == kept
    assert list(cleaned(opened, FIRST_RULES, SILENT).pairs(None, "de-en")) == pairs
    assert "misaligned" not in corpus(opened.name, settings={"clean.misaligned": False}).dropped


def test_faults_are_found_once_for_each_text(edward, aligned, monkeypatch):
    searches, search = [], findings.find_faults
    monkeypatch.setattr(findings, "find_faults", lambda *a: searches.append(a) or search(*a))
    pairs = [*GOOD[:20], *[FAULTY["numbers"]] * 30]
    first = edward("corpus", aligned(pairs))
    assert "60% of" in first.err and edward("corpus", aligned(pairs)) == first
    moved = edward("corpus", aligned(pairs, name="moved").name)
    assert "moved: 60% of" in moved.err and len(searches) == 1
    with monkeypatch.context() as upgraded:
        upgraded.setattr(findings.ftfy, "__version__", "0")
        assert edward("corpus", aligned(pairs)) == first and len(searches) == 2
    for file in (cache_folder() / "cleaning").iterdir():
        file.write_bytes(file.read_bytes()[:-1])
    assert edward("corpus", aligned(pairs)) == first
    assert corpus(aligned([*pairs[:-1], GOOD[20]])).dropped == {"numbers": 29}
    monkeypatch.setenv("XDG_CACHE_HOME", f"{aligned(pairs)}.de")  # No folder can be made there.
    assert edward("corpus", aligned(pairs)) == first


def test_good_text_is_kept_in_every_language(aligned):
    samples = Path(edward.data.samples.__file__).parent
    english = list(File(samples / "en.txt").lines())
    for path in set(samples.glob("*.txt")) - {samples / "en.txt"}:
        pairs = list(zip(File(path).lines(), english, strict=True))
        assert corpus(aligned(pairs, (path.stem, "en"), f"in-{path.stem}")).dropped == {}, path.stem


@pytest.mark.parametrize("language", ["gsw", "nl"])
def test_a_side_that_the_detector_cannot_place_is_not_judged(language, edward, aligned):
    run = edward("corpus", aligned(GOOD, (language, "en")), "--json")
    assert run.json["dropped"] == {}
    assert ("does not look like nl" in run.err) == (language == "nl")


def test_terms_are_judged_neither_by_their_latin_nor_by_their_length(aligned):
    assert corpus(Path(__file__).with_name("medical_terms.tsv")).dropped == {}
    french = [("Nous avons faim.", "We are hungry."), ("Fermer toutes les fenêtres", "Close all")]
    assert corpus(aligned([*GOOD[:30], *french])).dropped == {"wrong_language": 2}


def test_varieties_of_one_language_may_be_copies(aligned):
    pairs = [(en, en.replace("our", "or")) for _, en in GOOD]
    assert "copy" not in corpus(aligned(pairs, ("en_GB", "en_US"))).dropped


def test_unrelated_sides_are_kept_with_a_note(edward, aligned):
    english = Random(0).sample([en for _, en in GOOD], len(GOOD))
    run = edward("corpus", aligned([(de, en) for (de, _), en in zip(GOOD, english, strict=True)]))
    assert "hardly better than random" in run.err and "misaligned" not in run.out


@pytest.mark.parametrize(
    ("one", "other", "disagree"),
    [
        ("um 20:30 Uhr", "at 8.30 p.m.", False),
        ("um 0 Uhr", "at 12 am", False),
        ("à 20 h", "at 8 o'clock", False),
        ("1.250,50 €", "€1,250.5", False),
        ("10 000", "10,000", False),
        ("0,5 l", "500 ml", False),
        ("1,5 Millionen", "1,500,000", False),
        ("300万人", "3 million people", False),
        ("٢٥ كتابًا", "25 books", False),
        ("am 03.04.2006", "on 4/3/2006", False),
        ("die 90er", "the 1990s", False),
        ("%2$s, 5", "%1$s, five", False),
        ("2 von drei", "2 of 3", False),
        ("10 mg", "100 mg", True),
        ("0,5 mg", "0.05 mg", True),
        ("2,5 mg", "25 mg", True),
        ("2 Tabletten", "14 tablets", True),
        ("um 19 Uhr", "at 8 pm", True),
        ("5 oder 5", "5 or 6", True),
        ("٢٥ كتابًا", "26 books", True),
    ],
)
def test_numbers_disagree_by_value_and_not_by_spelling(one, other, disagree):
    assert numbers_disagree(one, other) == numbers_disagree(other, one) == disagree


def shifted(start, by):
    german, english = map(list, zip(*GOOD, strict=True))
    return list(zip(german, english[:start] + english[start + by :] + ["End."] * by, strict=True))


def swapped(start):
    return GOOD[:start] + [pair[::-1] for pair in GOOD[start:]]


@pytest.mark.parametrize(
    ("pairs", "fault", "fact", "line"),
    [
        (shifted(0, 1), "shifted", "en text comes 1 line too early", 1),
        (shifted(150, 3), "shifted", "en text comes 3 lines too early", 151),
        (swapped(0), "swapped", "de text is in en", 1),
        (swapped(250), "swapped", "de text is in en", 251),
    ],
)
def test_a_corpus_that_slips_is_refused_at_its_line(pairs, fault, fact, line, edward, aligned):
    run = edward("corpus", aligned(pairs), "--output", "out.jsonl")
    assert run.status == 2 and fact in run.err and not Path("out.jsonl").exists()
    assert abs(int(run.err.split("near line ")[1].partition(",")[0]) - line) <= 5
    assert f"--set clean.{fault}=false" in run.err
    assert edward("corpus", "c", "--set", f"clean.{fault}=false", "--json").json["pairs"] > 150


def test_training_cleans_and_refuses_alike(edward, aligned):
    train = ("train", "--preset", "tiny", "--steps", 1, "--out", "run")
    refused = edward(*train, aligned(swapped(0)[:60]))
    assert refused.status == 2 and "is swapped" in refused.err and not Path("run").exists()
    run = edward(*train, aligned([*GOOD[:60], *FAULTY.values()]), "--set", "clean.numbers=false")
    assert "1 copy, 1 wrong_language, 1 mojibake, 1 unequal" in run.err and run.status == 0


def test_a_run_that_stored_no_rules_resumes_on_the_same_pairs(edward, aligned):
    off = [f"--set=clean.{rule}=false" for rule, is_on in asdict(FIRST_RULES).items() if not is_on]
    path = aligned([*swapped(0)[:60], *FAULTY.values()])
    first = edward("train", path, "--preset", "tiny", "--steps", 1, "--out", "run", *off)
    with safe_open("run/resume.safetensors", "pt") as file:
        state = json.loads(file.metadata()["state"])
    del state["config"]["clean"]
    save_file(
        read_state_tensors(Path("run")), "run/resume.safetensors", {"state": json.dumps(state)}
    )
    resumed = edward("train", "--resume", "--out", "run", "--steps", 2)
    [account] = (line for line in first.err.splitlines() if "to train on" in line)
    assert resumed.status == 0 and account in resumed.err


def test_scattered_swaps_are_dropped_and_not_refused(aligned):
    pairs = [pair[::-1] if n % 10 == 0 else pair for n, pair in enumerate(GOOD)]
    assert 28 <= sum(corpus(aligned(pairs)).dropped.values()) <= 34


def test_test_sets_and_glossaries_are_never_cleaned(edward, aligned, write):
    pairs = [*swapped(0), *FAULTY.values()]
    run = edward("corpus", aligned(pairs, name="blood-test"), "--json")
    assert run.json["pairs"] == len(pairs) and "named as a test set, so it is not" in run.err
    assert corpus(aligned(pairs, name="d/valid").parent).pairs == len(pairs)
    notes = []
    progress = type("Notes", (type(SILENT),), {"note": lambda _, note: notes.append(note)})()
    read_glossary(
        write("terms.csv", "de,en\nsave the file,save the file\nA1,B2"), "de-en", progress
    )
    assert notes == []


@settings(max_examples=15)
@given(
    pairs=st.lists(st.tuples(*[st.text("aß 1.語\x85Ã", max_size=9)] * 2), min_size=1, max_size=80)
)
def test_every_row_is_either_kept_or_counted(pairs, aligned):
    dropped, opened = Dropped(), open_corpus(aligned([*pairs, ("Ende", "End")]))
    kept = list(cleaned(opened, CleanConfig(), SILENT).pairs(None, "de-en", dropped))
    assert len(kept) + dropped.total() == len(pairs) + 1


def test_entries_that_a_file_marks_are_listed_with_their_text(edward, write):
    entries = '#, fuzzy\nmsgid "Open"\nmsgstr "Offen"\n\nmsgid "Save"\nmsgstr ""\n\n'
    entries += '#~ msgid "Old"\n#~ msgstr "Alt"\n\nmsgid "Yes"\nmsgstr "Ja"\n'
    edward("corpus", write("de.po", entries), "--dropped", "out.jsonl")
    assert [(row["reason"], *row["translation"].values()) for row in rows("out.jsonl")] == [
        ("fuzzy", "Offen", "Open"),
        ("untranslated", "", "Save"),
        ("obsolete", "Alt", "Old"),
    ]


def test_the_output_keeps_the_splits_apart(edward, aligned):
    for split, pairs in {"train": GOOD[:30], "valid": GOOD[28:32], "test": GOOD[32:35]}.items():
        aligned(pairs, name=f"d/{split}")
    assert edward("corpus", "d", "--output", "clean").status == 0
    assert corpus("clean").splits == {"train": 28, "valid": 4, "test": 3}
    files = edward("corpus", "d", "--output", "c.jsonl", "--json").json["outputs"]
    assert {file: len(rows(file)) for file in files.values()} == {
        "c.jsonl": 28,
        "c.valid.jsonl": 4,
        "c.test.jsonl": 3,
    }
    for refused in (
        ("d", "--output", "d"),
        ("clean", "--output", "clean"),
        ("d/train", "--output", "clean"),
        ("d", "--output", "x.jsonl", "--dropped", "x.test.jsonl"),
        ("clean", "--dropped", "clean/train.jsonl"),
    ):
        assert edward("corpus", *refused).status == 2, refused


@pytest.mark.parametrize(
    ("name", "kinds", "least"),
    [
        ("tatoeba/de-en/train", None, 0.9),
        ("wmt/valid", None, 0.9),
        ("wmt/valid", ["neighbour"], 0.7),
    ],
)
def test_faults_are_caught_in_real_text(name, kinds, least, real_data):
    script = runpy.run_path(str(Path(__file__).parents[2] / "bench/scripts/cleaning.py"))
    pairs = list(islice(open_corpus(real_data / name).pairs(None, "de-en"), 2000))
    french = list(File(real_data / "tatoeba/fr-en/valid.fr.gz").lines())
    shares = script["dropped_shares"](pairs, "de", french, kinds or script["KINDS"], 0)
    assert shares.pop("other") < 0.02 and min(shares.values()) >= least
