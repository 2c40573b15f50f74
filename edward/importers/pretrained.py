"""A Hugging Face model's files, from a folder or the hub. Reading them runs no code of theirs."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
import safetensors.torch
import torch
from torch import Tensor

from edward.store.checkpoint import reading
from edward_runtime.bundle.documents import read_small_file
from edward_runtime.errors import EdwardError

T = TypeVar("T")

_SMALL_FILES = ["config.json", "tokenizer_config.json", "vocab.json", "README.md", "*.spm"]
_SMALL_FILES += ["spiece.model", "*.index.json"]
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")  # The better one first.
_AUTHORS = re.compile(
    r"^[-* \t]*Developed by[:* \t]+(?!\[?More Information)([^\s:*].*)$", re.M | re.I
)
_LINK = re.compile(r"\[([^\]]*)\]\([^)]*\)")


class _Shards(msgspec.Struct):
    weight_map: dict[str, str]


@dataclass(frozen=True)
class Pretrained:
    name: str
    folder: Path
    revision: str | None = None
    """The hub's commit; None for a folder."""

    @classmethod
    def open(cls, name_or_folder: str | Path) -> "Pretrained":
        """Of a model on the hub, this fetches all but the weights."""
        path, name = Path(name_or_folder), str(name_or_folder)
        if path.is_dir():
            return cls(name, path)
        if path.exists() or not re.fullmatch(r"(\w[\w.-]*/)?\w[\w.-]*", name):
            raise EdwardError(
                f"{name} is neither a folder nor a model's name on the hub.\n"
                "Give the folder that holds its config.json, or a name such as google-t5/t5-small."
            )
        folder = _download(name, _SMALL_FILES)
        return cls(name, folder, folder.name)

    def read(self, file: str) -> bytes:
        if not (self.folder / file).is_file():
            raise self.refusal(f"it has no {file}", "Give a complete copy of the model")
        with reading(self.folder / file) as path:
            return path.read_bytes()

    def document(self, file: str, schema: type[T]) -> T:
        with reading(self.folder / file):
            return msgspec.json.decode(self.read(file), type=schema)

    def weights(self) -> dict[str, Tensor]:
        for file in _WEIGHTS:
            files = [file]
            if (self.folder / f"{file}.index.json").is_file():
                files = sorted(
                    set(self.document(f"{file}.index.json", _Shards).weight_map.values())
                )
            if self.revision:
                _download(self.name, files, self.revision)
            paths = [self.folder / Path(name).name for name in files]
            if any(path.is_file() for path in paths):
                return {name: w.float() for path in paths for name, w in _tensors(path).items()}
        raise self.refusal(f"it has no {' or '.join(_WEIGHTS)}", "Save it for PyTorch first")

    def licence(self) -> str:
        """As its model card states it; empty if that does not."""
        from huggingface_hub import metadata_load

        try:
            facts = metadata_load(self.folder / "README.md") or {}
        except Exception:  # No card, or one that is not YAML. Its errors share no base class.
            return ""
        stated = [facts.get(key) for key in ("license", "license_name", "license_link")]
        terms = (term for one in stated for term in (one if isinstance(one, list) else [one]))
        return ", ".join(str(term) for term in terms if term)

    def credits(self) -> tuple[str, ...]:
        origin = self.folder.resolve().name
        if self.revision:
            origin = f"{self.name} on the Hugging Face hub, revision {self.revision[:12]}"
        card = self.folder / "README.md"
        text = read_small_file(card).decode(errors="replace") if card.is_file() else ""
        authors = [line.strip() for line in _AUTHORS.findall(_LINK.sub(r"\1", text))[:1]]
        return (f"Converted from {origin}.", *(f"Developed by {names}" for names in authors))

    def refusal(self, cause: str, way_out: str) -> EdwardError:
        return EdwardError(f"{self.name} cannot be imported: {cause}.\n{way_out}.")


def _download(name: str, files: list[str], revision: str | None = None) -> Path:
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
            return safetensors.torch.load(path.read_bytes())
        try:
            # Many Opus-MT models exist only as a pickle. This loader builds nothing but tensors.
            tensors = torch.load(path, map_location="cpu", weights_only=True)
        except Exception as error:
            raise ValueError("it is not a file of plain tensors") from error
        if not isinstance(tensors, dict) or not all(map(torch.is_tensor, tensors.values())):
            raise ValueError("it is not a file of plain tensors")
        return tensors
