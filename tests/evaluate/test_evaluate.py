import pytest
import sacrebleu

from edward.evaluate import evaluate
from edward.evaluate.metrics import bleu, ter
from edward.evaluate.routing import expert_use
from edward.starter import sample_sentences
from edward.store.checkpoint import load_checkpoint
from edward.store.locations import SAMPLE_CORPUS
from edward_runtime import Translator


def test_scores_and_signature_are_sacrebleus(bundle_for):
    [result] = evaluate(bundle_for(), SAMPLE_CORPUS / "valid", directions=["de-en"], limit=30)
    outputs = Translator.load(bundle_for()).translate_batch(sample_sentences("de-en")[:30], "de-en")
    references, metric = [sample_sentences("en-de")[:30]], sacrebleu.BLEU()
    assert result.bleu == metric.corpus_score(outputs, references).score
    assert result.signature == str(metric.get_signature())
    assert result.chrf == sacrebleu.corpus_chrf(outputs, references).score
    assert result.ter == sacrebleu.corpus_ter(outputs, references).score


def test_bleu_and_ter_can_score_a_script_without_spaces():
    one_in_ten_is_wrong = (["我今天想去火车站买票"], ["我明天想去火车站买票"], "en-zh_Hans")
    assert bleu(*one_in_ten_is_wrong) > 50
    assert ter(*one_in_ten_is_wrong) == 10


def test_expert_use_shows_a_dead_expert(tiny_checkpoint):
    checkpoint = load_checkpoint(tiny_checkpoint)
    checkpoint.model.decoder[0].experts.router.score.bias[:] = 50
    checkpoint.model.encoder[0].experts.router.score.bias[:] = 50
    assert expert_use(checkpoint, checkpoint.sample, 16).least_share == 1
    checkpoint.model.encoder[0].experts.router.score.bias[3] = -50
    use = expert_use(checkpoint, checkpoint.sample, 16)
    assert (use.active_experts, use.least_share) == (pytest.approx(3.5), 0)
