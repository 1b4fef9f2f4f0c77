"""Runs the distribution's perftest and reads its result tables."""

from __future__ import annotations

import re
import statistics
from dataclasses import dataclass

import harness

MIB = 1 << 20  # what perftest calls MB


@dataclass
class Row:
    """One size's result. A latency test fills median_us, and a bandwidth test the rates."""

    size: int
    iterations: int
    median_us: float = 0
    bytes_per_second: float = 0
    messages_per_second: float = 0


def rows(output: str) -> list[Row]:
    found = []
    # A line of our log may land in the middle of one of perftest's.
    output = re.sub(r"verbena\[\d+\]: .*\n", "", output)
    for line in re.findall(r"^ \d+[ \t]+\d+(?:[ \t]+(?:[\d.]+|-?nan|inf))+[ \t]*$", output, re.M):
        size, iterations, *figures = line.split()
        row = Row(int(size), int(iterations))
        if "t_typical" in output:
            row.median_us = float(figures[2])
        else:
            row.bytes_per_second = float(figures[1]) * MIB
            row.messages_per_second = float(figures[2]) * 1e6
        found.append(row)
    return found


def only_row(result: harness.Result) -> Row:
    found = rows(result.output)
    harness.check(len(found) == 1, f"expected one row of results\n{result}")
    return found[0]


def median_sample(result: harness.Result) -> float:
    """The median of the latencies that -H lists, in microseconds."""
    samples = re.findall(r"^\d+, ([\d.e+-]+)$", result.output, re.M)
    harness.check(samples, f"expected a list of latencies\n{result}")
    return statistics.median(map(float, samples))


def common_options(port: int, device: str = "soft0") -> list[object]:
    return ["-d", device, "-F", "-p", port]


def commands(box: harness.Sandbox, program: str,
             *options: object) -> tuple[list[object], list[object], int | None]:
    """The server, the client, and the TCP port on which they meet unless they use rdma_cm."""
    port = harness.free_port()
    server = box.launched(f"/usr/bin/{program}", *common_options(port), *options)
    return server, [*server, "127.0.0.1"], None if "-R" in options else port
