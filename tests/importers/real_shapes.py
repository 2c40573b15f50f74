"""Write a model with random weights at a real shape, to measure an import's time and memory.

    python tests/importers/real_shapes.py base-memory VOCABULARY.spm FOLDER
    python tests/importers/real_shapes.py nllb-600m sentencepiece.bpe.model FOLDER

For Firefox's kinds, give one of its vocabularies; for NLLB, its own or XLM-R's, of the same size.
Import the folder with --no-validate, and export it with --min-chrf 0.
"""

import json
import shutil
import sys
from pathlib import Path

import marian_files
import numpy as np
from sentencepiece import SentencePieceProcessor

# The size, the feed-forward width and the decoder's layers.
KINDS = {"tiny": (256, 1536, 2), "base-memory": (384, 1536, 4), "base": (512, 2048, 2)}


def write_student(vocabulary, folder, size, width, depth):
    random, pieces = np.random.default_rng(0), len(SentencePieceProcessor(str(vocabulary)))
    shapes = {"Wemb": (pieces, size), "decoder_ff_logit_out_b": (1, pieces)}
    square, row = (size, size), (1, size)
    attention = {f"W{part}": square for part in "qkvo"} | {f"b{part}": row for part in "qkvo"}
    attention |= {"Wo_ln_scale": row, "Wo_ln_bias": row}
    norm = {"ffn_ln_scale": row, "ffn_ln_bias": row}
    ffn = {"W1": (size, width), "b1": (1, width), "W2": (width, size), "b2": row} | norm
    rnn = {"W": square, "Wf": square, "bf": row} | norm
    for stack, layers, modules in (
        ("encoder", 6, {"self": attention, "ffn": ffn}),
        ("decoder", depth, {"rnn": rnn, "context": attention, "ffn": ffn}),
    ):
        for layer in range(1, layers + 1):
            for module, parts in modules.items():
                shapes |= {f"{stack}_l{layer}_{module}_{part}": s for part, s in parts.items()}
    items = {
        name: random.standard_normal(shape, np.float32) * size**-0.5 + name.endswith("scale")
        for name, shape in shapes.items()
    }
    config = {"dim-emb": size, "transformer-dim-ffn": width, "enc-depth": 6, "dec-depth": depth}
    config |= {"transformer-decoder-autoreg": "rnn", "dec-cell": "ssru"}
    config |= {"transformer-ffn-activation": "relu", "tied-embeddings-all": True}
    items[marian_files.CONFIG] = np.frombuffer(json.dumps(config).encode() + b"\0", "i1")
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
