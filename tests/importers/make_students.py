"""Train the models in students/ with Marian itself, and keep Marian's translations.

    pip install pymarian sentencepiece
    python tests/importers/make_students.py TATOEBA_DE_EN WORK_FOLDER

The corpus is a folder with train.de.gz and train.en.gz. It takes ten minutes on one core, and
goes on from where it was stopped.
"""

import gzip
import io
import subprocess
import sys
from pathlib import Path

import marian_files
import numpy as np
from sentencepiece import SentencePieceProcessor, SentencePieceTrainer

HERE = Path(__file__).parent
SAMPLE = HERE.parents[1] / "edward/starter/sample"
WEIGHTS = "model.deen.intgemm8.bin"
SHAPE = (
    "--type transformer --dim-emb 64 --transformer-heads 4 --transformer-dim-ffn 256 "
    "--enc-depth 2 --dec-depth 2 --transformer-ffn-activation relu"
)
SSRU = "--transformer-decoder-autoreg rnn --dec-cell ssru"
TRAINING = (
    "--cpu-threads 1 -w 200 --seed 1 --max-length 30 --mini-batch-words 600 --maxi-batch 100 "
    "--learn-rate 0.004 --lr-warmup 300 --lr-decay-inv-sqrt 1000 --optimizer-params 0.9 0.98 1e-9 "
    "--clip-norm 0 --cost-type ce-mean-words --exponential-smoothing 0.005 --disp-freq 250 "
    "--shuffle-in-ram --save-freq 500 --overwrite"
)
# As in Firefox's newer models.
BYTES = {"byte_fallback": True, "split_digits": True}
VOCABULARIES = {
    "vocab.deen.spm": ("de en", {"vocab_size": 2048, **BYTES}),
    "srcvocab.deen.spm": ("de", {"vocab_size": 1280, **BYTES}),
    "trgvocab.deen.spm": ("en", {"vocab_size": 1024}),
}
SHARED, SPLIT = ("vocab.deen.spm",) * 2, ("srcvocab.deen.spm", "trgvocab.deen.spm")
# The later ones start from the first one's weights.
STUDENTS = {
    "shared": (SHARED, f"{SSRU} --tied-embeddings-all --after-batches 4000"),
    "split": (SPLIT, f"{SSRU} --tied-embeddings --after-batches 1200"),
    "attention": (SHARED, "--tied-embeddings-all --after-batches 500"),
}


def marian(command, arguments, work):
    """In a process of its own, since Marian keeps global state."""
    program = "import sys, _pymarian; _pymarian.main(sys.argv[1:])"
    subprocess.run(
        [sys.executable, "-c", program, command, *arguments.split()], cwd=work, check=True
    )


def learn_vocabularies(corpus, work):
    for language in ("de", "en"):
        (work / language).write_bytes(
            gzip.decompress((corpus / f"train.{language}.gz").read_bytes())
        )
    for name, (languages, options) in VOCABULARIES.items():
        if (work / name).exists():
            continue
        lines = [line for one in languages.split() for line in (work / one).read_text().split("\n")]
        SentencePieceTrainer.train(
            sentence_iterator=iter(lines[::5]),
            model_writer=(model := io.BytesIO()),
            eos_id=0,
            unk_id=1,
            bos_id=-1,
            num_threads=1,
            minloglevel=2,
            **options,
        )
        (work / name).write_bytes(model.getvalue())


def warm_start(work, name):
    """The first student's weights. A new piece gets the mean of those that spelt it before."""
    weights = dict(np.load(work / "shared.npz"))
    del weights[marian_files.CONFIG]
    if STUDENTS[name][0] == SPLIT:
        table, old = weights.pop("Wemb"), SentencePieceProcessor(str(work / SHARED[0]))
        for side, file in zip(("encoder", "decoder"), SPLIT, strict=True):
            new = SentencePieceProcessor(str(work / file))
            pieces = new.id_to_piece(list(range(len(new))))
            ids = [[old[p]] if old[p] != old.unk_id() else old.encode(p) or [1] for p in pieces]
            weights[f"{side}_Wemb"] = np.stack([table[each].mean(0) for each in ids])
        bias = weights["decoder_ff_logit_out_b"]
        weights["decoder_ff_logit_out_b"] = bias[:, [each[0] for each in ids]]
    np.savez(work / "start.npz", **weights)
    return "--pretrained-model start.npz"


def keep(work, name):
    """Store the student in int8, and have Marian translate with just those values."""
    weights = dict(np.load(work / f"{name}.npz"))
    for key in filter(marian_files.is_matrix, weights):
        values, multiplier = marian_files.rounded(weights[key])
        weights[key] = values / multiplier
    np.savez(work / "rounded.npz", **weights)
    folder, vocabularies = HERE / "students" / name, STUDENTS[name][0]
    folder.mkdir(parents=True, exist_ok=True)
    if name == "attention":
        marian("convert", f"-f rounded.npz -t {WEIGHTS} --gemm-type intgemm8", work)
    else:  # As the fork that Firefox has would write it.
        (work / WEIGHTS).write_bytes(marian_files.binary(weights))
    for file in (WEIGHTS, *vocabularies):
        (folder / f"{file}.gz").write_bytes(gzip.compress((work / file).read_bytes(), mtime=0))
    marian(
        "decode",
        f"-m rounded.npz -v {' '.join(vocabularies)} --cpu-threads 1 -w 200 --beam-size 1 "
        f"--mini-batch 1 --max-length-factor 3 -i sources.de -o {name}.en --quiet",
        work,
    )
    (folder.parent / f"{name}.en").write_bytes((work / f"{name}.en").read_bytes())


def main(corpus, work):
    work.mkdir(parents=True, exist_ok=True)
    learn_vocabularies(corpus, work)
    sources = b"".join((SAMPLE / f"{split}.de").read_bytes() for split in ("train", "valid"))
    (work / "sources.de").write_bytes(sources)
    for name, (vocabularies, options) in STUDENTS.items():
        if not (work / f"{name}.en").exists():
            is_begun = (work / f"{name}.npz").exists()
            start = "" if name == "shared" or is_begun else warm_start(work, name)
            files = f"-m {name}.npz -t de en -v {' '.join(vocabularies)}"
            marian("train", f"{files} {SHAPE} {TRAINING} {options} {start}", work)
        keep(work, name)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
