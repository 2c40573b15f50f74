"""Each baseline, ablation and dial, from its config to the saved graphs."""

from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from msgspec import structs

from edward.inference.dials import Dials
from edward.inference.reference import reference_search
from edward.model.transformer import Transformer
from edward.store.checkpoint import load_checkpoint, write_checkpoint
from edward_export import export
from edward_runtime.bundle.bundle import Bundle
from edward_runtime.bundle.loading import load_search
from edward_runtime.search.choosing import log_softmax
from edward_runtime.search.roster import Roster

SIZES = {"size": 32, "heads": 2, "encoder_layers": 1, "depths": (1,), "widths": (16, 32)}
CASES = {
    "switch": ({"router": "top_k", "top_k": 1, "shared": "none", "biases": True}, Dials()),
    "top-3": ({"router": "top_k", "top_k": 3}, Dials(max_experts=2, alpha="token")),
    "distances": ({"shared": "common", "max_distance": 3, "norm": "rms"}, Dials(max_experts=1)),
    "shallow": ({"narrowing": "none"}, Dials(max_experts=2, alpha=0.7, decoder_layers=1)),
}
GRAPHS = list(product(CASES, ("onnx", "executorch"), ("dense", "sparse")))


def random_checkpoint(folder, fields):
    starter = load_checkpoint("starter")
    config = structs.replace(starter.model.config, max_length=32, **SIZES, **fields)
    torch.manual_seed(0)
    weights = Transformer(config, 2).state_dict()
    weights = {name: weight + 0.1 * torch.randn_like(weight) for name, weight in weights.items()}
    described = structs.replace(starter.description, model=config)
    folder.mkdir()
    write_checkpoint(folder, described, weights, starter.vocabulary, starter.sample[:2])
    return load_checkpoint(folder)


def forced(search):
    logits = search.force([[500, 600, 700]], [[300, 400, 450, 900, 1000]], direction=1)
    return log_softmax(np.concatenate(list(logits)))


@pytest.mark.parametrize(("case", "target", "routing"), [*GRAPHS, ("top-3", "coreml", "dense")])
def test_the_saved_graphs_compute_what_the_reference_does(case, target, routing, tmp_path):
    fields, dials = CASES[case]
    checkpoint = random_checkpoint(tmp_path / "checkpoint", fields)
    options = {"routing": routing, "dials": dials, "validate": False, "out": tmp_path / "bundle"}
    options |= {"widths": [16], "targets": [target], "precisions": ["fp32"]}
    [exported] = export(checkpoint.path, **options)
    for routings in (1, 4) if target == "onnx" else (1,):
        search = load_search(Bundle.open(exported.path), roster=Roster(routings, 1.0))
        turned = replace(dials, roe=routings, roe_temperature=1.0)
        reference = reference_search(checkpoint.model, checkpoint.vocabulary, 16, turned)
        np.testing.assert_allclose(forced(search), forced(reference), atol=1e-4)
