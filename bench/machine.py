"""Which CPUs a benchmark runs on, and a description of the machine for its report."""

from __future__ import annotations

import os
import platform
import re
from pathlib import Path
from typing import NamedTuple

import harness


class Cpus(NamedTuple):
    client: int
    server: int

    @property
    def both(self) -> str:
        """As taskset takes them."""
        return f"{self.client},{self.server}"


def _topology(cpu: int, name: str) -> str:
    path = Path(f"/sys/devices/system/cpu/cpu{cpu}/topology/{name}")
    return path.read_text() if path.exists() else str(cpu)


def _same(name: str, first: int, second: int) -> bool:
    return _topology(first, name) == _topology(second, name)


def choose_cpus() -> Cpus:
    """Two cores of one package if there are such, rather than two threads of one core."""
    first, *others = sorted(os.sched_getaffinity(0))
    harness.check(others, "two CPUs are needed, and this process may use only one")
    second = min(others, key=lambda cpu: (_same("thread_siblings_list", first, cpu),
                                          not _same("physical_package_id", first, cpu)))
    return Cpus(first, second)


def describe() -> str:
    cpuinfo = Path("/proc/cpuinfo").read_text()

    def field(name: str) -> str:
        match = re.search(rf"^{name}\s*: (.*)$", cpuinfo, re.MULTILINE)
        return match[1] if match else ""

    model = field("model name") or platform.machine()
    if field("cpu family"):
        model += f" (family {field('cpu family')}, model {field('model')})"
    virtual = " virtual" if "hypervisor" in field("flags").split() else ""
    return f"{model}, {os.cpu_count()}{virtual} CPUs, Linux {platform.release()}"
