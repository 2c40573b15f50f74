import re
import sys
from pathlib import Path

from edward.cli.command import Command, Outcome
from edward.cli.console import Console
from edward.cli.main import main
from edward.cli.options import argument, option
from study.claims import COMPANIONS, EDWARD
from study.comparisons import Findings
from study.design import STUDY, WIDTH, read_design
from study.plots import write_plots
from study.results import RESULTS, read_scores
from study.tables import claims_table, tables

PAGE = Path(__file__).parent / "README.md"
_TABLE = re.compile(r"(<!-- table: (\w+) (\w+) -->\n\n)(?:\|.*\n)*")


def committed() -> dict[str, Findings]:
    return {
        file.stem: Findings(
            read_design(WIDTH if file.stem == "width" else STUDY), read_scores(file)
        )
        for file in RESULTS.glob("*.jsonl")
    }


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


class Publish(Command):
    """Turn scores into tables and plots. With no file, renew those of bench/study/README.md."""

    scores: str = argument("SCORES", "such as runs/study/test.jsonl", required=False)
    design: str = option("--design FILE", "the one that gave the scores")

    def run(self, console: Console) -> Outcome:
        if not self.scores:
            write_page_plots(PAGE.parent / "plots")
            PAGE.write_text(renewed(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
            return Outcome({"path": PAGE}, f"Wrote {PAGE}.")
        found = Findings(read_design(Path(self.design or STUDY)), read_scores(Path(self.scores)))
        write_plots(found, Path(self.scores).parent)
        made = tables(found)
        return Outcome(made, "\n\n".join(made.values()))


if __name__ == "__main__":
    sys.exit(main(None, "python -m study.publish", [Publish]))
