"""Turn scores into tables and plots. With no file, renew those of docs/research.md."""

import argparse
import re
import sys
from pathlib import Path

from edward.cli.command import BAD_INPUT
from edward.cli.console import Console
from edward_runtime.errors import EdwardError
from study.claims import COMPANIONS, EDWARD
from study.comparisons import Findings
from study.design import STUDY, read_design
from study.plots import write_plots
from study.results import RESULTS, read_scores
from study.tables import claims_table, tables

PAGE = Path(__file__).parents[2] / "docs/research.md"
_TABLE = re.compile(r"(<!-- table: (\w+) (\w+) -->\n\n)(?:\|.*\n)*")


def committed() -> dict[str, Findings]:
    design = read_design()
    return {file.stem: Findings(design, read_scores(file)) for file in RESULTS.glob("*.jsonl")}


def renewed(page: str) -> str:
    """The table after each comment `table: SCORES NAME` is made anew from the committed scores."""
    studies = committed()
    made = {name: tables(found) for name, found in studies.items()}
    made["both"] = {
        name: claims_table(claims, studies["test"], studies["long"])
        for name, claims in {"claims": EDWARD, "companions": COMPANIONS}.items()
    }
    return _TABLE.sub(lambda found: f"{found[1]}{made[found[2]][found[3]]}\n", page)


def write_page_plots(folder: Path) -> None:
    studies = committed()
    write_plots(studies["test"], folder, ["widths", "ablations", "reduction"])
    write_plots(studies["valid"], folder, ["depth"])


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser("python -m study.publish", description=__doc__)
    parser.add_argument("scores", nargs="?", type=Path, help="such as runs/study/test.jsonl")
    parser.add_argument("--design", type=Path, default=STUDY, help="the one that gave the scores")
    arguments = parser.parse_args(argv)
    if not arguments.scores:
        write_page_plots(PAGE.parent / "plots")
        PAGE.write_text(renewed(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
        return 0
    try:
        found = Findings(read_design(arguments.design), read_scores(arguments.scores))
    except EdwardError as error:
        Console().error(str(error))
        return BAD_INPUT
    write_plots(found, arguments.scores.parent)
    sys.stdout.write("\n\n".join(tables(found).values()) + "\n")
    return 0


if __name__ == "__main__":
    sys.exit(main())
