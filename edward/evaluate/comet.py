"""COMET, a learned metric. Untested: only a stand-in for its package has run this code."""

from collections.abc import Sequence
from importlib import import_module

from edward.data.read.corpus import SamplePair
from edward.progress import Progress
from edward_runtime.errors import EdwardError
from edward_runtime.installation import require_extra

MODEL = "Unbabel/wmt22-comet-da"


class Comet:
    def __init__(self, device: str, progress: Progress) -> None:
        require_extra("comet", ["comet"], "`comet`")
        from edward.inference.accelerators import choose_device  # Brings in torch.

        self._gpus = int(choose_device(device).type == "cuda")
        progress.note(f"COMET is untested: EDWARD's own tests have never run {MODEL}.")
        progress.status(f"Loading {MODEL}")
        try:
            comet = import_module("comet")
            self._model = comet.load_from_checkpoint(comet.download_model(MODEL))
        except Exception as error:  # It raises KeyError and bare Exception.
            raise EdwardError(
                f"cannot load COMET's model {MODEL}: {error}\n"
                "Check that the Hugging Face Hub can be reached, or leave out `comet`."
            ) from error

    def score(self, pairs: Sequence[SamplePair], outputs: Sequence[str]) -> float:
        """From 0 to 100."""
        triples = [
            {"src": pair.source, "mt": output, "ref": pair.target}
            for pair, output in zip(pairs, outputs, strict=True)
        ]
        prediction = self._model.predict(triples, gpus=self._gpus, progress_bar=False)
        return 100 * float(prediction.system_score)
