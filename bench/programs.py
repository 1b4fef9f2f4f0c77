"""One pinned run of each program that is measured, reduced to one figure in a common unit."""

from __future__ import annotations

import csv
import enum
import re
from dataclasses import dataclass
from typing import Callable

import harness
import perftest
from machine import Cpus
from places import TIMEOUT, Ends, OneHost, Place


class Unit(enum.Enum):
    """Every rate is derived from messages per second, so the tools' own "MB" plays no part."""

    LATENCY = "us"  # half the median round trip
    MESSAGES = "M/s"
    BYTES = "GB/s"
    DURATION = "ms"  # of the median run of a whole program

    @property
    def is_time(self) -> bool:
        return self in (Unit.LATENCY, Unit.DURATION)


@dataclass
class Job:
    """What the two sides of a comparison have in common."""

    cpus: Cpus
    unit: Unit
    size: int
    iterations: int

    def rate(self, messages_per_second: float) -> float:
        if self.unit is Unit.BYTES:
            return messages_per_second * self.size / 1e9
        return messages_per_second / 1e6


Program = Callable[[harness.Sandbox, Job], float]


def _run_pinned(ends: Ends, job: Job, server: harness.Command, client: harness.Command,
                port: int | None, env: harness.Env) -> harness.Result:
    """Confines each whole process, helper threads included, to one CPU. Gives the client's end."""
    return ends.pair(["taskset", "-c", job.cpus.server, *server],
                     ["taskset", "-c", job.cpus.client, *client], port, env)


def stock(name: str, env: harness.Env = None, place: Place = OneHost) -> Program:
    """One of perftest's programs on a software device."""
    def run(box: harness.Sandbox, job: Job) -> float:
        latency, ends = job.unit is Unit.LATENCY, place(box)
        # The summary rounds to 10 ns, so -H lists the samples. -N skips a slow search for a peak.
        server, client, port = ends.perftest(name, "-s", job.size, "-n", job.iterations,
                                             "-H" if latency else "-N")
        result = _run_pinned(ends, job, server, client, port, env)
        if latency:
            return perftest.median_sample(result)
        return job.rate(perftest.only_row(result).messages_per_second)
    return run


def ucx(test: str, place: Place = OneHost) -> Program:
    def run(box: harness.Sandbox, job: Job) -> float:
        port, ends = harness.free_port(), place(box)
        server = ["/usr/bin/ucx_perftest", "-p", port]
        client = [*server, ends.address, "-t", test, "-s", job.size, "-n", job.iterations,
                  "-f", "-v"]
        settings: dict[str, str | None] = {name: None for name in box.env if name[:4] == "UCX_"}
        settings.update(ends.ucx_settings)
        result = _run_pinned(ends, job, server, client, port, settings)
        table = re.findall(r"^(?:iterations| *\d+),.*$", result.output, re.MULTILINE)
        harness.check(len(table) == 2, f"expected a heading and one result\n{result}")
        figures = next(csv.DictReader(table))
        if job.unit is Unit.LATENCY:
            return float(figures["50.0_percentile_lat"])
        return job.rate(float(figures["overall_mr"]))
    return run


def ours(name: str, *arguments: object) -> Program:
    """A program built on pair.c, which forks and pins itself."""
    def run(box: harness.Sandbox, job: Job) -> float:
        command = [box.build / "bench" / name, *arguments, *job.cpus, job.iterations]
        result = box.run(command, timeout=TIMEOUT).expect(r"\A[\d.]+ us one way$")
        return float(result.output.split()[0])
    return run
