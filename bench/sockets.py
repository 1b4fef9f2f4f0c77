"""One program, rstream, on rsockets, on loopback TCP, and on TCP's calls under `--sockets`."""

from __future__ import annotations

import enum

import harness
from places import TIMEOUT, OneHost
from programs import Job, Program, Unit, carried_bytes

# Under --sockets a connection starts on TCP, and moves while it is in use. That time counts too.
PRELOADED_SHARE = 0.9


class Way(enum.Enum):
    """The launcher's options, and rstream's. Its TCP has TCP_NODELAY, and sizes its own buffers."""

    RSOCKETS = ((), ())
    TCP = ((), ("-T", "sockets"))
    PRELOADED = (("--sockets",), ("-T", "sockets"))


def rstream(way: Way, *waiting: str) -> Program:
    """`waiting` is what -T takes."""
    def run(box: harness.Sandbox, job: Job) -> float:
        latency, (launching, transport) = job.unit is Unit.LATENCY, way.value
        count, turns = (1, job.iterations) if latency else (job.iterations, 1)
        launcher = [] if way is Way.TCP else [box.bin / "verbena", "run", "--local", *launching]
        command = [*launcher, box.bin / "rstream", *transport, *(f"-T{each}" for each in waiting),
                   "-p", harness.free_port(), "-S", job.size, "-C", count, "-I", turns]
        server = box.start(["taskset", "-c", job.cpus.server, *command])
        server.wait_for_output("^name ")
        client = box.run(["taskset", "-c", job.cpus.client, *command, "-s", OneHost.address],
                         timeout=TIMEOUT).expect("^custom ")
        server.wait().expect()
        carried, total = carried_bytes(box), 2 * job.size * job.iterations
        least = total * PRELOADED_SHARE if way is Way.PRELOADED else total
        harness.check(carried == 0 if way is Way.TCP else carried >= least,
                      f"soft0 carried {carried} bytes of {total}, so the run took the wrong way")
        # A wide figure touches the one before it, so go by the columns.
        row = client.output.splitlines()[-1]
        return float(row[-11:]) if latency else float(row[-21:-11]) / 8
    return run
