import json
from pathlib import Path

import pytest
import torch

from edward.progress import SILENT
from edward_bench import bench
from edward_bench.measure.sentences import read_text
from edward_runtime import EdwardError
from edward_runtime.bundle.bundle import Bundle


def test_bench_reports_the_runtimes_memory_and_not_its_callers(edward, bundle_for):
    ballast = torch.ones(100_000_000)
    report = edward("bench", bundle_for(), "--json").json
    [row] = report["results"]
    assert report["device"]["name"] == "host" and report["device"]["emulated"] is False
    assert row["engine"].startswith("onnxruntime ")
    assert row["bytes"] == Bundle.open(bundle_for()).bytes
    assert row["bytes"] < row["peak_rss_bytes"] < min(ballast.nbytes, 200e6)
    assert 0 < row["first_token_ms"] < row["latency_ms"]["p50"] <= row["latency_ms"]["p90"]
    assert row["load_ms"] > 0 and row["tokens_per_second"] > 0


def test_the_reference_is_measured_on_the_same_sentences(bundle_for, tmp_path):
    (tmp_path / "lines.txt").write_text("Good morning.\n\nThank you.\nWhere is it?\n")
    bundle = bundle_for(routing="dense", directions=["de-en"])
    rows = bench(bundle, input=tmp_path / "lines.txt", against="pytorch", batch_size=2).results
    assert [row.engine.split()[0] for row in rows] == ["onnxruntime", "torch"]
    assert [row.sentences for row in rows] == [3, 3]


def test_a_phone_is_never_stood_in_for_by_the_host(bundle_for):
    with pytest.raises(EdwardError, match="pixel8"):
        bench(bundle_for(), device="pixel8")


def test_an_error_keeps_the_results_so_far(edward, bundle_for):
    one_way = bundle_for(routing="dense", directions=["de-en"])
    options = ["--direction", "en-de", "--seconds", 0, "--save", "saved.json", "--json"]
    run = edward("bench", bundle_for(), one_way, *options)
    assert run.status == 2 and "en-de" in run.err and "en-de" in run.json["error"]
    [row] = run.json["results"]
    assert row["bundle"] == str(bundle_for()) and row["chrf"] > 50
    assert json.loads(Path("saved.json").read_bytes())["results"] == [row]


def test_references_stay_with_their_sentences(bundle_for, tmp_path):
    (tmp_path / "de").write_text(f"Eins.\n\n{'Wort ' * 200}\nVier.\n")
    (tmp_path / "en").write_text("One.\nTwo.\nThree.\nFour.\n\n \n")
    text = read_text(tmp_path / "de", tmp_path / "en", SILENT)
    text = text.within_limit(Bundle.open(bundle_for()), SILENT)
    assert (text.sentences, text.references) == (["Eins.", "Vier."], ["One.", "Four."])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--against ctranslate", "Did you mean ctranslate2?"),
        ("--against ctranslate2 --device pixel8", "only on this machine"),
        ("--references two", "--input"),
        ("--input one --references two", "one has 1 lines but two has 2"),
        ("--width 256", "--preset paper"),
        ("--seconds 5 --device pixel8", "only on this machine"),
        ("--beam 65", "1 to 64"),
        ("--seconds nan", "out of range"),
        ("--preset papper", "paper"),
        ("--preset paper --input one", "its own models and sentences"),
        ("--preset paper --against pytorch", "--against ctranslate2"),
        ("--preset paper --width 128", "256 to 2048"),
        ("--preset paper --length 300", "2 to 255"),
        ("--preset paper --decoder-layers 9", "1 to 8"),
        ("--preset paper --precision int3", "int4"),
        ("--preset paper --save .", "file's name"),
    ],
)
def test_bad_usage_is_refused_with_a_way_out(edward, arguments, message):
    Path("one").write_text("Hallo.\n")
    Path("two").write_text("Hello.\nThanks.\n")
    run = edward("bench", *arguments.split())
    assert run.status == 2 and message in run.err
