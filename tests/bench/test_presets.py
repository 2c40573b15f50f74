import json
import runpy
from pathlib import Path

import pytest
from msgspec import structs

from edward.model.config import ModelConfig
from edward.model.weights import count_parameters
from edward.progress import SILENT
from edward_bench import Preset
from edward_bench.devices import host
from edward_bench.measure import paper
from edward_bench.measure.bandwidth import Traffic, share_of_limit
from edward_bench.measure.model_cache import ModelCache
from edward_bench.measure.race import Race, Subject
from edward_bench.peers.ctranslate2 import tuning
from edward_runtime import EdwardError
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_vocabulary
from edward_runtime.profile import Job
from edward_runtime.turns import Call, Record, Timed

JOB = Job("", [], "", 1, 1, raw=True, seconds=0)


def test_a_preset_races_base_with_random_weights_and_says_so(edward, monkeypatch):
    monkeypatch.setattr(tuning, "quickest", lambda workers, job: 0)
    small = structs.replace(paper.PEERS["base"], size=64, widths=(128,))
    monkeypatch.setitem(paper.PEERS, "base", small)
    run = edward(
        *("bench", "--preset", "starter", "--width", 64, "--precision", "int8,int4"),
        *("--decoder-layers", 1, "--shortlist", 512, "--routing", "sparse", "--length", 40),
        *("--against", "ctranslate2", "--seconds", 0, "--save", "saved.json", "--json"),
    )
    rows, peer = run.json["results"], "transformer-base-int8-shortlist-512"
    names = [f"starter-64-onnx-{p}-1-layers-shortlist-512-sparse" for p in ("int8", "int4")]
    assert [row["bundle"] for row in rows] == [*names, peer]
    assert [row["against"] for row in rows] == [peer, peer, None]
    assert all(row["random_weights"] and row["chrf"] is None for row in rows)
    assert "Random weights, routers set to about 1.4 active experts, and 40" in run.json["notes"][0]
    assert run.json == json.loads(Path("saved.json").read_bytes())


def test_random_weights_route_and_write_as_stated(tmp_path):
    preset = Preset(name="starter", widths=[64], routing="sparse")
    [race] = paper.races(preset, JOB, False, ModelCache(tmp_path, SILENT))
    bundle = Bundle.open(tmp_path / race.ours[0].label)
    assert bundle.manifest.variant.active_experts == pytest.approx(1.4, abs=0.1)
    vocabulary = load_vocabulary(bundle)
    assert {len(vocabulary.frame(vocabulary.encode(s), 0)) for s in race.job.sentences} == {25}
    [record] = host.race([race.ours[0].worker], race.job)
    assert {length for call in record.calls for length in call.lengths} == {25}
    # One word over and over would keep the same few experts in the cache.
    assert len({word for call in record.calls for word in call.translations[0].split()}) > 100


def test_the_papers_rows_have_their_names_and_peers(monkeypatch, bundle_for):
    class Stocked(ModelCache):
        def get(self, *arguments):
            return bundle_for()

    monkeypatch.setattr(tuning, "quickest", lambda workers, job: 0)
    races = paper.races(Preset(), JOB, True, Stocked(Path(), SILENT))
    assert {race.peer.label: [subject.label for subject in race.ours] for race in races} == {
        "transformer-base-int8": ["paper-256-onnx-int8", "paper-512-onnx-int8"],
        "transformer-big-int8": ["paper-1024-onnx-int8", "paper-2048-onnx-int8"],
    }


@pytest.mark.parametrize(
    ("config", "active"), [(ModelConfig(), 1.4), *((peer, 0) for peer in paper.PEERS.values())]
)
def test_traffic_is_every_active_weight_once(config, active):
    traffic = Traffic.of(config, config.widths[0], "int8", active)
    counted = count_parameters(config, 1, config.widths[0], active).active
    assert traffic.encode + traffic.step == pytest.approx(counted, rel=0.02)


def test_the_limit_is_one_reading_of_the_weights_for_each_step(monkeypatch):
    monkeypatch.setattr("edward_bench.measure.bandwidth.bandwidth", lambda size, threads: 100)
    record = Record(None, [Call(10, 10, [], [4, 2]), Call(10, 10, [], [])])
    assert share_of_limit(Traffic(encode=100, step=50), record, 1) == (1 + 4 * 0.5) / 20


def test_a_model_is_built_again_only_when_what_made_it_changes(tmp_path, monkeypatch):
    (source := tmp_path / "maker" / "__init__.py").parent.mkdir()
    source.write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    cache, built = ModelCache(tmp_path / "work", SILENT), []

    def builds(data):
        cache.get("model", built.append, ["maker"], data)
        return len(built)

    assert [builds("a"), builds("a"), builds("b")] == [1, 1, 2]
    source.write_text("changed = True")
    assert [builds("b"), builds("b")] == [3, 3]


def test_a_folder_of_the_users_is_never_built_over(tmp_path):
    (tmp_path / "model").mkdir()
    (tmp_path / "model" / "notes.txt").write_text("mine")
    with pytest.raises(EdwardError, match="left alone"):
        ModelCache(tmp_path, SILENT).get("model", print, [])


def test_the_docs_tables_compare_the_time_for_the_same_sentences():
    def record(seconds, tokens):
        return Record(Timed([], "", 0, 1), [Call(seconds, seconds, ["a", "b"], [tokens] * 2)])

    script = runpy.run_path(str(Path(__file__).parents[2] / "bench/scripts/benchmark.py"))
    subject = Subject("peer", 0, host.worker(JOB))
    race = Race(JOB, [subject], subject)
    result = script["Result"]("ours", race, subject, record(0.004, 30), record(0.01, 20))
    speeds, others = script["race_tables"]([result])
    assert "2.00 / 5.00" in speeds and "2.50×" in speeds and "30.0 / 20.0" in others
