"""Where models are, and which kind a path holds. Quick to import: no torch."""

from pathlib import Path

from edward.progress import SILENT, Progress
from edward_runtime.errors import EdwardError

RUNS = Path("runs")
BUNDLES = Path("bundles")
STARTER = Path(__file__).parents[1] / "starter" / "checkpoint"
SAMPLE_CORPUS = Path(__file__).parents[1] / "starter" / "sample"

CONFIG_FILE = "config.json"
WEIGHTS_FILE = "model.safetensors"


def is_bundle(path: Path) -> bool:
    return (path / "manifest.json").is_file()


def is_checkpoint(path: Path) -> bool:
    return (path / CONFIG_FILE).is_file()


def holds_bundles(path: Path) -> bool:
    """Whether it is a folder of bundles, or a bundle's zip."""
    from edward_runtime.bundle.finding import bundles_in, is_archive  # Brings in msgspec.

    return not is_checkpoint(path) and bool(is_archive(path) or bundles_in(path))


def newest_run() -> Path | None:
    weights = [path for path in RUNS.glob(f"[!.]*/{WEIGHTS_FILE}") if is_checkpoint(path.parent)]
    return max(weights, key=lambda path: path.stat().st_mtime).parent if weights else None


def find_model(model: str | Path | None, progress: Progress = SILENT) -> Path:
    """A checkpoint or bundle folder, from its path, the word `starter`, or nothing."""
    if model is None:
        newest = newest_run()
        progress.note(f"Using {newest}, the newest checkpoint." if newest else "Using the starter.")
        return newest or STARTER
    if model == "starter":
        return STARTER
    path = Path(model)
    if is_bundle(path) or is_checkpoint(path):
        return path
    if not path.exists():
        fact = "does not exist"
    elif path.is_dir():
        fact = f"has neither a checkpoint's {CONFIG_FILE} nor a bundle's manifest.json"
    else:
        fact = "is a file"
    raise EdwardError(f"{path} {fact}.\nGive a checkpoint's or bundle's folder, or 'starter'.")


def refuse_writing_into(model: str | Path | None, output: str | Path) -> None:
    """A file there would replace one of the model's own, or keep it from being replaced."""
    from edward_runtime.bundle.finding import bundles_in  # Brings in msgspec.

    if model and model != "starter" and holds_bundles(Path(model)):
        models = bundles_in(Path(model)) or [Path(model)]
    else:
        models = [find_model(model)]
    for own in models:
        if Path(output).resolve().is_relative_to(own.resolve()):
            raise EdwardError(f"{output} would be a part of the model {own}.\nWrite beside it.")


def is_starter(path: Path) -> bool:
    return path.resolve() == STARTER.resolve()
