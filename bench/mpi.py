"""mpi_timed.c on Debian's Open MPI: through soft0 as docs/recipes.md says, or on shared memory."""

from __future__ import annotations

import atexit
import functools
import shutil
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import harness
from places import TIMEOUT
from programs import Job, Program, carried_bytes, printed

HALO = 64 << 10  # of a step in mpi_timed.c


@dataclass
class Transport:
    parameters: dict[str, object]
    env: dict[str, str]


OPENIB = Transport({"btl": "self,openib", "osc": "rdma", "btl_openib_allow_ib": 1,
                    "btl_openib_warn_no_device_params_found": 0}, {})
UCX = Transport({"pml": "ucx", "osc": "ucx", "btl": "self", "pml_ucx_tls": "any",
                 "pml_ucx_devices": "any"},
                {"UCX_TLS": "rc_verbs,ud_verbs,self", "UCX_NET_DEVICES": "soft0:1"})
SHARED_MEMORY = Transport({"pml": "ob1", "btl": "self,vader"}, {})


@functools.cache
def _program() -> Path:
    harness.check(shutil.which("mpicc.openmpi"), "mpicc.openmpi is not installed")
    directory = Path(tempfile.mkdtemp(prefix="verbena-mpi-"))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    result = subprocess.run(["mpicc.openmpi", "-O2", "-Wall", "-Wextra", "-o", directory / "timed",
                             harness.SOURCE / "bench/mpi_timed.c"], text=True,
                            stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    harness.check(result.returncode == 0, f"could not build mpi_timed.c:\n{result.stdout}")
    return directory / "timed"


def _run(box: harness.Sandbox, transport: Transport, ranks: list[object],
         payload: int) -> harness.Result:
    command: list[object] = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe",
                             "--bind-to", "none"]
    for name, value in transport.parameters.items():
        command += ["--mca", name, value]
    on_soft0 = transport is not SHARED_MEMORY
    result = box.run([*(box.launched() if on_soft0 else []), *command, *ranks],
                     {"TMPDIR": str(box.dir), **transport.env}, TIMEOUT).expect()
    carried = carried_bytes(box)
    harness.check(carried >= payload if on_soft0 else carried == 0,
                  f"soft0 carried {carried} bytes of {payload}, so the run took the wrong way")
    return result


def ping_pong(transport: Transport) -> Program:
    def run(box: harness.Sandbox, job: Job) -> float:
        client, server = (["-n", 1, "taskset", "-c", cpu, _program(), "ping-pong", job.iterations]
                          for cpu in job.cpus)
        result = _run(box, transport, [*client, ":", *server], 2 * job.size * job.iterations)
        return printed(result, "us one way")
    return run


def steps(transport: Transport, ranks: int, figure: str) -> Program:
    """All ranks share the two CPUs, and yield when idle, as Open MPI has them do if it knows."""
    def run(box: harness.Sandbox, job: Job) -> float:
        command = ["--mca", "mpi_yield_when_idle", 1, "-n", ranks, "taskset", "-c", job.cpus.both,
                   _program(), "steps", job.iterations]
        return printed(_run(box, transport, command, ranks * HALO * job.iterations), f"ms {figure}")
    return run
