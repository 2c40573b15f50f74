"""An imported model is the one that `transformers` runs."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from edward.importers import import_model
from edward.inference.reference import reference_search
from edward.store.checkpoint import load_checkpoint

from .conftest import refusal

AWKWARD = ["Größe: 5 m² – ｆｕｌｌ  width", "the 🙂🙂 {x} 東京", "Übung"]


def full_search(path):
    checkpoint = load_checkpoint(path)
    widest = checkpoint.model.config.widths[-1]
    search = reference_search(checkpoint.model, checkpoint.vocabulary, widest)
    return search, checkpoint.directions.index("en-de")


def assert_same_logits(search, direction, theirs, sources, targets):
    vocabulary = search.vocabulary
    ours_btv = np.stack(list(search.force(sources, targets, direction)), axis=1)
    for source, target, ours_tv in zip(sources, targets, ours_btv, strict=True):
        their_tv = theirs(
            input_ids=torch.tensor([vocabulary.frame(source, direction)]),
            decoder_input_ids=torch.tensor([[theirs.config.decoder_start_token_id, *target]]),
        ).logits[0, :, : len(vocabulary)]
        error_tv = np.abs(ours_tv[: len(their_tv)] - their_tv.numpy())
        if theirs.config.model_type == "marian":
            error_tv[:, vocabulary.pad] = 0
        assert error_tv.max() < 1e-4


def their_greedy(theirs, search, source, direction):
    vocabulary = search.vocabulary
    never = list(range(len(vocabulary), theirs.config.vocab_size))  # T5's sentinels.
    never += [vocabulary.pad] * (theirs.config.model_type == "marian")
    [output] = theirs.generate(
        torch.tensor([vocabulary.frame(source, direction)]),
        max_new_tokens=search.length_cap(source),
        suppress_tokens=never,
    ).tolist()
    return output[1:-1] if output[-1] == vocabulary.end else output[1:]


def test_token_ids_are_the_same_on_both_sides(kind, original, imported, held_out):
    theirs, (search, direction) = original(kind), full_search(imported(kind))
    vocabulary = search.vocabulary
    for text in (*AWKWARD, *(side for pair in held_out for side in pair)):
        source = vocabulary.frame(vocabulary.encode(text), direction)
        assert source == theirs.tokenizer(theirs.prefix + text).input_ids
        target = vocabulary.target.encode(text)
        assert [*target, vocabulary.end] == theirs.tokenizer(text_target=text).input_ids
    for _, german in held_out:
        if "⁇" not in (text := vocabulary.decode(vocabulary.target.encode(german))):
            assert text == german


def test_logits_are_the_same_after_calibration(kind, original, imported):
    search, direction = full_search(imported(kind))
    # Long enough to pass the farthest distance that the tiny T5 tells apart.
    sentences = st.lists(st.lists(st.integers(3, 290), max_size=20), min_size=2, max_size=2)

    @given(sentences, sentences)
    def check(sources, targets):
        assert_same_logits(search, direction, original(kind).model, sources, targets)

    check()


def test_greedy_translations_are_the_same(kind, original, imported, held_out):
    search, direction = full_search(imported(kind))
    sources = [search.vocabulary.encode(english) for english, _ in held_out[:3]]
    expected = [their_greedy(original(kind).model, search, ids, direction) for ids in sources]
    assert search.run(sources, direction) == expected


@pytest.mark.filterwarnings("ignore")
def test_the_real_t5_small(tmp_path, held_out):
    from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

    name = "google-t5/t5-small"
    result = import_model(name, out=tmp_path / "t5")
    assert (result.directions, result.licence) == (("en-de", "en-fr", "en-ro"), "apache-2.0")
    assert min(result.chrf.values()) > 60
    message = refusal(name, tmp_path / "back", directions=["de-en"])
    assert "does not translate de-en: it writes de" in message
    search, direction = full_search(result.checkpoint)
    theirs = AutoModelForSeq2SeqLM.from_pretrained(name).requires_grad_(False)
    tokenizer, texts = AutoTokenizer.from_pretrained(name), [pair[0] for pair in held_out[:6]]
    sources = [search.vocabulary.encode(text) for text in texts]
    prefixed = tokenizer([f"translate English to German: {text}" for text in texts]).input_ids
    assert [search.vocabulary.frame(source, direction) for source in sources] == prefixed
    outputs = search.run(sources, direction)
    assert outputs == [their_greedy(theirs, search, source, direction) for source in sources]
    assert_same_logits(search, direction, theirs, sources, outputs)
