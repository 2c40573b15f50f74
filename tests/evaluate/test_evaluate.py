import shutil

import pytest
import sacrebleu

from edward.evaluate import evaluate
from edward.evaluate.metrics import bleu, ter
from edward.evaluate.routing import expert_use
from edward.starter import starter_sentences
from edward.store.checkpoint import load_checkpoint
from edward.store.locations import SAMPLE_CORPUS
from edward_export import export
from edward_runtime import EdwardError, Translator


def test_scores_and_signature_are_sacrebleus(bundle_for):
    [result] = evaluate(bundle_for(), SAMPLE_CORPUS / "valid", directions=["de-en"], limit=30)
    outputs = Translator.load(bundle_for()).translate_batch(
        starter_sentences("de-en")[:30], "de-en"
    )
    references, metric = [starter_sentences("en-de")[:30]], sacrebleu.BLEU()
    assert result.bleu == metric.corpus_score(outputs, references).score
    assert result.signature == str(metric.get_signature())
    assert result.chrf == sacrebleu.corpus_chrf(outputs, references).score
    assert result.ter == sacrebleu.corpus_ter(outputs, references).score


def test_bleu_and_ter_can_score_a_script_without_spaces():
    one_in_ten_is_wrong = (["我今天想去火车站买票"], ["我明天想去火车站买票"], "en-zh_Hans")
    assert bleu(*one_in_ten_is_wrong) > 50
    assert ter(*one_in_ten_is_wrong) == 10


@pytest.mark.parametrize(
    ("language", "text"),
    [
        ("ja", "きょうはえきへいきたい"),
        ("th", "วันนี้ฉันอยากไปสถานีรถไฟ"),
        ("km", "ថ្ងៃនេះខ្ញុំចង់ទៅផ្សារ"),
        ("lo", "ມື້ນີ້ຂ້ອຍຢາກໄປຕະຫຼາດ"),
        ("my", "ဒီနေ့ဈေးကိုသွားချင်တယ်"),
        ("yue", "我今日想去火車站買飛"),
        ("bo", "དེ་རིང་ང་ཁྲོམ་ལ་འགྲོ"),
    ],
)
def test_one_wrong_character_costs_one_character(language, text):
    near_match = ([text[:-1] + text[0]], [text], f"en-{language}")
    assert bleu(*near_match) > 80
    assert ter(*near_match) == pytest.approx(100 / len(text))


@pytest.fixture
def mixed(toy_corpus, tmp_path):
    """Twenty pairs that the tiny checkpoint was trained on and forty others, by any name."""

    def mixed(name):
        for side in ("de", "en"):
            train, test = ((toy_corpus / f"{s}.{side}").read_text() for s in ("train", "test"))
            lines = train.upper().splitlines()[:20] + test.splitlines()
            (tmp_path / f"{name}.{side}").write_text("\n".join(lines))
        return tmp_path / name

    return mixed


@pytest.mark.parametrize("name", ["mine", "test"])
def test_all_pairs_are_scored_but_those_that_were_trained_on(name, mixed, tiny_checkpoint):
    [result] = evaluate(tiny_checkpoint, mixed(name), directions="en-de", widths=[16])
    assert (result.sentences, result.trained_on, result.overlap_known) == (40, 20, True)


def test_without_a_record_all_is_scored_and_the_overlap_is_unknown(edward, mixed, tiny_checkpoint):
    shutil.copytree(tiny_checkpoint, "old", ignore=shutil.ignore_patterns("trained_pairs.bin"))
    command = ("evaluate", "old", mixed("mine"), "--direction=de-en", "--width=16", "--json")
    run = edward(*command)
    [result] = run.json["results"]
    assert (result["sentences"], result["part"], result["overlap_known"]) == (60, "whole", False)
    assert "overlap with what is scored is unknown" in run.err
    [result] = edward(*command, "--baseline", tiny_checkpoint).json["results"]
    assert (result["sentences"], result["overlap_known"]) == (40, False)


def test_a_bundle_goes_by_its_checkpoint_s_record_while_that_is_at_hand(mixed, tiny_checkpoint):
    checkpoint, corpus = shutil.copytree(tiny_checkpoint, mixed("mine")), mixed("mine.v2")
    export(checkpoint, precisions="fp32", validate=False, out=corpus.with_name("bundle"))
    for expected in [(40, True), (60, False)]:
        [result] = evaluate(corpus.with_name("bundle"), corpus, directions="en-de")
        assert (result.sentences, result.overlap_known) == expected
        shutil.rmtree(checkpoint, ignore_errors=True)


def test_text_that_was_all_trained_on_gets_no_score(tiny_checkpoint, toy_corpus):
    with pytest.raises(EdwardError, match="were trained on"):
        evaluate(tiny_checkpoint, toy_corpus / "train")


def test_expert_use_shows_a_dead_expert(tiny_checkpoint):
    checkpoint = load_checkpoint(tiny_checkpoint)
    checkpoint.model.decoder[0].experts.router.score.bias[:] = 50
    checkpoint.model.encoder[0].experts.router.score.bias[:] = 50
    assert expert_use(checkpoint, checkpoint.sample, 16).least_share == 1
    checkpoint.model.encoder[0].experts.router.score.bias[3] = -50
    use = expert_use(checkpoint, checkpoint.sample, 16)
    assert (use.active_experts, use.least_share) == (pytest.approx(3.5), 0)
