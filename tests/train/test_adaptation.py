"""Fine-tuning: new languages, rehearsal, weights, and the record of where a model came from."""

import hashlib
import json
import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest
import torch

from edward.data.prepare.overlap import HeldOut
from edward.evaluate import evaluate
from edward.importers import import_model
from edward.progress import SILENT
from edward.store.checkpoint import load_checkpoint, read_lexicons
from edward.store.locations import SAMPLE_CORPUS
from edward.train import train
from edward.train.extension import extended_vocabulary
from edward.train.plan import Request, plan_new
from edward.train.rehearsal import Rehearsal
from edward.train.run_folder import mean_bleu, read_state_tensors
from edward.train.settings.config import TrainConfig
from edward_runtime import EdwardError, Translator

ENGLISH = ["one", "two", "three", "four", "five", "six", "seven", "eight"]
FRENCH = ["un", "deux", "trois", "quatre", "cinq", "six", "sept", "huit"]
QUICK = {"train.batch_tokens": 128, "train.valid_sentences": 8}
FAST = QUICK | {"train.learning_rate": 5e-3, "train.warmup_steps": 1, "train.accumulate": 1}
FAST |= {"train.novel_rate": 3}


def respelt(toy_corpus, folder, language, words):
    """The toy corpus with `words` in place of the German ones."""
    folder.mkdir()
    spelling = dict(zip(ENGLISH, words, strict=True))
    for split in ("train", "valid"):
        english = (toy_corpus / f"{split}.en").read_text()
        lines = (" ".join(map(spelling.get, line.split())) for line in english.splitlines())
        (folder / f"{split}.{language}").write_text("\n".join(lines))
        (folder / f"{split}.en").write_text(english)
    return folder


@pytest.fixture(scope="module")
def french(toy_corpus, made_once):
    return made_once("french", lambda folder: respelt(toy_corpus, folder, "fr", FRENCH))


@pytest.fixture(scope="module")
def orphan(tiny_checkpoint, made_once):
    """A parent whose data is gone."""
    gone = shutil.ignore_patterns("resume.*")
    return made_once("orphan", lambda folder: shutil.copytree(tiny_checkpoint, folder, ignore=gone))


@pytest.fixture(scope="module")
def trilingual(french, orphan, made_once):
    options = {"init": orphan, "settings": FAST, "steps": 120}
    return made_once("trilingual", lambda out: train(french, **options, out=out))


@pytest.fixture(scope="module")
def student(made_once):
    """Marian's, with an SSRU and de-en alone."""
    files = Path(__file__).parents[1] / "importers/students/shared"
    return made_once("adapting", lambda out: import_model(files, out=out, validate=False))


def planned(corpora, init, **more):
    return plan_new(Request(corpora, (), None, {}, init, **more), Path("unused"), SILENT)


def test_a_language_is_added_and_the_old_ones_keep_working(trilingual, orphan, french, toy_corpus):
    child, parent = load_checkpoint(trilingual), load_checkpoint(orphan)
    assert child.directions == (*parent.directions, "en-fr", "fr-en")
    assert parent.vocabulary.piece_ids().items() < child.vocabulary.piece_ids().items()
    assert len(child.vocabulary.encode("quatre")) == 1
    for pair in parent.sample:
        assert child.vocabulary.encode(pair.source) == parent.vocabulary.encode(pair.source)
    for corpus in (french / "valid", toy_corpus):
        assert [one.chrf > 75 for one in evaluate(trilingual, corpus, widths=[64])] == [True, True]


def test_its_bundle_has_every_direction_and_shortlist(trilingual, bundle_for):
    assert len(read_lexicons(trilingual)) == 4
    translator = Translator.load(bundle_for(trilingual, 64, "native", shortlist=128))
    assert translator.translate("deux trois", "fr-en").lower() == "two three"
    assert translator.translate("zwei drei", "de-en").lower() == "two three"


def test_each_side_of_a_split_vocabulary_grows_by_its_own_language(toy_corpus, french, tmp_path):
    settings = QUICK | {"model.source_vocabulary_size": 600, "model.vocabulary_size": 600}
    options = {"settings": settings, "steps": 1, "out": tmp_path / "parent"}
    parent = load_checkpoint(
        train(toy_corpus, directions="de-en", preset="tiny", **options).checkpoint
    )
    options = {"init": parent.path, "settings": QUICK, "steps": 1, "out": tmp_path / "child"}
    child = load_checkpoint(train(french, directions="French-English", **options).checkpoint)
    assert child.directions == ("de-en", "fr-en")
    assert child.vocabulary.serialized == parent.vocabulary.serialized
    assert "▁quatre" in child.vocabulary.source.pieces()


def test_a_language_with_more_letters_than_its_share_of_pieces_is_added(orphan, tmp_path):
    letters = [chr(0x4E00 + number) for number in range(900)]
    rows = (f"{letter}{letters[at - 1]}\tword {at}" for at, letter in enumerate(letters))
    (tmp_path / "many.tsv").write_text("\n".join(["zh\ten", *rows]), encoding="utf-8")
    plan = planned([tmp_path / "many.tsv"], orphan)
    grown = extended_vocabulary(plan.parent, plan.directions, plan.uncleaned, ENGLISH)
    assert len(set(letters) & set(grown.pieces())) > 850


def test_only_a_corpus_without_a_known_direction_adds_its_own(toy_corpus, french, orphan, tmp_path):
    three = shutil.copytree(toy_corpus, tmp_path / "three", ignore=shutil.ignore_patterns("test.*"))
    shutil.copytree(french, three, dirs_exist_ok=True)
    assert not planned([three], orphan).extends
    assert planned([toy_corpus, french], orphan).text.directions == [
        "de-en",
        "en-de",
        "en-fr",
        "fr-en",
    ]


def test_rehearsal_keeps_what_plain_fine_tuning_forgets(french, orphan, edward):
    def retained(*more):
        settings = (f"--set={key}={value}" for key, value in FAST.items())
        command = ["train", french, "--init", orphan, "--direction=en-fr", "--steps=40", *settings]
        run = edward(*command, *more, "--json")
        assert "Step 0: validation BLEU" in run.err and "on the parent's sample" in run.err
        both = run.json["before"]["retained"], run.json["retained"]
        return [np.mean([score["bleu"] for score in scores]) for scores in both], run.err

    (before, plain), warning = retained("--set=train.rehearsal=0")
    (_, rehearsed), _ = retained()
    assert "has lost" in warning
    assert before - rehearsed < (before - plain) / 3


@pytest.fixture
def second_step(tmp_path):
    """How far an update moves each piece, in learning rates. AdamW's own is under 1.1."""

    def measure(corpus, init, rehearsal=8, **options):
        settings = FAST | {"train.rehearsal": rehearsal, "train.valid_sentences": 1}
        out, name = tmp_path / "run", "model/embedding.tokens"
        train(corpus, init=init, settings=settings, steps=1, out=out, overwrite=True, **options)
        before_vd = read_state_tensors(out)[name].clone()
        train(resume=True, steps=2, out=out)
        moved_vd = read_state_tensors(out)[name] - before_vd
        return moved_vd.abs().amax(1) / FAST["train.learning_rate"]

    return measure


def test_only_novel_pieces_hurry_and_only_beside_a_rehearsal(toy_corpus, student, second_step):
    step_v, encode = second_step(toy_corpus, student), load_checkpoint(student).vocabulary.encode
    assert step_v[encode("seven")[-1]] > 2.5 and step_v[encode("Yes.")[-1]] < 1.1
    assert second_step(toy_corpus, student, rehearsal=0).max() < 1.1


def test_a_new_direction_hastens_only_what_it_adds(
    french, toy_corpus, orphan, student, second_step
):
    step_v, old = second_step(french, orphan), len(load_checkpoint(orphan).vocabulary)
    assert step_v[:old].max() < 1.1 and step_v[old:].max() > 2.5
    assert second_step(toy_corpus, student, directions="en-de").max() < 1.1


def test_an_imported_model_adapts(student, toy_corpus, tmp_path):
    settings = QUICK | {"train.learning_rate": 2e-3, "train.valid_sentences": 40}
    result = train(toy_corpus, init=student, settings=settings, steps=40, out=tmp_path / "out")
    assert mean_bleu(result.valid) > result.before.bleu + 8
    assert mean_bleu(result.retained) > 0.75 * mean_bleu(result.before.retained)


def test_a_model_of_our_recipe_goes_on_by_it(toy_corpus, orphan, tmp_path):
    settings = QUICK | {"model.narrowing": "repair"}
    ours = train(toy_corpus, preset="tiny", settings=settings, steps=1, out=tmp_path / "a")
    pairings = [
        planned([toy_corpus], one).config.train.pairing for one in (ours.checkpoint, orphan)
    ]
    assert pairings == ["sandwich", "dual"]


def test_no_scored_sentence_is_rehearsed(orphan):
    parent = load_checkpoint(orphan)
    scored = [(pair.source, pair.target) for pair in parent.sample]
    real = {"de": [pair.source for pair in parent.sample if pair.direction == "de-en"]}

    def rehearsed(held_out):
        pairs = Rehearsal(parent, real, held_out, TrainConfig(batch_tokens=256)).pairs(0)
        return {pair.source for pair in pairs}

    sentences = {side for pair in scored for side in pair}
    assert rehearsed(HeldOut((), ())) & sentences
    assert (others := rehearsed(HeldOut(scored, (), by_sentence=True))) and not others & sentences


def test_a_parent_s_data_is_rehearsed_while_it_is_there_and_unchanged(toy_corpus, french, tmp_path):
    corpus = shutil.copytree(toy_corpus, tmp_path / "numbers")
    parent = train(corpus, preset="tiny", settings=QUICK, steps=1, out=tmp_path / "a").checkpoint
    assert [place.location for place in planned([french], parent).rehearsed] == [str(corpus)]
    assert planned([french, toy_corpus], parent).rehearsed_model is None
    (corpus / "train.en").write_text((corpus / "train.en").read_text().upper())
    plan = planned([french], parent)
    assert plan.rehearsed_model and not plan.rehearsed


@pytest.mark.parametrize("columns", ["--columns=de,en", "--direction=de-en"])
def test_a_parent_s_corpus_is_read_as_the_parent_read_it(columns, french, toy_corpus, edward):
    sides = [(toy_corpus / f"train.{side}").read_text().splitlines() for side in ("de", "en")]
    Path("old.tsv").write_text("".join(map("{}\t{}\n".format, *sides)), encoding="cp1252")
    quick = ["--steps=1", *(f"--set={key}={value}" for key, value in QUICK.items())]
    edward("train", "old.tsv", columns, "--encoding=cp1252", "--preset=tiny", *quick)
    [parent] = Path("runs").iterdir()
    run = edward("train", french, "--init", parent, *quick, "--out=child")
    assert run.status == 0 and f"knows, on {Path('old.tsv').resolve()}" in run.err
    assert edward("train", "--resume", "--out=child", "--steps=2").status == 0


def test_a_rehearsing_run_resumes_bit_for_bit_beside_its_parent(french, orphan, tmp_path):
    parent = shutil.copytree(orphan, tmp_path / "parent")
    options = {"init": parent, "settings": FAST | {"train.valid_sentences": 1}}
    unbroken = train(french, **options, steps=3, out=tmp_path / "unbroken").checkpoint
    broken = train(french, **options, steps=2, out=tmp_path / "broken").checkpoint
    parent.rename(tmp_path / "moved")
    with pytest.raises(EdwardError, match="changed or moved"):
        train(resume=True, steps=3, out=broken)
    with pytest.raises(EdwardError, match="text to rehearse is not what it was"):
        train(resume=True, rehearse=[french], steps=3, out=broken)
    result = train(resume=True, init=tmp_path / "moved", steps=3, out=broken)
    torch.testing.assert_close(*map(read_state_tensors, (unbroken, broken)), atol=0, rtol=0)
    assert mean_bleu(result.before.retained) > 50
    assert train(resume=True, settings={"train.rehearsal": 0}, steps=4, out=unbroken).steps == 4


def test_a_corpus_s_pairs_are_drawn_by_its_weight(tmp_path):
    for name, size in {"few": 30, "many": 300}.items():
        rows = (f"{name} {number} Hunde\t{name} {number} dogs" for number in range(size))
        (tmp_path / f"{name}.tsv").write_text("\n".join(["de\ten", *rows]))
    plan = planned([tmp_path / "many.tsv", tmp_path / "few.tsv"], "starter", weights=[1, 5])
    vocabulary = plan.parent.vocabulary
    examples = plan.text.tokenize(vocabulary, plan.directions, 128, SILENT)

    def ratio(indices):
        drawn = Counter(vocabulary.decode(examples[at].source).split()[0] for at in indices)
        return drawn["few"] / drawn["many"]

    drawn = examples.epoch(1, np.random.default_rng(0))
    assert ratio(drawn) == pytest.approx(5 * ratio(range(len(examples))), rel=0.02)


def test_a_model_and_its_bundle_say_where_they_came_from(trilingual, orphan, french, bundle_for):
    first, second = load_checkpoint(trilingual).description.lineage
    sides = [(french / f"train.{side}").read_text().splitlines() for side in ("en", "fr")]
    rows = "".join(map("{}\t{}\n".format, *sides))
    [corpus] = second.corpora
    assert (corpus.name, corpus.size) == ("french", len(sides[0]))
    assert corpus.sha256 == hashlib.sha256(rows.encode()).hexdigest()
    assert (second.parent.name, second.parent.sha256) == ("orphan", load_checkpoint(orphan).sha256)
    bundle = bundle_for(trilingual, 64, "native", shortlist=128)
    for text in ((bundle / "README.md").read_text(), (trilingual / "config.json").read_text()):
        assert all(one.sha256 in text for one in (*first.corpora, second.parent, corpus))
        assert str(french.parent) not in text


def test_a_fine_tuned_model_does_not_claim_only_its_parent_s_licence(french, orphan, tmp_path):
    model = shutil.copytree(orphan, tmp_path / "0")
    described = json.loads((model / "config.json").read_text()) | {"licence": "MIT"}
    (model / "config.json").write_text(json.dumps(described))
    for name in "12":
        model = train(french, init=model, settings=QUICK, steps=1, out=tmp_path / name).checkpoint
        licence = load_checkpoint(model).description.licence
        assert licence == "MIT, and the terms of the data that it was fine-tuned on"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--weight=1,2"], "one for each corpus"),
        (["--weight=0"], "cannot have the weight 0"),
        (["--weight=nan"], "cannot have the weight nan"),
        (["--rehearse=text.de"], "nothing to rehearse"),
        (["--init=starter", "--rehearse=text.fr"], "no text in de or en"),
        (["--init=starter", "--rehearse=test.de"], "named as a test set"),
        (["--init=starter", "--rehearse=text.de", "--set=train.rehearsal=0"], "has no use"),
        (["--init=starter", "--direction=de-fr"], "does not give de-fr"),
    ],
)
def test_what_cannot_be_adapted_is_refused(arguments, words, edward):
    for name in ("text.de", "text.fr", "test.de"):
        Path(name).write_text("Pardon.\n")
    run = edward("train", SAMPLE_CORPUS, *arguments, "--out", "out")
    assert run.status == 2 and words in run.err and not Path("out").exists()
