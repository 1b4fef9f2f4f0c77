"""ucx_perftest, from Debian and from conda-forge."""

from __future__ import annotations

import csv
import dataclasses
import functools
import re
import subprocess
from pathlib import Path
from typing import Callable

import environment
import harness
from places import OneHost, Place
from programs import Job, Peer, Program, Unit, run_pinned

Prefix = Callable[[], Path]
BUILDS: dict[str, Prefix] = {"Debian": lambda: Path("/usr"),
                             "conda": functools.cache(environment.prefix)}
TRACED_MESSAGES = 100


def _run(box: harness.Sandbox, job: Job, program: harness.Command, test: str,
         place: Place) -> float:
    port, ends = harness.free_port(), place(box)
    server = [*program, "-p", port]
    client = [*server, ends.address, "-t", test, "-s", job.size, "-n", job.iterations, "-f", "-v"]
    result = run_pinned(ends, job, server, client, port, ends.ucx_settings)
    table = re.findall(r"^(?:iterations| *\d+),.*$", result.output, re.MULTILINE)
    harness.check(len(table) == 2, f"expected a heading and one result\n{result}")
    figures = next(csv.DictReader(table))
    if job.unit is Unit.LATENCY:
        return float(figures["50.0_percentile_lat"])
    return job.rate(float(figures["overall_mr"]))


def _perftest(prefix: Prefix, test: str, place: Place) -> Program:
    return lambda box, job: _run(box, job, [prefix() / "bin/ucx_perftest"], test, place)


def _copying_across(prefix: Prefix) -> Program:
    """UCX could map its peer's buffer, so a short run under strace first proves the protocol."""
    proven: set[int] = set()

    def run(box: harness.Sandbox, job: Job) -> float:
        program = prefix() / "bin/ucx_perftest"
        if job.size not in proven:
            traced = ["strace", "-ff", "-o", "copies", "-e", "process_vm_readv,process_vm_writev",
                      program]
            _run(box, dataclasses.replace(job, iterations=TRACED_MESSAGES), traced, "tag_bw",
                 OneHost)
            copied = sum(int(size) for trace in box.dir.glob("copies.*")
                         for size in re.findall(r"\) = (\d+)$", trace.read_text(), re.MULTILINE))
            harness.check(copied >= TRACED_MESSAGES * job.size,
                          f"{program} moved only {copied} of {TRACED_MESSAGES * job.size} bytes "
                          "by cross-process copy")
            proven.add(job.size)
        return _run(box, job, [program], "tag_bw", OneHost)
    return run


def _describe(build: str) -> str:
    info = BUILDS[build]() / "bin/ucx_info"
    harness.check(info.exists(), f"{info} is not installed")
    output = subprocess.run([info, "-v"], text=True, stdout=subprocess.PIPE).stdout
    version = re.search(r"ersion[=: ]+(\d[\d.]*)", output)
    if not version:
        raise harness.Failure(f"{info} gave no version")
    return f"{build}'s UCX is {version[1]}"


def _both(test: str, program: Callable[[Prefix], Program]) -> tuple[Peer, ...]:
    return tuple(Peer(f"{build}'s UCX {test}", program(prefix), functools.partial(_describe, build))
                 for build, prefix in BUILDS.items())


def over_tcp(test: str, place: Place) -> tuple[Peer, ...]:
    return (Peer(f"UCX TCP {test}", _perftest(BUILDS["Debian"], test, place)),)


LATENCY = _both("tag_lat", lambda prefix: _perftest(prefix, "tag_lat", OneHost))
RATE = _both("tag_bw", lambda prefix: _perftest(prefix, "tag_bw", OneHost))
BANDWIDTH = _both("tag_bw", _copying_across)
PUT_LATENCY = _both("put_lat", lambda prefix: _perftest(prefix, "ucp_put_lat", OneHost))
