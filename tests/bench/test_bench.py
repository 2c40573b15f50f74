import pytest
import torch

from edward_bench import bench
from edward_runtime import EdwardError
from edward_runtime.bundle import Bundle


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
