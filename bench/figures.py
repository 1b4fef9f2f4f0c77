"""What comparisons found, and the file that keeps it."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import harness
from programs import Unit


@dataclass
class Figure:
    name: str
    meaning: str
    unit: Unit
    target: float | None
    ours: float
    peer: str
    theirs: float
    ratios: list[float]  # of each round
    slower: dict[str, float]  # the other peers' medians

    @property
    def ratio(self) -> float:
        return self.ours / self.theirs

    @property
    def spread(self) -> str:
        return f"{min(self.ratios):.2f}-{max(self.ratios):.2f}"

    @property
    def verdict(self) -> str:
        if self.target is None:
            return ""
        met = self.ratio <= self.target if self.unit.is_cost else self.ratio >= self.target
        return "met" if met else "missed"

    def aim(self, ceiling: str, floor: str) -> str:
        """The target, after the words for its kind."""
        if self.target is None:
            return ""
        return f"{ceiling if self.unit.is_cost else floor} {self.target:g}"

    def show(self, value: float, unit_width: int = 0) -> str:
        decimals = 3 if value < 1 else 2 if value < 100 else 1
        return f"{value:.{decimals}f} {self.unit.value.ljust(unit_width)}"


@dataclass
class Run:
    """Every row of one benchmark."""

    command: str
    machine: str
    versions: list[str]
    rounds: int
    figures: list[Figure]


def _figure(fields: Any) -> Figure:
    figure = Figure(**fields)
    figure.unit = Unit(fields["unit"])
    return figure


def load(path: Path) -> dict[str, Run]:
    try:
        runs = {name: Run(**run) for name, run in json.loads(path.read_text()).items()}
        for run in runs.values():
            run.figures = [_figure(fields) for fields in run.figures]
        return runs
    except (OSError, ValueError, TypeError, KeyError, AttributeError) as error:
        raise harness.Failure(f"cannot read figures from {path}: {error}") from None


def save(path: Path, runs: dict[str, Run]) -> None:
    """Keeps the other benchmarks that the file has."""
    merged = {**(load(path) if path.exists() else {}), **runs}
    text = json.dumps({name: asdict(run) for name, run in merged.items()}, indent=1,
                      default=lambda unit: unit.value)
    try:
        path.write_text(text + "\n")
    except OSError as error:
        raise harness.Failure(f"cannot save figures: {error}") from None
