import gc
import shutil

import pytest
import torch

from edward_export.bundle.packaging import seal
from edward_runtime import EdwardError, Translator
from edward_runtime.bundle.bundle import Bundle

pytestmark = pytest.mark.xdist_group("executorch")


@pytest.mark.parametrize(("width", "precision"), [(24, "fp32"), (64, "int4"), (256, "int8")])
def test_xnnpack_takes_the_matmuls_and_the_rest_is_named(
    bundle_for, tiny_checkpoint, width, precision
):
    checkpoint = "starter" if precision == "int8" else tiny_checkpoint
    manifest = Bundle.open(bundle_for(checkpoint, width, "executorch", precision)).manifest
    assert manifest.delegation.matmul_share >= 0.95
    assert "aten::where" in manifest.delegation.fallbacks
    assert not any("mm" in name or "linear" in name for name in manifest.delegation.fallbacks)


def test_the_share_counts_weights_and_falls_when_a_matmul_is_left_behind():
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir import to_edge_transform_and_lower

    from edward_export.targets.executorch.delegation import fallbacks, matmul_share

    class Mixed(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.taken, self.left = torch.nn.Linear(4, 6), torch.nn.Linear(4, 2, False).double()

        def forward(self, x):
            return self.taken(x), self.left(x.double())

    traced = torch.export.export(Mixed(), (torch.zeros(1, 4),))
    edge = to_edge_transform_and_lower(traced, partitioner=[XnnpackPartitioner()])
    assert matmul_share([edge.exported_program()]) == 0.75
    assert "aten::mm" in fallbacks(edge.to_executorch())


def test_only_the_embedding_is_stored_twice(bundle_for):
    manifest = Bundle.open(bundle_for(target="executorch")).manifest
    embedding = 4000 * 128
    assert manifest.files["model.pte"].bytes <= 1.1 * manifest.variant.total_parameters + embedding


def test_a_program_that_does_not_load_is_refused(bundle_for, tmp_path):
    bundle = Bundle.open(shutil.copytree(bundle_for(target="executorch"), tmp_path / "bundle"))
    (bundle.path / "model.pte").write_bytes(b"not a program" * 100)
    seal(bundle.path, bundle.manifest)
    with pytest.raises(EdwardError, match=r"cannot load model\.pte"):
        Translator.load(bundle.path)


def test_the_thread_pool_is_not_resized_under_an_open_program(bundle_for):
    bundle = bundle_for(target="executorch")
    first = Translator.load(bundle)
    with pytest.raises(EdwardError, match="threads=1"):
        Translator.load(bundle, threads=2)
    expected = first.translate("Guten Morgen.", "de-en")
    del first
    gc.collect()
    assert Translator.load(bundle, threads=2).translate("Guten Morgen.", "de-en") == expected
