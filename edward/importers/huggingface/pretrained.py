"""A Hugging Face model's files, from a folder or the hub. Reading them runs no code of theirs."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
import safetensors.torch
import torch
from torch import Tensor

from edward.importers.refusal import Refusal
from edward.importers.terms import Terms, read_terms
from edward.store.checkpoint import reading
from edward_runtime.errors import EdwardError
from edward_runtime.installation import require_extra

T = TypeVar("T")

_SMALL_FILES = ["config.json", "tokenizer_config.json", "special_tokens_map.json", "README.md"]
_SMALL_FILES += ["*vocab.json", "*.spm", "spiece.model", "*.bpe.model", "*.index.json", "LICEN?E*"]
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # The better one first.


class _Shards(msgspec.Struct):
    weight_map: dict[str, str]


@dataclass(frozen=True)
class Pretrained:
    name: str
    folder: Path
    revision: str | None = None
    """The hub's commit; None for a folder."""

    @classmethod
    def open(cls, name: str) -> "Pretrained":
        """Of a model on the hub, this fetches only the small files."""
        if Path(name).is_dir():
            return cls(name, Path(name))
        if not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
            raise EdwardError(
                f"{name} is neither a folder nor a model's name on the hub.\n"
                "Give the folder that holds the model, or a name such as firefox:de-en or "
                "google-t5/t5-small."
            )
        folder = _download(name, _SMALL_FILES)
        return cls(name, folder, folder.name)

    def has(self, file: str) -> bool:
        """Fetches it, if need be."""
        if self.revision and not (self.folder / file).is_file():
            _download(self.name, [file], self.revision)
        return (self.folder / file).is_file()

    def read(self, file: str) -> bytes:
        if not self.has(file):
            raise Refusal(f"it has no {file}", "Give a complete copy of the model")
        with reading(self.folder / file) as path:
            return path.read_bytes()

    def document(self, file: str, schema: type[T]) -> T:
        with reading(self.folder / file):
            return msgspec.json.decode(self.read(file), type=schema)

    def weights(self) -> dict[str, Tensor]:
        for file in _WEIGHTS:
            files, index = {file}, f"{file}.index.json"
            if (self.folder / index).is_file():
                files = {Path(n).name for n in self.document(index, _Shards).weight_map.values()}
            if list(filter(self.has, files)):
                shards = (_tensors(self.folder / name) for name in sorted(files))
                return {n.removeprefix("model."): w.float() for s in shards for n, w in s.items()}
        raise Refusal(f"it has no {' or '.join(_WEIGHTS)}", "Save it for PyTorch first")

    def terms(self) -> Terms:
        if not self.revision:
            return read_terms(self.folder)
        origin = f"{self.name} on the Hugging Face hub, revision {self.revision[:12]}"
        return read_terms(self.folder, origin)


def embedding_tables(
    stored: Mapping[str, Tensor], tied: bool, shared: bool = True
) -> tuple[Tensor, Tensor, Tensor]:
    """For sources, targets and logits. A file may keep a tied table under any of its names.

    Many also keep a head that was never trained, so only the config says whether it counts.
    """
    source, target = "encoder.embed_tokens.weight", "decoder.embed_tokens.weight"
    head = "lm_head.weight"

    def first(*names: str) -> Tensor:
        return stored[next((name for name in names if name in stored), names[0])]

    target_vd = first("shared.weight", source, target, head) if shared else first(target, head)
    source_vd = target_vd if shared else stored[source]
    return source_vd, target_vd, target_vd if tied else stored.get(head, target_vd)


def _download(name: str, files: list[str], revision: str | None = None) -> Path:
    require_extra("import", ["huggingface_hub"], f"{name} is not a folder, and the hub")
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    disable_progress_bars()
    try:
        return Path(snapshot_download(name, revision=revision, allow_patterns=files))
    except Exception as error:  # The hub's, its HTTP client's and the disk's share no base class.
        cause = str(error).strip().partition("\n")[0].rstrip(".")
        raise EdwardError(
            f"{name} is not a folder, and the hub did not give it ({cause}).\n"
            "Check the name and the connection, or download it and give its folder."
        ) from error


def _tensors(path: Path) -> dict[str, Tensor]:
    with reading(path):
        if path.suffix == ".safetensors":
            return safetensors.torch.load_file(path)
        try:
            # Many Opus-MT models exist only as a pickle. This loader builds nothing but tensors.
            tensors = torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:
            raise ValueError("it is not a file of plain tensors") from error
        if not isinstance(tensors, dict) or not all(map(torch.is_tensor, tensors.values())):
            raise ValueError("it is not a file of plain tensors")
        return tensors
