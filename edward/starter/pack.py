"""Turns a finished run into the packaged starter: `python -m edward.starter.pack RUN`."""

import shutil
import sys
from pathlib import Path

from msgspec.structs import replace

from edward.data.prepare.overlap import TRAINED_PAIRS_FILE
from edward.data.read.corpus import SamplePair, open_corpus
from edward.store.atomic import locked, staged
from edward.store.checkpoint import load_checkpoint, read_lexicons, write_checkpoint
from edward.store.locations import SAMPLE_CORPUS, STARTER
from edward.train.run_folder import own_files

_CREDIT = (
    "Trained on sentences by the contributors of Tatoeba (tatoeba.org), licensed CC BY 2.0 FR. "
    "Keep this credit with the model."
)


def pack(run: Path, out: Path = STARTER) -> None:
    """Halve the weights, and put model-written pairs in place of the corpus's own sentences."""
    checkpoint, corpus = load_checkpoint(run), open_corpus(SAMPLE_CORPUS)
    description = replace(checkpoint.description, licence="Apache-2.0", credits=(_CREDIT,))
    weights = {name: weight.half() for name, weight in checkpoint.model.state_dict().items()}
    sample = [
        SamplePair(direction, *pair)
        for direction in checkpoint.directions
        for pair in corpus.pairs("valid", direction)
    ]
    lexicons = list(read_lexicons(run).values())
    with locked(out), staged(out, "checkpoint", own_files) as folder:
        write_checkpoint(folder, description, weights, checkpoint.vocabulary, sample, lexicons)
        shutil.copy(run / TRAINED_PAIRS_FILE, folder)


if __name__ == "__main__":
    pack(Path(sys.argv[1]))
