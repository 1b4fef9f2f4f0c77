"""Builds the programs in mpi/ with an MPI's own compiler, and runs them on its transports."""

import atexit
import functools
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

import support
from harness import check
from soft_counters import counted

SOURCES = Path(__file__).resolve().parent / "mpi"
PROGRAMS = {
    "exercise": ("exercise.c", "messages.c", "collectives.c", "windows.c", "pattern.c"),
    "shmem": ("shmem.c", "pattern.c"),
}
WINDOWS = ("created-window", "allocated-window")
PARTS = ("messages", "collectives", *WINDOWS)
RANKS = (2, 8)
TIMEOUT = 120
# In MPI_Finalize a late rank may still flush to a QP that its peer has destroyed: see
# docs/programs.md. Any earlier, such a failure would end the job.
TOO_LATE = re.compile(r"IBV_WC_RETRY_EXC_ERR: "
                      r"the (receiving QP \w+ does not exist|process of QP \w+ has ended)")


@dataclass
class Stack:
    """An MPI or OpenSHMEM library, and the settings that choose its transport."""

    compiler: str
    launcher: list
    env: dict = field(default_factory=dict)
    # Its puts and gets must arrive as RDMA writes and reads, not wrapped in messages.
    one_sided: bool = False


def mca(**parameters):
    return [word for name, value in parameters.items() for word in ("--mca", name, value)]


# Open MPI's UCX components otherwise accept only Mellanox's devices and transports.
THROUGH_UCX = mca(pml="ucx", osc="ucx", btl="self", pml_ucx_tls="any", pml_ucx_devices="any")


@functools.cache
def built(compiler, program):
    directory = Path(tempfile.mkdtemp(prefix="verbena-mpi-"))
    atexit.register(shutil.rmtree, directory, ignore_errors=True)
    directory.chmod(0o755)
    command = [support.installed(compiler), "-O2", "-g", "-Wall", "-Wextra", "-Werror",
               "-o", directory / program, *PROGRAMS[program]]
    # conda's wrappers would call a compiler of conda's.
    result = subprocess.run(command, env={**os.environ, "OMPI_CC": "cc", "OSHMEM_CC": "cc"},
                            cwd=SOURCES, text=True, stdout=subprocess.PIPE,
                            stderr=subprocess.STDOUT)
    check(result.returncode == 0, f"{compiler} could not build {program}:\n{result.stdout}")
    return directory / program


def bytes_checked(result, ranks, parts):
    """The bytes that had to pass between ranks. Our log aside, any other output is a failure."""
    printed = re.sub(r"verbena\[\d+\]: warn: .*\n", "", result.output)
    # mpirun and its child both set the child's group, and the parent fails if it comes second.
    printed = re.sub(r"\[\S+\] plm:rsh: Warning: setpgid\(.*\n", "", printed)
    report = re.fullmatch("".join(rf"{part}: {ranks} ranks checked ([1-9]\d*) bytes\n"
                                  for part in parts), printed)
    check(report, f"expected one line for each of {parts}, and nothing else\n{result}")
    return sum(map(int, report.groups()))


def launch(box, stack, ranks, *parts):
    """Gives the bytes that had to pass between ranks, and the result."""
    program = ["shmem"] if parts == ("shmem",) else ["exercise", *parts]
    env = {"TMPDIR": str(box.dir), "VERBENA_LOG": "warn", **stack.env}
    result = support.run(box, *stack.launcher, "-n", ranks, built(stack.compiler, program[0]),
                         *program[1:], env=env, timeout=TIMEOUT)
    return bytes_checked(result, ranks, parts), result


def over_verbs(box, stack, ranks, part):
    """One part to a job, so that one part's surplus cannot hide another's detour."""
    with counted(box) as growth:
        crossed, result = launch(box, stack, ranks, part)
    carried = growth["requests_bytes"]
    check(carried >= crossed, f"{crossed} bytes passed between ranks, but soft0 carried {carried}")
    check(growth["errors"] == len(TOO_LATE.findall(result.output)),
          f"requests failed: {growth}\n{result}")
    if stack.one_sided and part in (*WINDOWS, "shmem"):
        # Each program puts as much as it gets. Libraries send the smallest in messages.
        for verb in ("write", "read"):
            check(growth[f"{verb}_bytes"] >= 0.49 * crossed,
                  f"half of {crossed} bytes should have been RDMA {verb}s: {growth}")


def over_rings(box, *job):
    """As where Yama or a container forbids cross-process copy."""
    box.env["VERBENA_COPY"] = "ring"
    over_verbs(box, *job)


def register(suite, name, stack, parts=PARTS):
    for ranks in RANKS:
        for part in parts:
            suite.add(f"{name}, {ranks} ranks: {part}", over_verbs, stack, ranks, part)
    for part in parts:
        if part in ("messages", "created-window", "shmem"):
            suite.add(f"{name}, 2 ranks: {part} (ring)", over_rings, stack, 2, part)
