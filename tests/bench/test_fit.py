import json
import shlex
import shutil
from functools import partial
from pathlib import Path
from unittest.mock import Mock
from zipfile import ZipFile

import pytest

from edward.evaluate import evaluate
from edward.progress import SILENT
from edward.store.checkpoint import load_checkpoint
from edward_bench import fit
from edward_bench.devices import host
from edward_bench.fitting import search
from edward_bench.fitting.corpora import assign_corpora
from edward_bench.fitting.planner import Planner
from edward_bench.fitting.recipes import survey
from edward_export import pipeline
from edward_export.targets.conversion import lower
from edward_export.variant.trimming import trim
from edward_export.variant.usage import read_usage
from edward_runtime import EdwardError
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.profile import Latency, Profile


@pytest.fixture
def timed(monkeypatch):
    """A host whose p90 is the bundle's width in de-en, and twice that in en-de."""

    def profile(job):
        p90 = Bundle.open(job.bundle).manifest.variant.width * (1 + (job.direction == "en-de"))
        figures = {"load_ms": 1, "first_token_ms": 1, "tokens_per_second": 1}
        return Profile(engine="", latency_ms=Latency(1, p90), peak_rss_bytes=10**8, **figures)

    monkeypatch.setattr(host, "profile", profile)
    monkeypatch.setattr(search, "Planner", partial(Planner, enough_that_fit=2))


def files_of(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_the_best_that_fits_is_written_and_its_command_repeats_it(
    edward, timed, tiny_checkpoint, toy_corpus, bundle_for
):
    widest = load_checkpoint(tiny_checkpoint).model.config.widths[-1]
    limit = Bundle.open(bundle_for(tiny_checkpoint, widest)).bytes - 2000
    corpus = shutil.copytree(toy_corpus, Path("my corpus"))
    for test_file in corpus.glob("test.*"):
        test_file.write_text("")
    run = edward(
        *("fit", tiny_checkpoint, "--max-size", limit, "--corpus", corpus, "--direction", "de-en"),
        *("--out", "bundles/best", "--save", "bundles/fit.json", "--json"),
    )
    chosen, candidates = run.json["chosen"], run.json["candidates"]
    assert run.status == 0 and chosen in candidates and run.json["sentences"] == 40
    assert chosen["chrf"] == max(each["chrf"] for each in candidates if each["fits"])
    assert all(each["fits"] == (each["passed"] and each["bytes"] <= limit) for each in candidates)
    written = files_of(chosen["path"])
    shipped = [data for name, data in written.items() if name != ".gitattributes"]
    assert sum(map(len, shipped)) == chosen["bytes"] <= limit
    assert sorted(path.name for path in Path("bundles").iterdir()) == ["best", "fit.json"]
    assert json.loads(Path("bundles/fit.json").read_bytes()) == run.json

    shutil.rmtree(chosen["path"])
    assert edward(*shlex.split(chosen["command"])[1:]).status == 0
    assert files_of(chosen["path"]) == written


def test_latency_is_the_p90_of_the_slowest_direction(timed, tiny_checkpoint, tmp_path):
    narrowest = load_checkpoint(tiny_checkpoint).model.config.widths[0]
    result = fit(tiny_checkpoint, max_latency=2 * narrowest, out=tmp_path / "best")
    assert (result.chosen.width, result.chosen.latency_ms.p90) == (narrowest, 2 * narrowest)
    assert any(each.passed and not each.fits for each in result.candidates)


def test_if_nothing_fits_the_nearest_is_named_and_nothing_is_lost(
    edward, tiny_checkpoint, own_bundle
):
    before = files_of(own_bundle)
    run = edward("fit", tiny_checkpoint, "--max-size", "10kB", "--out", own_bundle, "--json")
    nearest = run.json["nearest"]
    assert run.status == 3 and run.json["chosen"] is None
    assert nearest["bytes"] == min(
        each["bytes"] for each in run.json["candidates"] if each["passed"]
    )
    assert 0 < nearest["latency_ms"]["p50"] <= nearest["latency_ms"]["p90"]
    assert f"The nearest is {nearest['name']}" in run.err and nearest["command"] in run.err
    assert files_of(own_bundle) == before and list(own_bundle.parent.iterdir()) == [own_bundle]


@pytest.mark.parametrize(
    ("cause", "status"), [(EdwardError("the device has gone"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_search_that_is_cut_off_keeps_the_candidates_so_far(
    edward, timed, tiny_checkpoint, monkeypatch, cause, status
):
    profiles = [host.profile]

    def profile_once(job):
        if not profiles:
            raise cause
        return profiles.pop()(job)

    monkeypatch.setattr(host, "profile", profile_once)
    options = ("--max-size", "1GB", "--direction", "de-en", "--save", "fit.json")
    run = edward("fit", tiny_checkpoint, *options)
    assert run.status == status and str(cause) in run.err
    saved = json.loads(Path("fit.json").read_bytes())
    [candidate] = saved["candidates"]
    assert saved["error"] and candidate["command"] in run.out + run.err
    assert list(Path().iterdir()) == [Path("fit.json")]


@pytest.mark.parametrize(("seconds", "status"), [(25, 0), (55, 3)])
def test_a_slow_search_spends_its_last_trial_safely_or_blames_the_time(
    edward, timed, tiny_checkpoint, monkeypatch, seconds, status
):
    profile = Mock(side_effect=host.profile)
    monkeypatch.setattr(host, "profile", profile)
    monkeypatch.setattr(
        "edward_bench.fitting.search.monotonic", lambda: seconds * profile.call_count
    )
    narrowest = load_checkpoint(tiny_checkpoint).model.config.widths[0]
    options = ("--max-latency", narrowest, "--direction", "de-en", "--minutes", 1, "--json")
    run = edward("fit", tiny_checkpoint, *options)
    assert run.status == status and run.json["out_of_time"]
    assert ("Raise --minutes" in run.err) == (status == 3) and "no bundle fits" not in run.err


def test_a_folder_called_starter_is_not_the_starter_and_an_old_archive_is_renewed(
    edward, timed, tiny_checkpoint
):
    own = shutil.copytree(tiny_checkpoint, Path("starter"))
    edward("export", "./starter", "--routing", "dense", "--archive", "--out", "best")
    options = {"directions": ["de-en"], "minutes": 1e-9, "out": "best"}
    chosen = fit(own, max_size="1GB", **options).chosen
    assert chosen.command.startswith("edward export ./starter ")
    with ZipFile("best.zip") as archive:
        assert archive.read("manifest.json") == Path("best/manifest.json").read_bytes()


def test_a_converters_error_costs_only_its_own_candidates(
    timed, tiny_checkpoint, monkeypatch, tmp_path
):
    def only_in_int8(variant, spec, *rest):
        if spec.precision != "int8":
            raise EdwardError("the converter failed")
        return lower(variant, spec, *rest)

    monkeypatch.setattr(pipeline, "lower", only_in_int8)
    options = {"max_size": "1GB", "directions": ["de-en"], "out": tmp_path / "best"}
    result = fit(tiny_checkpoint, **options)
    assert result.chosen.precision == "int8" and result.error is None
    assert set(result.errors.values()) == {"the converter failed"}

    monkeypatch.setattr(pipeline, "lower", Mock(side_effect=KeyError("cause")))
    with pytest.raises(EdwardError, match="no candidate could be built: KeyError"):
        fit(tiny_checkpoint, **options)


def test_every_kind_of_cut_is_considered_and_none_is_forecast_too_large(toy_corpus, bundle_for):
    starter = load_checkpoint("starter")
    usage = read_usage(starter.vocabulary, starter.directions, [toy_corpus], None, SILENT)
    trimmed = trim(starter, usage, [], max_chrf_loss=1)
    prospects = survey(starter, trimmed, starter.sample[:8], ["fp32", "int8", "int4"], True)
    by_name = {str(prospect.recipe): prospect for prospect in prospects}
    plain = by_name["width 256, int8"]
    assert 0.9 < plain.least_bytes / Bundle.open(bundle_for()).bytes < 1
    for cut in ("width 96, int8", "width 256, int4", "width 256, int8, trimmed"):
        assert by_name[cut].least_bytes < plain.least_bytes and by_name[cut].loss > plain.loss
    assert by_name["width 256, int8, shortlist 512"].work < plain.work


def test_no_sentence_is_both_trimmed_by_and_scored_on(toy_corpus):
    both = ["de-en", "en-de"]
    assert assign_corpora([toy_corpus], None, both, SILENT) == ([toy_corpus], [toy_corpus])
    valid = [toy_corpus / "valid"]
    assert assign_corpora(valid, None, both, SILENT) == (valid, [])


def test_a_corpus_that_lacks_a_direction_is_said_not_to_trim(toy_corpus):
    progress = Mock()
    assert assign_corpora([toy_corpus], None, ["de-en", "fr-en"], progress) == ([toy_corpus], [])
    assert "add `directions=['de-en']`" in progress.note.call_args.args[0]


@pytest.mark.parametrize("given", ["wmt", "wmt/test", "newstest2014.tsv"])
def test_a_test_set_never_decides_however_it_is_given(edward, toy_corpus, given):
    shutil.copytree(toy_corpus, "wmt", ignore=shutil.ignore_patterns("train.*", "valid.*"))
    Path("newstest2014.tsv").write_text("de\ten\nGuten Morgen.\tGood morning.\n")
    run = edward("fit", "starter", "--max-size", "4MB", "--corpus", given)
    assert run.status == 2 and "named as a test set" in run.err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "no budget"),
        ("--max-latency 40MB", "such as 40ms"),
        ("--max-size 4MB --target tensorrt", "onnx"),
        ("--max-size 4MB --direction fr-en", "de-en"),
        ("--max-size 4MB --minutes 0", "above zero"),
        ("--max-size 4MB --out .", "current folder"),
        ("--max-size 4MB --out best --save best/fit.json", "inside a bundle"),
        ("--max-size 4MB --save /dev/null/fit.json", "cannot write"),
        ("--max-size 4MB --runner edward-run", "prebuilt runner"),
    ],
)
def test_bad_usage_is_refused_before_any_export(edward, arguments, message):
    run = edward("fit", "starter", *arguments.split())
    assert run.status == 2 and message in run.err and not list(Path().iterdir())


def test_at_4_mb_the_starter_keeps_32_bleu(real_data, timed, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "Planner", partial(Planner, most_trials=2))
    chosen = fit("starter", max_size="4MB", directions=["de-en"], out=tmp_path / "best").chosen
    [scored] = evaluate(chosen.path, real_data / "tatoeba/de-en", directions=["de-en"])
    assert chosen.bytes <= 4_000_000 and scored.bleu >= 32
