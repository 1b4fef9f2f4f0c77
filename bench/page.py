"""Writes saved runs into docs/performance.md, between `<!-- NAME -->` and `<!-- end -->`."""

from __future__ import annotations

import re
import textwrap
from pathlib import Path

import chart
import harness
from figures import Figure, Run

PAGE = harness.SOURCE / "docs/performance.md"


def _table_row(figure: Figure) -> str:
    aim = figure.aim("at most", "at least") + (", **missed**" if figure.verdict == "missed" else "")
    meaning = re.sub(r"--\w+", r"`\g<0>`", figure.meaning)
    cells = (meaning, figure.show(figure.ours), figure.peer, figure.show(figure.theirs),
             f"{figure.ratio:.2f}", figure.spread, aim)
    return f"| {' | '.join(cells)} |"


def _section(name: str, run: Run, image: str) -> str:
    versions = f" {', and '.join(run.versions)}." if run.versions else ""
    source = f"`{run.command}`, on {run.machine}. Medians of {run.rounds} alternating rounds."
    return "\n".join([textwrap.fill(source + versions, 100, break_on_hyphens=False), "",
                      "| Row | Verbena | Against | | Ratio | By round | Target |",
                      "|---|--:|---|--:|--:|---|---|", *map(_table_row, run.figures), "",
                      f"![The ratios of {name} against their targets]({image})", ""])


def write(runs: dict[str, Run], page: Path = PAGE) -> None:
    """The charts go beside the page. A benchmark for which it has no place is left out."""
    text = page.read_text()
    for name, run in runs.items():
        place = re.search(rf"^<!-- {name} -->\n(.*?)^<!-- end -->$", text, re.MULTILINE | re.DOTALL)
        if not place:
            print(f"{page.name} has no place for {name}")
            continue
        image = page.with_name(f"{page.stem}-{name}.svg")
        image.write_text(chart.draw(run.command, run.machine, run.figures), encoding="utf-8")
        text = text[:place.start(1)] + _section(name, run, image.name) + text[place.end(1):]
        print(f"Wrote {name} into {page.name} and {image.name}")
    page.write_text(text)
