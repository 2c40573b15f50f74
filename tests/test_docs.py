"""The manual's commands and code run, and it names all that exists and nothing else."""

import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from edward.starter.pack import pack
from edward.store.locations import SAMPLE_CORPUS
from edward.train.settings.config import Config
from edward.train.settings.layers import settings_of

from .bench.devices.conftest import adb_server, arm_phone, home, plug_in  # noqa: F401
from .importers.conftest import STUDENTS, original  # noqa: F401
from .importers.test_firefox import server  # noqa: F401

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "edward/starter/MODEL_CARD.md", *sorted(ROOT.glob("docs/*.md"))]
OTHER_PAGES = [ROOT / "CHANGELOG.md", ROOT / "bench/study/README.md"]

# What would take hours, or needs the network or a phone, becomes a small thing of the same kind.
SMALLER = {
    r"--minutes [\d.]+": "--minutes 0.001",
    r"(--steps |steps=)\d+": r"\g<1>2",
    r"--preset (phone|paper|starter)( --width 256)?": "--preset tiny",
    r"--config \S+": r"--set train.steps=2",
    r"^(?!.*--(minutes|steps|set))(.*edward train .*)": r"\2 --steps 2",
    r"edward train (?=[^-])": r"\g<0>--set train.valid_sentences=4 ",
    r"--init starter": r"\g<0> --set train.batch_tokens=128",
    r"^edward train$": "edward train --steps 2",
    r"^(edward serve \S+) (?!--out).*": r"\1 --out site",  # Else it would never return.
    r"^edward fit .*": r"\g<0> --minutes 0.001",
    r"^edward bench (?!.*--device).*": r"\g<0> --seconds 0",
    r"^edward evaluate .*": r"\g<0> --limit 20",
    r"--(width|precision) all|--validate-on \S+": "",
    r"--width 64,128 ": "--width 256 ",
    r"--target (executorch|all)": "--target native",  # tests/export has the slow converters.
    r"--nproc-per-node 8": "--standalone --local-addr 127.0.0.1 --nproc-per-node 2",
    r"google-t5/t5-small": "t5 --no-validate",
    r"--device pixel8": "--device pixel8 --runner runner --input de.txt",
    r"\$EDWARD_DATA/[\w/-]+": "data/de-en",
}


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", read(page).replace("\\\n", ""), re.DOTALL)


def smaller(text):
    for pattern, replacement in SMALLER.items():
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


@pytest.fixture
def readers_files(tmp_path, request):
    """`readers_files(text)` lays out what that text takes its reader to have."""

    def lay_out(text):
        shutil.copytree(SAMPLE_CORPUS, tmp_path / "data/de-en")
        sides = [read(SAMPLE_CORPUS / f"train.{side}").splitlines() for side in ("de", "en")]
        unit = (
            '<tu><tuv xml:lang="de"><seg>{}</seg></tuv><tuv xml:lang="en"><seg>{}</seg></tuv></tu>'
        )
        units = "".join(map(unit.format, *sides))
        files = {"memory.tmx": f"<tmx><body>{units}</body></tmx>", "de.txt": "Guten Morgen.\n"}
        files["de.md"] = "# Hallo\n\nDas ist ein\n**Haus**.\n"
        files |= dict.fromkeys(["terms.csv", "strings.csv"], *blocks(ROOT / "docs/text.md", "csv"))
        for name, content in files.items():
            (tmp_path / name).write_text(content, encoding="utf-8")
        for side in ("de", "en"):
            shutil.copy(SAMPLE_CORPUS / f"valid.{side}", tmp_path / f"data/de-en/test.{side}")
        if "firefox:" in text:
            request.getfixturevalue("server")
            shutil.copytree(STUDENTS / "shared", tmp_path / "models/deen.student")
        if "edward serve" in text:
            request.getfixturevalue("built")("web")
        if "t5-small" in text:
            shutil.copytree(request.getfixturevalue("original")("t5").folder, tmp_path / "t5")
        if "--device pixel8" in text:
            request.getfixturevalue("arm_phone")
            (tmp_path / "runner").symlink_to(request.getfixturevalue("built")("aarch64"))

    return lay_out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_commands_and_code_run(page, edward, readers_files, bundle_for, tmp_path):
    script = "".join(blocks(page, "sh"))
    readers_files(script)
    for line in smaller(script).splitlines():
        match shlex.split(line, comments=True):
            case ["edward", *arguments]:
                done = edward(*arguments)
                assert done.status == 0, f"{line}\n{done.out}{done.err}"
            case ["echo", text, "|", "edward", *arguments]:
                done = edward(*arguments, stdin=text)
                assert done.status == 0 and done.out.strip(), f"{line}\n{done.err}"
            case ["torchrun", *arguments]:
                subprocess.run(
                    [sys.executable, "-m", "torch.distributed.run", *arguments], check=True
                )
            case ["make", "demo"]:  # Its recipe, with this environment.
                recipe = ["make", "-f", ROOT / "Makefile", "-I", ROOT, "-o", f"{sys.prefix}/.core"]
                subprocess.run([*recipe, "demo", f"VENV={sys.prefix}"], check=True)
            case ["make", target, *_]:
                assert f"  {target} " in subprocess.check_output(["make"], cwd=ROOT, text=True)
            case ["python", "-m", "edward.starter.pack", run]:  # Not over the real starter.
                pack(Path(run), tmp_path / "packed")
            case unknown:
                pytest.fail(f"no way to run {unknown}")
    for code in blocks(page, "python"):
        if "bundles/starter" in code and not (tmp_path / "bundles/starter").exists():
            shutil.copytree(bundle_for(), tmp_path / "bundles/starter")
        exec(smaller(code), {})


@pytest.mark.parametrize("page", PAGES + OTHER_PAGES, ids=lambda page: page.parent.name + page.name)
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", read(page)):
        linked = page.parent / link if link else page
        assert linked.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(linked).lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def test_the_map_of_the_code_names_files_that_exist():
    _, table = read(ROOT / "docs/architecture.md").split("## Where a change goes")
    tracked = subprocess.check_output(["git", "ls-files"], cwd=ROOT, text=True)
    paths = re.findall(r"`([\w/]*[/.][\w/.]*)`", table)
    assert len(paths) > 15
    assert [path for path in paths if path not in tracked] == []


def test_every_flag_is_documented(edward):
    commands = re.findall(r"^  (\w+)  ", edward("--help").out, re.M)
    assert "train" in commands
    general, *sections = read(ROOT / "docs/commands.md").split("\n## `edward ")
    _, dials, gate, _ = re.split(
        r"\n## (?:Dials|The gate|Fitting)", read(ROOT / "docs/exporting.md")
    )
    for command in commands:
        [section] = (section for section in sections if section.startswith(command))
        linked = dials * ("#dials" in section) + gate * ("#the-gate" in section)
        documented = set(re.findall(r"--[a-z-]+", general + section + linked))
        assert set(re.findall(r"^  (--[a-z-]+)", edward(command, "--help").out, re.M)) <= documented


def test_every_setting_is_documented():
    documented = set(
        re.findall(r"`((?:model|train|augment|clean)\.\w+)`", read(ROOT / "docs/training.md"))
    )
    assert documented == set(settings_of(Config()))
