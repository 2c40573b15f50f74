import pytest

from edward.data.read.corpus import open_corpus

COUNTS = {
    "tatoeba/de-en": (199_526, 1000, 2000),
    "tatoeba/fr-en": (161_970, 500, 1000),
    "tatoeba/cs-en": (35_693, 500, 1000),
    "tatoeba/ro-en": (22_121, 500, 1000),
    "tatoeba/is-en": (8906, 500, 1000),
    "tatoeba/vi-en": (8449, 500, 1000),
    "multi30k": (29_000, 1014, 1000),
    "wmt": (21_242, 3000, 3003),
    "multidomain/koran": (17_982, 2000, 2000),
    "multidomain/it": (None, 2000, 2000),
    "multidomain/law": (None, 2000, 2000),
    "multidomain/medical": (None, 2000, 2000),
    "ntrex": (None, None, 1997),
}


@pytest.mark.parametrize("name", COUNTS)
def test_a_published_corpus_has_its_stated_count(name, real_data):
    corpus = open_corpus(real_data / name)
    counts = tuple(
        sum(1 for _ in corpus.pairs(split, corpus.directions[0])) if corpus.has(split) else None
        for split in ("train", "valid", "test")
    )
    assert counts == COUNTS[name]
