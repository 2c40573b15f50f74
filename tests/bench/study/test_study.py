import math
import re

import pytest

from edward.cli.main import main
from edward.train.settings.layers import build_config, file_settings, preset_settings
from edward_runtime import EdwardError
from study.__main__ import Rerun
from study.claims import Claim
from study.comparisons import Difference, Findings, NotMeasured
from study.design import STUDY, Trial, read_design
from study.publish import PAGE, renewed, write_page_plots
from study.results import PARTS, Score, read_scores

TOY = """
steps = 80
corpora.toy = ["{corpus}"]
shared = {{ "train.valid_sentences" = 2 }}

[models.top-2]
label = "Top-2"
core = true
corpus = "toy"
preset = "tiny"
set = {{ "model.router" = "top_k", "model.widths" = [32], "train.pairing" = "single" }}
trials = [{{ width = 32, cap = 1, alpha = "auto" }}, {{ width = 32, roe = 0.25 }}]

[models.broken]
label = "A vocabulary that cannot be learned"
corpus = "toy"
preset = "tiny"
set = {{ "model.vocabulary_size" = 50 }}
"""


def rerun(*arguments):
    return main(arguments, "study", [Rerun])


def test_a_study_outlives_a_failed_run_and_repeats_no_work(toy_corpus, tmp_path, capsys):
    design, out = tmp_path / "toy.toml", tmp_path / "study"
    design.write_text(TOY.format(corpus=toy_corpus.name))
    command = [str(toy_corpus.parent), f"--design={design}", f"--out={out}", "--device=cpu"]

    assert rerun(*command, "--all") == 2
    assert "error: broken-1-" in capsys.readouterr().err
    whole, capped, roster = scores = read_scores(out / "test.jsonl")
    assert whole.bleu[0] > 10 and (whole.active_experts, capped.active_experts) == (2, 1)
    assert len(capped.overshoot) == 2 and len(capped.tuned) == 1
    assert roster.perplexity != whole.perplexity

    assert rerun(*command) == 0
    assert "0 of 1 runs" in capsys.readouterr().err
    assert read_scores(out / "test.jsonl") == scores


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--only", "edwart"], "Did you mean edward?"),
        (["--design", __file__], "is no study design"),
        ([], "multi30k"),
    ],
)
def test_a_bad_request_is_refused_before_any_work(tmp_path, capsys, flags, message):
    assert rerun(str(tmp_path), f"--out={tmp_path / 'study'}", *flags) == 2
    assert message in capsys.readouterr().err and not any(tmp_path.iterdir())


def test_no_two_runs_of_the_design_are_the_same():
    runs = read_design().runs(everything=True)
    assert len({(run.corpora, build_config(run.settings)) for run in runs}) == len(runs)


@pytest.mark.parametrize("recipe", sorted(STUDY.parent.glob("recipes/*")), ids=lambda p: p.stem)
@pytest.mark.parametrize("preset", ["paper", "base", "big", "switch", "gshard"])
def test_a_recipe_goes_with_each_model_and_leaves_its_shape_alone(recipe, preset):
    alone = preset_settings(preset)
    both = build_config(alone | file_settings(recipe))
    assert both.model == build_config(alone).model
    assert both.train.pairing == ("dual" if preset == "paper" else "single")


def score(model, width, bleu, swing):
    parts = [sum(bleu) / len(bleu) + swing * (-1) ** part for part in range(PARTS)]
    rest = {"chrf": 0, "perplexity": 1, "active_experts": 0, "active_parameters": 0}
    trial = Trial(width=width)
    return Score(model=model, steps=1, trial=trial, language="de", bleu=bleu, parts=parts, **rest)


def test_a_margin_counts_sentences_and_seeds_and_pairs_what_is_shared():
    scores = [score("edward", 512, [30, 32], 5), score("edward", 64, [29, 31], 5)]
    found = Findings(read_design(), [*scores, score("base", 512, [28], 4)])
    assert found.mean("edward", 512) - found.mean("edward", 64) == Difference(1, 0)
    gap = found.mean("edward", 512) - found.mean("base")
    assert (gap.value, gap.margin) == pytest.approx((3, 2 * math.sqrt(1 / 19 + 2 * (1 / 2 + 1))))
    with pytest.raises(NotMeasured):
        found.mean("edward")


@pytest.mark.parametrize(
    ("value", "verdict"), [(0, "**held**"), (-0.3, "undecided"), (-1, "**did not hold**")]
)
def test_a_verdict_needs_the_whole_margin_on_one_side(value, verdict):
    assert Claim("", None, above=-0.5).verdict(Difference(value, 0.4)) == verdict


def test_the_page_shows_the_committed_scores(tmp_path):
    page = PAGE.read_text(encoding="utf-8")
    emptied = re.sub(r"(-->\n\n)(\|.*\n)+", r"\1", page)
    assert emptied != page and renewed(emptied) == page
    write_page_plots(tmp_path)
    assert {plot.name for plot in tmp_path.iterdir()} == set(re.findall(r"plots/(\w+.svg)", page))


def test_scores_of_another_design_are_refused():
    with pytest.raises(EdwardError, match="no edward at width=48"):
        Findings(read_design(), [score("edward", 48, [30], 0)])
