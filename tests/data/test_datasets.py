import json

import pyarrow
import pyarrow.parquet
import pytest

from edward_runtime import EdwardError

PAIR = ("Guten Morgen.", "Good morning.")
SHAPES = [
    {"id": "7", "translation": {"de": PAIR[0], "en": PAIR[1]}},
    {"id": 7, "English": PAIR[1], "deu_Latn": PAIR[0], "tags": ["a"]},
    {"translations": {"language": ["de", "en", "en"], "translation": [*PAIR, "Morning."]}},
]


@pytest.fixture(params=["jsonl", "array", "parquet"])
def dataset(request, write, tmp_path):
    def dataset(*rows):
        if request.param == "jsonl":
            return write("c.jsonl", "\n\n".join(map(json.dumps, rows)))
        if request.param == "array":
            return write("c.json", json.dumps(rows, indent=1))
        table = pyarrow.Table.from_pylist(list(rows))
        pyarrow.parquet.write_table(table, tmp_path / "c.parquet", store_schema=False)
        return tmp_path / "c.parquet"

    return dataset


@pytest.mark.parametrize("row", SHAPES)
def test_the_usual_shapes_of_a_dataset_are_read(row, dataset, read):
    assert read(dataset(row)).pairs == [PAIR]


def test_a_missing_text_is_counted(dataset, read):
    reading = read(dataset({"de": "Ja", "en": None}, {"de": PAIR[0], "en": PAIR[1]}))
    assert (reading.pairs, reading.dropped) == ([PAIR], {"empty": 1})


def test_source_and_target_take_their_languages_from_the_direction(dataset, read):
    path = dataset({"id": "a", "target": PAIR[1], "source": PAIR[0]})
    with pytest.raises(EdwardError, match=r"`columns=.'de=source', 'en=target'.`"):
        read(path)
    assert read(path, asked=["de-en"]).pairs == read(path, columns=("de", "en")).pairs == [PAIR]


def test_a_direction_is_not_forced_on_rows_that_state_their_own(dataset, read):
    with pytest.raises(EdwardError, match="`columns"):
        read(dataset({"src": "Oui", "tgt": "Yes", "src_lang": "fr"}), asked=["de-en"])


def test_a_list_of_texts_is_refused(dataset, read):
    with pytest.raises(EdwardError, match="list or an object under 'en'"):
        read(dataset({"de": "Ja", "en": ["Yes", "Yeah"]}))


def test_nesting_is_refused_just_past_the_limit(dataset, read):
    extra = {"a": "b"}
    for _ in range(62):
        extra = {"a": extra}
    assert read(dataset({"de": "[" * 99, "en": "x", "extra": extra})).pairs
    with pytest.raises(EdwardError, match="64 levels"):
        read(dataset({"de": "x", "en": "x", "extra": {"a": extra}}))


def test_size_is_refused_just_past_the_limit(dataset, read):
    assert read(dataset({"de": "x" * 999_000, "en": "x"})).pairs
    with pytest.raises(EdwardError, match="1 MB"):
        read(dataset({"de": "ü" * 300_000, "en": "x" * 400_001}))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"de": "Ja", "en": "Ye', "line 2 .* not a JSON record"),
        ('[{"de": "Ja", "en": "Yes"}]', "not an object"),
        ('{"de": "Ja", "en": "Yes", "de": "Nein"}', "a key twice"),
        ('{"de": "\\ud83d", "en": "Yes"}', "record 2 .* surrogate"),
        pytest.param("[" * 500_000, "64 levels", id="brackets"),
    ],
)
def test_a_broken_line_is_refused(line, message, read):
    with pytest.raises(EdwardError, match=message):
        read("c.jsonl", '{"de": "Ja", "en": "Yes"}\n' + line)


def test_an_array_of_arrays_is_a_table(read):
    assert read("c.json", json.dumps([["en", "de"], PAIR[::-1]])).pairs == [PAIR]
    assert read("c.json", json.dumps([PAIR]), columns=("de", "en")).pairs == [PAIR]
    with pytest.raises(EdwardError, match="not a list of texts"):
        read("c.json", json.dumps([PAIR, [PAIR, PAIR]]))


def test_an_array_may_be_longer_than_a_line_may(read):
    pairs = [(f"{n:ü>200}", f"[{n}],") for n in range(6000)]
    content = json.dumps([{"de": de, "en": en} for de, en in pairs], ensure_ascii=False)
    assert read("c.json", content * 2).pairs == pairs * 2


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("", "line 2 .* array's end"),
        (',\n{"de": "Ja", "en": "Ye', "line 3 .* not a JSON record"),
        (',\n"Ja"]', "line 3 .* not an object"),
        (',\n{"de": "' + "x" * 3_000_000 + '"}]', "line 3 .* 1 MB"),
        ("," + "[" * 500_000, "64 levels"),
    ],
    ids=range(5),
)
def test_a_broken_array_is_refused(rest, message, read):
    with pytest.raises(EdwardError, match=message):
        read("c.json", '[\n{"de": "Ja", "en": "Yes"}' + rest)


def test_numbers_stay_as_they_are_written(read):
    assert read("c.jsonl", '{"de": 1.50, "en": 1e3}').pairs == [("1.50", "1e3")]


def test_what_is_no_parquet_is_refused(read):
    with pytest.raises(EdwardError, match="not readable Parquet"):
        read("c.parquet", "version 1\noid sha256:00\n")
