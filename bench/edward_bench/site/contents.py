"""What the site consists of: the page, the WebAssembly package and the bundles."""

from collections.abc import Mapping
from pathlib import Path
from urllib.parse import quote

import msgspec

from edward.data.samples import sample_sentences
from edward.starter import starter_sentences
from edward_runtime.bundle.bundle import Bundle, describe_file
from edward_runtime.bundle.manifest import MANIFEST_FILE, Validation
from edward_runtime.directions import languages_of
from edward_runtime.errors import EdwardError

Site = Mapping[str, Path | bytes]
"""Each file's content, by its path under the site's address."""

INDEX = "site.json"
_HERE = Path(__file__).parent
_IN_WHEEL, _CLONE = (_HERE / "page").is_dir(), _HERE.parents[2]
PAGE = _HERE / "page" if _IN_WHEEL else _CLONE / "runtimes/web/page"
PACKAGE = _HERE / "package" if _IN_WHEEL else _CLONE / "build/web"


def site_of(bundles: Mapping[str, Bundle]) -> Site:
    page = {file.name: file for file in sorted(PAGE.glob("[!.]*"))}
    page |= {f"src/{file.name}": file for file in sorted(PACKAGE.glob("[!.]*")) if _is_run(file)}
    site: dict[str, Path | bytes] = dict(page)
    listed = []
    for name, bundle in bundles.items():
        site[f"bundles/{name}/{MANIFEST_FILE}"] = bundle.path / MANIFEST_FILE
        site |= {f"bundles/{name}/{file}": bundle.file(file) for file in bundle.manifest.files}
        listed.append(_entry(bundle, name))
    index = {"bundles": listed, "offline": list(page), "files": [*site, INDEX]}
    return site | {INDEX: msgspec.json.encode(index)}


def require_package() -> None:
    if not (PACKAGE / "edward.wasm").is_file():
        again = ", and install EDWARD again from there" if _IN_WHEEL else ""
        raise EdwardError(
            "the browser needs EDWARD's WebAssembly, which was not built.\n"
            f"Run make web in a clone of EDWARD{again}."
        )


def _is_run(file: Path) -> bool:
    """Or is a licence, which must go with what is."""
    return file.suffix not in (".ts", ".md", ".json")


def _entry(bundle: Bundle, name: str) -> dict[str, object]:
    """The `Listed` of the page's routes.js."""
    manifest = bundle.manifest
    return {
        "name": name,
        "url": f"bundles/{quote(name)}/",
        "manifestSha256": describe_file(bundle.path / MANIFEST_FILE).sha256,
        "bytes": bundle.bytes,
        "precision": manifest.precision,
        "licence": manifest.licence,
        "credits": manifest.credits,
        "directions": {one: _scores(manifest.validation, one) for one in manifest.directions},
        "sentences": {one: _sentences(one) for one in manifest.directions},
    }


def _sentences(direction: str) -> list[str]:
    """Only packaged ones: those of a checkpoint come from its owner's corpus."""
    return starter_sentences(direction) or sample_sentences(languages_of(direction)[0])


def _scores(validation: Validation | None, direction: str) -> Validation | None:
    if validation and validation.directions:
        return validation.directions.get(direction)
    return validation
