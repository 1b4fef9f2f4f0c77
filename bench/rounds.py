"""Runs rows and their peers in turn, and reduces the rounds to figures."""

from __future__ import annotations

import statistics
from dataclasses import dataclass
from pathlib import Path
from typing import Callable

import harness
from comparisons import Comparison
from figures import Figure
from machine import Cpus
from programs import Job, Program


@dataclass
class Plan:
    build: Path
    cpus: Cpus
    rounds: int
    iterations: int | None  # in place of each row's own
    on_round: Callable[[Figure], None] | None


class Series:
    """One program's runs. It stops at its first failure."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.values: list[float] = []
        self.failure: harness.Failure | None = None

    def extend(self, build: Path, job: Job) -> None:
        if self.failure:
            return
        try:
            with harness.Sandbox(build) as box:
                value = self.program(box, job)
            harness.check(0 < value < float("inf"), f"a run gave {value} {job.unit.value}")
            self.values.append(value)
        except harness.Failure as failure:
            self.failure = failure


def shared_part(row: Comparison) -> object:
    """Rows that agree in this would run their peers identically, and so can share those runs."""
    return row.peers, row.unit, row.size, row.iterations


def _figure(row: Comparison, ours: list[float], peers: list[list[float]]) -> Figure:
    runs = {peer.name: values for peer, values in zip(row.peers, peers)}
    medians = {name: statistics.median(values) for name, values in runs.items()}
    best = (min if row.unit.is_cost else max)(medians, key=medians.__getitem__)
    theirs = medians.pop(best)
    return Figure(row.name, row.meaning, row.unit, row.target, statistics.median(ours), best,
                  theirs, [mine / other for mine, other in zip(ours, runs[best])], medians)


def compare(plan: Plan, rows: list[Comparison]) -> dict[str, Figure | harness.Failure]:
    """The rows have one shared_part(). Peers run in the middle of a round, near all of them."""
    first = rows[0]
    job = Job(plan.cpus, first.unit, first.size, plan.iterations or first.iterations)
    ours = [Series(row.program) for row in rows]
    peers = [Series(peer.program) for peer in first.peers]
    middle = (len(ours) + 1) // 2
    for _ in range(plan.rounds):
        for series in (*ours[:middle], *peers, *ours[middle:]):
            series.extend(plan.build, job)
        if any(peer.failure for peer in peers) or all(mine.failure for mine in ours):
            break
        for row, mine in zip(rows, ours):
            if plan.on_round and not mine.failure:
                plan.on_round(_figure(row, mine.values[-1:], [peer.values[-1:] for peer in peers]))
    lost = next((peer.failure for peer in peers if peer.failure), None)
    return {row.name: mine.failure or lost or _figure(row, mine.values,
                                                      [peer.values for peer in peers])
            for row, mine in zip(rows, ours)}
