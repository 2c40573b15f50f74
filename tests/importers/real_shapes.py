"""Write a model with random weights at a real shape, to measure an import's time and memory.

    python -m tests.importers.real_shapes base-memory VOCABULARY.spm FOLDER
    python -m tests.importers.real_shapes nllb-600m sentencepiece.bpe.model FOLDER

For Firefox's kinds, give one of its vocabularies; for NLLB, its own or XLM-R's, of the same size.
Import the folder with --no-validate, and export it with --min-chrf 0.
"""

import json
import shutil
import sys
from functools import partial
from pathlib import Path

import numpy as np

from . import marian_files

PIECES = 32_000
# The size, the feed-forward width and the decoder's layers.
KINDS = {"tiny": (256, 1536, 2), "base-memory": (384, 1536, 4), "base": (512, 2048, 2)}


def student_items(config, make):
    """Those of an .npz, for Marian's options. `make` gives an array for a shape."""
    size, width = config["dim-emb"], config["transformer-dim-ffn"]
    tables = ["Wemb"] if config["tied-embeddings-all"] else ["encoder_Wemb", "decoder_Wemb"]
    shapes = dict.fromkeys(tables, (PIECES, size)) | {"decoder_ff_logit_out_b": (1, PIECES)}
    square, row = (size, size), (1, size)
    attention = {f"W{part}": square for part in "qkvo"} | {f"b{part}": row for part in "qkvo"}
    attention |= {"Wo_ln_scale": row, "Wo_ln_bias": row}
    norm = {"ffn_ln_scale": row, "ffn_ln_bias": row}
    ffn = {"W1": (size, width), "b1": (1, width), "W2": (width, size), "b2": row} | norm
    rnn = {"W": square, "Wf": square, "bf": row} | norm
    for stack, layers, modules in (
        ("encoder", config["enc-depth"], {"self": attention, "ffn": ffn}),
        ("decoder", config["dec-depth"], {"rnn": rnn, "context": attention, "ffn": ffn}),
    ):
        for layer in range(1, layers + 1):
            for module, parts in modules.items():
                shapes |= {f"{stack}_l{layer}_{module}_{part}": s for part, s in parts.items()}
    items = {name: make(shape) + name.endswith("scale") for name, shape in shapes.items()}
    return items | {marian_files.CONFIG: np.frombuffer(json.dumps(config).encode() + b"\0", "i1")}


def write_student(vocabulary, folder, size, width, depth):
    config = {"dim-emb": size, "transformer-dim-ffn": width, "enc-depth": 6, "dec-depth": depth}
    config |= {"type": "transformer", "dim-vocabs": [PIECES, PIECES]}
    config |= {"transformer-decoder-autoreg": "rnn", "dec-cell": "ssru"}
    config |= {"transformer-ffn-activation": "relu", "tied-embeddings-all": True}
    items = student_items(config, partial(np.random.default_rng(0).normal, 0, size**-0.5))
    # So that every engine writes until its limit, and those that want fixed scales find some.
    items["decoder_ff_logit_out_b"][0, :2] = -100
    scaled = ["none", *filter(marian_files.is_matrix, items)]
    items |= {f"{name}_QuantMultA": np.float32([[20]]) for name in scaled}
    (folder / "model.enes.intgemm.alphas.bin").write_bytes(marian_files.binary(items))
    shutil.copyfile(vocabulary, folder / "vocab.spm")


def write_nllb(vocabulary, folder):
    from transformers import M2M100Config, M2M100ForConditionalGeneration
    from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES

    M2M100ForConditionalGeneration(M2M100Config(vocab_size=256_206)).save_pretrained(folder)
    shutil.copyfile(vocabulary, folder / "sentencepiece.bpe.model")
    codes = {"additional_special_tokens": FAIRSEQ_LANGUAGE_CODES}
    (folder / "special_tokens_map.json").write_text(json.dumps(codes))


if __name__ == "__main__":
    kind, vocabulary, folder = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    folder.mkdir(parents=True, exist_ok=True)
    if kind == "nllb-600m":
        write_nllb(vocabulary, folder)
    else:
        write_student(vocabulary, folder, *KINDS[kind])
