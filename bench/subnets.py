"""Discovery of a fat tree of 531 nodes on ibsim, which OpenSM has brought up."""

from __future__ import annotations

import os
import re
import statistics

import harness
import ibsim
import topology
from places import TIMEOUT
from programs import Job, Program

# Whole runs, from exec to exit. Only the program joins the subnet, and not the shell.
LOOP = """preload=$1 count=$2; shift 2
for ((i = 0; i < count; i++)); do
    start=$EPOCHREALTIME
    LD_PRELOAD=$preload "$@" >found 2>complaints || { cat complaints; exit 1; }
    echo "$start $EPOCHREALTIME"
done"""


def _time(box: harness.Sandbox, job: Job, command: harness.Command, stock: bool) -> float:
    net = topology.large()
    sim = ibsim.Simulator(box, net.text())
    sim.start_manager(stock=True)
    for pid in sim.process.members():
        os.sched_setaffinity(pid, {job.cpus.server})
    result = sim.host.run(["taskset", "-c", job.cpus.client, "bash", "-c", LOOP, "bash",
                           ibsim.preload(), job.iterations, *command],
                          ibsim.environment(sim.host, stock), TIMEOUT).expect()
    named = set(re.findall(r"\w+", (sim.host.dir / "found").read_text()))
    harness.check(named >= set(net.nodes), f"{command[0]} missed {set(net.nodes) - named}")
    spans = (line.split() for line in result.output.splitlines())
    return statistics.median(1000 * (float(end) - float(start)) for start, end in spans)


def fabric(*options: str) -> Program:
    return lambda box, job: _time(
        box, job, [box.bin / "verbena", "fabric", "--nodes", "--links", *options], stock=False)


def ibnetdiscover(box: harness.Sandbox, job: Job) -> float:
    """Debian's, on Debian's libibumad."""
    return _time(box, job, ["ibnetdiscover"], stock=True)
