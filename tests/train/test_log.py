"""What a run records besides its weights."""

import json
import shutil

import pytest

from edward.store.checkpoint import load_checkpoint, read_lexicons
from edward.train import train

QUICK = {"train.log_every": 1, "train.valid_sentences": 2, "model.max_length": 24}


def test_the_terms_add_up_to_the_loss(tiny_checkpoint, logged):
    terms = (logged(tiny_checkpoint, key) for key in ("cross_entropy", "divergence", "routing"))
    assert list(map(sum, zip(*terms, strict=True))) == pytest.approx(
        logged(tiny_checkpoint, "loss")
    )


def test_thresholds_are_logged_as_they_move(tiny_checkpoint, logged):
    first, *_, last = logged(tiny_checkpoint, "thresholds")
    assert {d: list(layers) for d, layers in last.items()} == {
        direction: ["encoder.0", "decoder.0"] for direction in ("de-en", "en-de")
    }
    assert first != last
    assert all(0.05 < value < 0.6 for layers in last.values() for value in layers.values())


def test_each_validation_logs_expert_use_by_width_and_layer(tiny_checkpoint, logged):
    _, uses = logged(tiny_checkpoint, "expert_use")
    places = [(width, layer) for width in (16, 32, 64) for layer in ("encoder.0", "decoder.0")]
    assert [(use["width"], use["layer"]) for use in uses] == places
    active = sum(sum(use["shares"]) for use in uses) / len(uses)
    assert active == pytest.approx(logged(tiny_checkpoint, "active_experts")[-1], abs=0.1)


@pytest.mark.parametrize(
    ("model", "active"), [({"model.experts": 0}, set()), ({"model.router": "top_k"}, {2})]
)
def test_a_baseline_has_no_thresholds(toy_corpus, tmp_path, logged, model, active):
    train(toy_corpus, preset="tiny", settings=QUICK | model, steps=1, device="cpu", out=tmp_path)
    assert logged(tmp_path, "thresholds") == [{}]
    assert {round(sum(use["shares"]), 2) for use in logged(tmp_path, "expert_use")[0]} == active


def test_a_run_names_the_setting_that_it_ignores(edward, toy_corpus, tmp_path):
    settings = QUICK | {"train.pairing": "rdrop"}
    flags = [f"--set={key}={value}" for key, value in settings.items()]
    run = edward("train", toy_corpus, "--preset=tiny", "--steps=1", "--out", tmp_path / "a", *flags)
    assert run.err.count("changes nothing") == run.err.count("train.pairing changes nothing") == 1


def test_temperature_evens_out_directions_and_their_sizes_are_kept(tmp_path, logged):
    # A German target has many tokens and a French one few, so the tokens tell which was drawn.
    for language, count, word in (("de", 400, "a b c d e f "), ("fr", 4, "")):
        for split, numbers in (("train", range(count)), ("valid", [998, 999])):
            (tmp_path / language).mkdir(exist_ok=True)
            for side, text in (("en", "x y z "), (language, word)):
                lines = (f"{text}{number}\n" for number in numbers)
                (tmp_path / language / f"{split}.{side}").write_text("".join(lines))

    def run(name, temperature, **options):
        settings = QUICK | {"train.temperature": temperature, "train.batch_tokens": 10_000}
        options |= {"settings": settings, "steps": 1, "device": "cpu", "out": tmp_path / name}
        return train(
            tmp_path / "de", tmp_path / "fr", directions=["en-de", "en-fr"], **options
        ).checkpoint

    plain, even = run("plain", 1, preset="tiny"), run("even", 100, preset="tiny")
    assert logged(even, "tokens")[0] < 0.75 * logged(plain, "tokens")[0]
    assert load_checkpoint(even).description.training_pairs == {"en-de": 400, "en-fr": 4}


@pytest.fixture
def less(toy_corpus, tmp_path_factory):
    """Pairs that the tiny checkpoint was trained on, so it is validated on its own sample."""
    folder = tmp_path_factory.mktemp("less")
    for name in ("train.de", "train.en"):
        (folder / name).write_text("\n".join((toy_corpus / name).read_text().splitlines()[:40]))
    return folder


def test_fine_tuning_on_less_keeps_the_parent_s_sizes_and_shortlist(
    tiny_checkpoint, less, tmp_path
):
    options = {"init": tiny_checkpoint, "settings": QUICK, "steps": 1}
    train(less, directions="de-en", out=tmp_path, device="cpu", **options)
    before, after = (load_checkpoint(path).description for path in (tiny_checkpoint, tmp_path))
    assert after.training_pairs == before.training_pairs != {}
    assert set(read_lexicons(tmp_path)) == {"de-en", "en-de"}
    assert load_checkpoint(tmp_path).sample == load_checkpoint(tiny_checkpoint).sample


def test_fine_tuning_leaves_unknown_sizes_unknown(tiny_checkpoint, less, tmp_path):
    config = shutil.copytree(tiny_checkpoint, tmp_path / "parent") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"training_pairs": {}}))
    options = {"init": config.parent, "settings": QUICK, "steps": 1, "device": "cpu"}
    tuned = train(less, directions="de-en", out=tmp_path / "tuned", **options)
    assert load_checkpoint(tuned.checkpoint).description.training_pairs == {}
