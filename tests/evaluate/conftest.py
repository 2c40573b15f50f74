import pytest
from msgspec import structs

from edward.model.transformer import Transformer
from edward.model.weights import inherited_weights
from edward.store.checkpoint import load_checkpoint, write_checkpoint


@pytest.fixture(scope="session")
def top_2(tmp_path_factory):
    """The starter behind a top-2 router, with an exit after one layer and a short sample."""
    starter, folder = load_checkpoint("starter"), tmp_path_factory.mktemp("top-2")
    config = structs.replace(starter.model.config, router="top_k", depths=(1,))
    sizes = {"de-en": 1_000_000, "en-de": 50_000}
    described = structs.replace(starter.description, model=config, training_pairs=sizes)
    weights = inherited_weights(starter.model, Transformer(config, 2))
    weights = {name: weight.clone() for name, weight in weights.items()}
    write_checkpoint(folder, described, weights, starter.vocabulary, starter.sample[::40])
    return folder
