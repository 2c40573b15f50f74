import json
import os
import shutil
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import matplotlib.image
import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from edward.evaluate import Dials, Evaluation
from edward_bench import report
from edward_bench.reporting.trade_offs import Choice, Cost, TradeOffs
from edward_runtime.bundle.bundle import Bundle

RELEASED = Path(__file__).parents[2] / "formats" / "1"
HOSTILE = '<script>alert("$x^$")</script> & </svg>\x07'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(Path(path).read_text(encoding="utf-8"))
        self.text = "\n".join(self.texts)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def bundles(bundle_for, tmp_path_factory):
    folder = tmp_path_factory.mktemp("report") / "bundles"
    for precision in ("int8", "fp32"):
        shutil.copytree(bundle_for(precision=precision), folder / precision)
    return folder


def profile(path, name, rows, emulated=False):
    """What an app writes: the keys of the interface and no more. The figures are made up."""
    results = [
        {
            "bundle": f"/data/local/{bundle}",
            "bytes": size,
            "direction": "de-en",
            "sentences": 9,
            "engine": "some engine",
            "latency_ms": {"p50": p90 / 2, "p90": p90},
            "peak_rss_bytes": 50_000_000,
        }
        for bundle, size, p90 in rows
    ]
    device = {"name": name, "emulated": emulated, "cpu": "chip", "cores": 8, "system": "OS"}
    path.write_text(json.dumps({"device": device, "results": results}))
    return path


@pytest.fixture(scope="module")
def whole_page(bundles, tiny_checkpoint):
    size = Bundle.open(bundles / "int8").bytes
    profile(bundles / "a.json", "pixel8", [("int8", size, 77.7)], emulated=True)
    profile(bundles / "b.json", HOSTILE, [("int8", size, 33.3), ("fp32", 5, 99.9)])
    return report(bundles, tiny_checkpoint, out=bundles.parent / "report.html").path


def test_the_page_has_every_part_and_needs_no_other_file(whole_page):
    page = Page(whole_page)
    for part in ("Trade-offs", "Validation", "changed most", "Training tiny", "threshold by layer"):
        assert part in page.text
    assert "expert use at width" in page.text and "active experts" in page.text
    assert all(link.startswith("#") for link in page.links)
    assert "fp32: no sentence changed." in page.text


def test_devices_stand_side_by_side_and_an_emulator_is_named_as_one(whole_page):
    texts = Page(whole_page).texts
    side_by_side = texts[texts.index("Side by side") :]
    row = [text for text in side_by_side[side_by_side.index("int8") :] if text.strip()]
    assert row[:5] == ["int8", "77.7", "50.0", "33.3", "50.0"]
    assert "pixel8 (emulated)\np90 ms" in side_by_side


def test_figures_of_an_earlier_export_are_not_given_to_a_bundle_which_is_timed_anew(whole_page):
    trade_offs = Page(whole_page).text.split("Quality is that on")[1].split("Speed and memory")[0]
    assert "33.3" in trade_offs and "99.9" not in trade_offs
    assert "host (not a phone)" in trade_offs


def test_names_stay_text(whole_page):
    page = Page(whole_page)
    assert "script" not in page.tags
    assert HOSTILE in page.texts  # In a table.
    assert HOSTILE[:-1] + "\ufffd" in page.texts  # In a plot.


@pytest.mark.parametrize(("scheme", "is_dark"), [(0, True), (1, False)])
def test_a_browser_shows_it_in_either_theme(whole_page, tmp_path, scheme, is_dark):
    browser = shutil.which("chromium")
    assert browser, "install chromium"
    quiet = ("gpu", "quic", "background-networking", "component-update", "sync")
    flags = ["--headless", "--no-first-run", *(f"--disable-{what}" for what in quiet)]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    flags += [f"--user-data-dir={tmp_path}", f"--blink-settings=preferredColorScheme={scheme}"]
    flags += ["--window-size=1280,720", f"--screenshot={tmp_path / 'page.png'}"]
    subprocess.run([browser, *flags, whole_page.as_uri()], check=True, timeout=120)
    pixel_n3 = matplotlib.image.imread(tmp_path / "page.png")[..., :3].reshape(-1, 3)
    assert (pixel_n3.mean() < 0.2) if is_dark else (pixel_n3.mean() > 0.8)
    assert (pixel_n3[:, 2] - pixel_n3[:, 0] > 0.6).sum() > 50  # The plots' blue points.


@given(st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5), st.booleans()), max_size=8))
def test_a_best_trade_off_is_one_that_no_sound_choice_beats(points):
    choices = [Choice("", "", chrf, 0, is_sound=is_sound) for _, chrf, is_sound in points]
    cost = Cost("", "", [value for value, _, _ in points])
    sound = {place: point[:2] for place, point in enumerate(points) if point[2]}
    expected = {
        place
        for place, own in sound.items()
        if not any(o != own and o[0] <= own[0] and o[1] >= own[1] for o in sound.values())
    }
    assert set(TradeOffs("", "", choices, [cost]).best(cost)) == expected


def test_a_released_bundle_and_log_are_reported_and_the_plot_stands_alone(edward):
    log = RELEASED / "checkpoint" / "log.jsonl"
    run = edward("report", RELEASED / "bundle", log, "--no-measure", "--json")
    assert run.json["path"] == "report.html" and "loss" in Page("report.html").texts
    assert edward("report", RELEASED / "bundle", "--no-measure", "--out", "plot.svg").status == 0
    assert ElementTree.parse("plot.svg").getroot().tag.endswith("svg")


def test_a_bundle_that_fails_its_gate_now_is_not_just_shown_as_passed(tmp_path, monkeypatch):
    verdict = SimpleNamespace(failures=("too few tokens agree",), worst=())
    monkeypatch.setattr("edward_bench.reporting.report.validate", lambda *_, **__: verdict)
    size = Bundle.open(RELEASED / "bundle").bytes
    saved = profile(tmp_path / "phone.json", "pixel8", [("bundle", size, 12.3)])
    page = Page(report(RELEASED / "bundle", saved, out=tmp_path / "report.html").path)
    assert "passed" not in page.texts and "here: too few tokens agree" in page.text


def test_two_checkpoints_of_one_name_share_no_plot(tmp_path):
    other = shutil.copytree(RELEASED / "bundle", tmp_path / "other")
    manifest = json.loads((other / "manifest.json").read_text())
    manifest["checkpoint"]["sha256"] = "0" * 64
    (other / "manifest.json").write_text(json.dumps(manifest))
    written = report(RELEASED / "bundle", other, out=tmp_path / "report.html", measure=False)
    assert "Trade-offs 2" in Page(written.path).texts


def test_scores_come_with_their_dials_and_a_broken_fit_with_its_error(edward, tmp_path):
    scores = ("news", "test", "de-en", 64, 9, 30.0, 50.0, 60.0, "", None, None)
    evaluation = {"results": [Evaluation(*scores, dials=Dials(max_experts=1, alpha=0.8))]}
    (tmp_path / "scores.json").write_bytes(msgspec.json.encode(evaluation))
    device = json.loads(profile(tmp_path / "fit.json", "pixel8", []).read_text())["device"]
    fit = {"checkpoint": "mine", "target": "onnx", "directions": [], "device": device}
    fit |= {"budget": dict.fromkeys(("bytes", "peak_rss_bytes", "latency_ms")), "threads": 1}
    fit |= {"corpus": "news", "sentences": 9, "candidates": [], "error": "pixel8 is gone"}
    (tmp_path / "fit.json").write_text(json.dumps(fit))
    assert edward("report", "scores.json", "fit.json").status == 0
    text = Page("report.html").text
    assert "At width 64, with max experts 1, alpha 0.8." in text
    assert "stopped early: pixel8 is gone" in text and "None fits" not in text


def test_a_log_that_is_being_written_and_powershells_json_are_read(edward, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "log.jsonl").write_text('{"step": 20, "loss": 3.5}\n{"step": 40, "lo')
    saved = profile(tmp_path / "phone.json", "pixel8", [("a", 1, 12.3)])
    saved.write_text(saved.read_text(), encoding="utf-16")
    assert edward("report", "run", saved).status == 0
    assert "20 steps." in Page("report.html").text and "12.3" in Page("report.html").texts


@pytest.mark.parametrize(
    ("content", "arguments", "complaint"),
    [
        (None, [], "nothing to report on"),
        (None, ["x.json"], "x.json does not exist"),
        (None, ["."], "has nothing to report on"),
        ("{", ["x.json"], "x.json is not JSON"),
        ("[1]", ["x.json"], "x.json holds no results"),
        ('{"device": {}, "results": []}', ["x.json"], "x.json is damaged"),
        ("{}", ["--out", "x.json"], "Name a .html or .svg file"),
    ],
)
def test_bad_input_is_explained_and_writes_nothing(edward, tmp_path, content, arguments, complaint):
    if content:
        (tmp_path / "x.json").write_text(content)
    run = edward("report", *arguments)
    assert run.status == 2 and complaint in run.err
    assert not (tmp_path / "report.html").exists()
