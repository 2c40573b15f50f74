"""Tiny T5 and Opus-MT models with random weights, and the students that Marian trained."""

import io
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import pytest
import sentencepiece
import torch

from edward.importers import import_model
from edward.progress import Progress
from edward.store.locations import SAMPLE_CORPUS
from edward_runtime import EdwardError

STUDENTS = Path(__file__).parent / "students"
CARD = "---\nlicense: cc-by-4.0\n---\n- **Developed by:** [A Model Maker](https://example.org)\n"
TASKS = {
    "summarization": {"prefix": "summarize: "},
    "translation_en_to_fr": {"prefix": "translate English to French: "},
    "translation_en_to_de": {"prefix": "translate English to German: "},
}
T5 = {"d_model": 24, "d_kv": 8, "num_heads": 3, "d_ff": 64, "num_layers": 2}
T5 |= {"relative_attention_num_buckets": 8, "relative_attention_max_distance": 12}
MARIAN = {"d_model": 24, "max_position_embeddings": 128, "init_std": 0.2}
for stack, layers in (("encoder", 2), ("decoder", 1)):
    MARIAN |= {f"{stack}_layers": layers, f"{stack}_attention_heads": 3, f"{stack}_ffn_dim": 64}


@dataclass(frozen=True)
class Original:
    folder: Path
    model: torch.nn.Module
    tokenizer: object
    prefix: str
    """What a user of `transformers` writes before an English sentence, to get German."""


def sentences(language, split="train"):
    return (SAMPLE_CORPUS / f"{split}.{language}").read_text(encoding="utf-8").splitlines()


def learn_pieces(lines, size, **options):
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, vocab_size=size, minloglevel=2, **options
    )
    return model.getvalue()


def make_t5(folder, **changes):
    from transformers import T5Config, T5ForConditionalGeneration, T5Tokenizer

    lines = [*sentences("en"), *sentences("de"), *(task["prefix"] for task in TASKS.values())]
    special = {"pad_id": 0, "eos_id": 1, "unk_id": 2, "bos_id": -1, "character_coverage": 1}
    (folder / "spiece.model").write_bytes(learn_pieces(lines, 300, **special))
    config = T5Config(
        vocab_size=304, decoder_start_token_id=0, task_specific_params=TASKS, **T5 | changes
    )
    model = T5ForConditionalGeneration(config)
    if not config.scale_decoder_outputs:
        model.lm_head.weight = torch.nn.Parameter(torch.randn(304, 24) / 5)
    tokenizer = T5Tokenizer.from_pretrained(folder, extra_ids=0)
    return Original(folder, model, tokenizer, TASKS["translation_en_to_de"]["prefix"])


def make_marian(folder, tags=(), **changes):
    from transformers import MarianConfig, MarianMTModel, MarianTokenizer

    pieces = {}
    for file, language in (("source.spm", "en"), ("target.spm", "de")):
        (folder / file).write_bytes(learn_pieces(sentences(language), 200))
        side = sentencepiece.SentencePieceProcessor(model_file=str(folder / file))
        pieces |= dict.fromkeys(side.id_to_piece(list(range(3, 200))))
    del pieces["▁the"]  # Real ones also lack some pieces of their SentencePiece models.
    table = ["</s>", "<unk>", *sorted(pieces), *tags, "<pad>"]
    (folder / "vocab.json").write_text(json.dumps({p: at for at, p in enumerate(table)}))
    files = (str(folder / name) for name in ("source.spm", "target.spm", "vocab.json"))
    tokenizer = MarianTokenizer(*files, source_lang="en", target_lang="gmw" if tags else "de")
    tokenizer.save_pretrained(folder)
    pad = len(table) - 1
    config = MarianConfig(
        vocab_size=len(table),
        pad_token_id=pad,
        decoder_start_token_id=pad,
        eos_token_id=0,
        forced_eos_token_id=None,
        **MARIAN | changes,
    )
    model = MarianMTModel(config)
    model.final_logits_bias.normal_()
    model.final_logits_bias[0, pad] = 20  # It would write nothing else, if it were allowed to.
    return Original(folder, model, tokenizer, ">>deu<< " if tags else "")


KINDS = {
    "t5": (make_t5, {}),
    "flan": (
        make_t5,
        {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False, "num_heads": 2},
    ),
    "marian": (make_marian, {"activation_function": "swish", "scale_embedding": True}),
    "tagged": (make_marian, {"tags": (">>nld<<", ">>deu<<")}),
}


@pytest.fixture(scope="session")
def original(tmp_path_factory):
    """`original("t5")` is a model of that one of KINDS. Do not change its folder."""

    @cache
    def made(kind):
        torch.manual_seed(0)
        make, options = KINDS[kind]
        result = make(tmp_path_factory.mktemp(kind), **options)
        for name, weight in result.model.eval().requires_grad_(False).named_parameters():
            if (
                weight.ndim == 1 or "relative" in name
            ):  # At ones and zeros they would hide a mix-up.
                weight += 0.3 * torch.randn_like(weight)
        result.model.save_pretrained(result.folder)
        (result.folder / "README.md").write_text(CARD)
        return result

    return made


@pytest.fixture(scope="session")
def imported(original, tmp_path_factory):
    """`imported("t5")` is its checkpoint, calibrated on the packaged sample. Do not change it."""

    @cache
    def made(kind):
        out = tmp_path_factory.mktemp("imported") / kind
        import_model(original(kind).folder, out=out, calibrate_on=SAMPLE_CORPUS, validate=False)
        return out

    return made


@pytest.fixture(scope="session")
def student(tmp_path_factory):
    """`student("split")` is the checkpoint of that folder of STUDENTS. Do not change it."""

    @cache
    def made(name):
        return import_model(
            STUDENTS / name, out=tmp_path_factory.mktemp("student") / name
        ).checkpoint

    return made


def refusal(source, out, **options):
    """The message with which the import is refused. It must leave nothing behind."""
    with pytest.raises(EdwardError) as caught:
        import_model(source, out=out, **options)
    assert not list(out.parent.glob(f"*{out.name}*"))
    return str(caught.value)


class Recorder(Progress):
    def __init__(self):
        self.notes, self.statuses = "", []

    def note(self, message):
        self.notes += f"{message}\n"

    def status(self, message, done=None):
        self.statuses.append((message, done))


@pytest.fixture(params=KINDS)
def kind(request):
    return request.param


@pytest.fixture(scope="session")
def held_out():
    """English and German sentences that calibration has not seen."""
    return list(zip(sentences("en", "valid"), sentences("de", "valid"), strict=True))
