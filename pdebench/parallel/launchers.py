"""What mpiexec and srun tell a process about its job, before MPI is loaded."""

import os
import re
import stat
import sys
from typing import Any

# Hydra, Slurm's PMI-2 and Cray's PALS; Open MPI; MVAPICH
_SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE")
_RANK_VARIABLES = (
    "PMI_RANK",
    "PMI_ID",
    "OMPI_COMM_WORLD_RANK",
    "MV2_COMM_WORLD_RANK",
    "PALS_RANKID",
    "PMIX_RANK",
    "SLURM_PROCID",
)
_LOCAL_SIZE_VARIABLES = (
    "MPI_LOCALNRANKS",
    "OMPI_COMM_WORLD_LOCAL_SIZE",
    "MV2_COMM_WORLD_LOCAL_SIZE",
    "PMI_LOCAL_SIZE",
    "PALS_LOCAL_SIZE",
)
#: srun sets none of these. An mpiexec inside a step does, and then the step says nothing of the job.
_MPIEXEC_VARIABLES = (
    "MPI_LOCALNRANKS",
    "PMI_PORT",
    "OMPI_COMM_WORLD_SIZE",
    "MV2_COMM_WORLD_SIZE",
    "PALS_RANKID",
    "PALS_LOCAL_SIZE",
)
#: With these, a program that starts MPI tries to join the launcher's job.
LAUNCHER_PREFIXES = (
    "PMI_",
    "PMIX_",
    "HYDI_",
    "MPI_LOCAL",
    "OMPI_COMM_WORLD_",
    "OMPI_MCA_ess",
    "OMPI_MCA_orte",
    "PRTE_LAUNCHED",
    "MV2_COMM_WORLD_",
    "PALS_",
    "SLURM_STEP_NUM_TASKS",
    "SLURM_STEP_ID",
)


def number_in(*names: str) -> int | None:
    """The value of the first of these variables that holds a whole number."""
    return next((int(os.environ[name]) for name in names if os.environ.get(name, "").isdecimal()), None)


def forget(*prefixes: str) -> None:
    """Remove variables, so that neither MPI nor a child process acts on them."""
    for name in [name for name in os.environ if name.startswith(prefixes)]:
        del os.environ[name]


def started_mpi() -> Any:
    """mpi4py's `MPI`, if MPI is running in this process."""
    mpi = sys.modules.get("mpi4py.MPI")
    return mpi if mpi and mpi.Is_initialized() and not mpi.Is_finalized() else None


def under_mpiexec() -> bool:
    return any(name in os.environ for name in _MPIEXEC_VARIABLES)


def under_srun() -> bool:
    return "SLURM_STEP_NUM_TASKS" in os.environ and not under_mpiexec()


def stated_ranks() -> int | None:
    """How many tasks the launcher says that it started. None if only MPI can tell, as with -pmi-port."""
    stated = number_in(*_SIZE_VARIABLES) or (under_srun() and number_in("SLURM_STEP_NUM_TASKS"))
    return stated or (None if under_mpiexec() or "PMIX_RANK" in os.environ else 1)


def launched_ranks() -> int:
    """How many tasks were started. Where the launcher does not say, a lower bound until MPI is running."""
    if stated := stated_ranks():
        return stated
    mpi = started_mpi()
    return max(mpi.COMM_WORLD.size if mpi else 1, launched_rank() + 1, number_in(*_LOCAL_SIZE_VARIABLES) or 1)


def launched_rank() -> int:
    return number_in(*_RANK_VARIABLES) or 0


def ranks_on_this_host() -> int:
    launched, hosts = launched_ranks(), number_in("SLURM_STEP_NUM_NODES") or 1
    return number_in(*_LOCAL_SIZE_VARIABLES) or _tasks_on_this_node() or -(-launched // hosts)


def _tasks_on_this_node() -> int | None:
    """From srun's list for all the step's nodes, such as 32(x2),8."""
    node = number_in("SLURM_NODEID")
    if node is None or not under_srun():
        return None
    for tasks, nodes in re.findall(r"(\d+)(?:\(x(\d+)\))?", os.environ.get("SLURM_STEP_TASKS_PER_NODE", "")):
        node -= int(nodes or 1)
        if node < 0:
            return int(tasks)
    return None


def pmi_socket_is_open() -> bool:
    """Whether PMI_FD leads to a launcher that still listens."""
    descriptor = number_in("PMI_FD")
    if descriptor is None:
        return False
    import select

    try:
        if not stat.S_ISSOCK(os.fstat(descriptor).st_mode):
            return False
    except OSError:
        return False
    hang_up = select.poll()
    hang_up.register(descriptor, select.POLLHUP)
    return not hang_up.poll(0)
