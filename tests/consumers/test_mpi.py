"""Debian's Open MPI 4.1 and MPICH 4.0. docs/recipes.md explains the settings.

Each stack is left no path between ranks but soft0: no shared memory and no TCP.
"""

import harness
import mpi_jobs
from harness import check
from mpi_jobs import PARTS, THROUGH_UCX, Stack, mca
from support import UCX_VERBS_ONLY

MPIRUN = ["mpirun.openmpi", "--oversubscribe"]


def openib(windows):
    return Stack("mpicc.openmpi",
                 [*MPIRUN, *mca(btl="self,openib", osc=windows, btl_openib_allow_ib=1,
                                btl_openib_warn_no_device_params_found=0)],
                 one_sided=windows == "rdma")


UCX = Stack("mpicc.openmpi", [*MPIRUN, *THROUGH_UCX], UCX_VERBS_ONLY, one_sided=True)
LIBFABRIC = Stack("mpicc.openmpi", [*MPIRUN, *mca(pml="cm", mtl="ofi", osc="pt2pt", btl="self")],
                  {"FI_PROVIDER": "verbs"})
MPICH = Stack("mpicc.mpich", ["mpiexec.hydra"],
              {**UCX_VERBS_ONLY, "MPIR_CVAR_NOLOCAL": "1", "UCX_RC_VERBS_SEG_SIZE": "8257"},
              one_sided=True)
OPENSHMEM = Stack("oshcc", ["oshrun", "--oversubscribe", *THROUGH_UCX, *mca(memory="^patcher")],
                  UCX_VERBS_ONLY, one_sided=True)


def shared_memory_is_noticed(box, stack):
    """With no options the job must pass in silence, and the proof of its path must fail."""
    try:
        mpi_jobs.over_verbs(box, stack, 2, "messages")
    except harness.Failure as failure:
        check("but soft0 carried" in str(failure), str(failure))
    else:
        raise harness.Failure("a job that prefers shared memory passed for one on verbs")


def register(suite):
    mpi_jobs.register(suite, "Open MPI openib", openib("rdma"), PARTS[:-1])
    # osc/rdma maps the allocated windows of one host into every rank, and uses no transport.
    mpi_jobs.register(suite, "Open MPI openib", openib("pt2pt"), PARTS[-1:])
    mpi_jobs.register(suite, "Open MPI UCX", UCX)
    mpi_jobs.register(suite, "Open MPI libfabric", LIBFABRIC)
    mpi_jobs.register(suite, "MPICH", MPICH)
    mpi_jobs.register(suite, "OpenSHMEM", OPENSHMEM, ["shmem"])
    suite.add("Open MPI with no options", shared_memory_is_noticed, Stack("mpicc.openmpi", MPIRUN))
    suite.add("MPICH with no options", mpi_jobs.launch, Stack("mpicc.mpich", ["mpiexec.hydra"]), 2,
              *PARTS)
