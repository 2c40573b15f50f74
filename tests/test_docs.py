"""The docs name only commands, flags, settings and pages that exist, and all of them."""

import re
import shlex
from pathlib import Path

import pytest

from edward.cli.main import parser
from edward.train.settings.config import Config
from edward.train.settings.layers import settings_of

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "edward/starter/MODEL_CARD.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def read(page):
    return page.read_text(encoding="utf-8")


@each_page
def test_commands_parse(page):
    for block in re.findall(r"```sh\n(.*?)```", read(page), re.DOTALL):
        for command in re.findall(r"(?:^|\| )edward ([^|<>\n]*)", block.replace("\\\n", ""), re.M):
            assert parser().main(shlex.split(command, comments=True), standalone_mode=False).run


@each_page
def test_links_lead_somewhere(page):
    for link, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", read(page)):
        linked = page.parent / link if link else page
        assert linked.exists(), link
        if anchor:
            headings = re.findall(r"^#+ (.*)", read(linked).lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-") for h in headings], link


def test_every_flag_is_documented(edward):
    commands = re.findall(r"^  (\w+)  ", edward("--help").out, re.M)
    assert "train" in commands
    general, *sections = read(ROOT / "docs/commands.md").split("\n## `edward ")
    for command in commands:
        [section] = (section for section in sections if section.startswith(command))
        documented = set(re.findall(r"--[a-z-]+", general + section))
        assert set(re.findall(r"^  (--[a-z-]+)", edward(command, "--help").out, re.M)) <= documented


def test_every_setting_is_documented():
    documented = set(
        re.findall(r"`((?:model|train|augment)\.\w+)`", read(ROOT / "docs/training.md"))
    )
    assert documented == set(settings_of(Config()))
