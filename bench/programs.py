"""One pinned run of each program that is measured, reduced to one figure in a common unit."""

from __future__ import annotations

import enum
import json
import re
from dataclasses import dataclass
from typing import Callable

import harness
import perftest
from machine import Cpus
from places import TIMEOUT, Ends, OneHost, Place


class Unit(enum.Enum):
    """Every rate is derived from messages per second, so the tools' own "MB" plays no part."""

    LATENCY = "us"  # half the median round trip, or the time to set up one connection
    MESSAGES = "M/s"
    BYTES = "GB/s"
    DURATION = "ms"  # of the median run of a whole program, or of a step
    MEMORY = "KiB"

    @property
    def is_cost(self) -> bool:
        """Whether less is better."""
        return self not in (Unit.MESSAGES, Unit.BYTES)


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


@dataclass(frozen=True)
class Peer:
    name: str
    program: Program
    # Runs while there is still a network. It installs the program, and gives its version in words.
    prepare: Callable[[], str] | None = None


def printed(result: harness.Result, words: str) -> float:
    """The figure on the line "FIGURE WORDS"."""
    pattern = rf"^(-?[\d.]+) {words}$"
    return float(re.findall(pattern, result.expect(pattern).output, re.MULTILINE)[0])


def carried_bytes(box: harness.Sandbox) -> int:
    """What soft0 has carried in the box's fabric."""
    status = json.loads(box.run([box.bin / "verbena", "status", "--json"]).expect().output)
    return int(status["devices"][0]["traffic"]["requests"]["bytes"])


def run_pinned(ends: Ends, job: Job, server: harness.Command, client: harness.Command,
               port: int | None, env: harness.Env) -> harness.Result:
    """Confines each whole process, helper threads included, to one CPU. Gives the client's end."""
    return ends.pair(["taskset", "-c", job.cpus.server, *server],
                     ["taskset", "-c", job.cpus.client, *client], port, env)


def stock(name: str, env: harness.Env = None, place: Place = OneHost,
          options: harness.Command = ()) -> Program:
    """One of perftest's programs on a software device."""
    def run(box: harness.Sandbox, job: Job) -> float:
        latency, ends = job.unit is Unit.LATENCY, place(box)
        # The summary rounds to 10 ns, so -H lists the samples. -N skips a slow search for a peak.
        server, client, port = ends.perftest(name, "-s", job.size, "-n", job.iterations,
                                             "-H" if latency else "-N", *options)
        result = run_pinned(ends, job, server, client, port, env)
        if latency:
            return perftest.median_sample(result)
        return job.rate(perftest.only_row(result).messages_per_second)
    return run


def ours(name: str, *arguments: object) -> Program:
    """A program built on pair.c, which forks and pins itself."""
    def run(box: harness.Sandbox, job: Job) -> float:
        command = [box.build / "bench" / name, *arguments, *job.cpus, job.iterations]
        result = box.run(command, timeout=TIMEOUT)
        if job.unit is Unit.LATENCY:
            return printed(result, "us one way")
        return job.rate(printed(result, "messages per second"))
    return run


def mesh(way: str, processes: int, qps: int) -> Program:
    """What one connection costs in mesh.c, whose processes share the two CPUs."""
    def run(box: harness.Sandbox, job: Job) -> float:
        command = ["taskset", "-c", job.cpus.both, box.build / "bench/mesh", way, processes, qps]
        return printed(box.run(command, timeout=TIMEOUT), f"{job.unit.value} per connection")
    return run
