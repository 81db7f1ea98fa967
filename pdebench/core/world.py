"""The MPI job that this process belongs to. MPI is loaded only under a launcher."""

import os
import sys
import time
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from pdebench.core.errors import InputError

Result = TypeVar("Result")

# Hydra and Slurm's PMI-2; Open MPI; MVAPICH; srun. A batch script's own shell has none of them.
_SIZE_VARIABLES = ("PMI_SIZE", "OMPI_COMM_WORLD_SIZE", "MV2_COMM_WORLD_SIZE", "SLURM_STEP_NUM_TASKS")
_RANK_VARIABLES = ("PMI_RANK", "OMPI_COMM_WORLD_RANK", "MV2_COMM_WORLD_RANK", "PMIX_RANK", "SLURM_PROCID")
_LOCAL_SIZE_VARIABLES = ("MPI_LOCALNRANKS", "OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE")
#: Blocking MPI calls spin, which starves working ranks that share the core.
POLL_SECONDS = 0.001


def _first_set(names: tuple[str, ...], default: int) -> int:
    return next((int(os.environ[name]) for name in names if os.environ.get(name, "").isdecimal()), default)


def launched_ranks() -> int:
    """How many tasks the launcher says that it started."""
    return _first_set(_SIZE_VARIABLES, 1)


def launched_rank() -> int:
    return _first_set(_RANK_VARIABLES, 0)


def ranks_on_this_host() -> int:
    hosts = _first_set(("SLURM_STEP_NUM_NODES",), 1)
    return _first_set(_LOCAL_SIZE_VARIABLES, -(-launched_ranks() // hosts))


def wait(request: Any) -> None:
    while not request.Test():
        time.sleep(POLL_SECONDS)


class World:
    """All ranks of the job, or this process alone when `comm` is None."""

    def __init__(self, comm: Any = None) -> None:
        self.comm = comm
        self.rank: int = comm.rank if comm else 0
        self.size: int = comm.size if comm else 1

    @property
    def is_root(self) -> bool:
        return self.rank == 0

    def share(self, value: Result) -> Result:
        """Collective: rank 0's value."""
        if self.comm is None:
            return value
        wait(self.comm.Ibarrier())
        return self.comm.bcast(value)

    def on_root(self, function: Callable[[], Result]) -> Result:
        """Collective: call `function` on rank 0 alone. Every rank gets its result, or raises its error."""
        outcome: tuple[Any, BaseException | None] = (None, None)
        if self.is_root:
            try:
                outcome = (function(), None)
            except (Exception, KeyboardInterrupt) as error:
                outcome = (None, error)
        shared = self.share(outcome)
        result, failure = outcome if self.is_root else shared
        if failure is not None:
            raise failure
        return result


@cache
def world() -> World:
    """The job's ranks. Refuses a launch whose tasks did not join one MPI job."""
    launched = launched_ranks()
    if launched == 1 and "PMIX_RANK" not in os.environ and "mpi4py.MPI" not in sys.modules:
        return World()
    try:
        from mpi4py import MPI
    except ImportError:
        raise InputError(f"{launched} tasks were launched, but mpi4py is not installed") from None
    if MPI.COMM_WORLD.size == 1 and launched > 1:
        raise InputError(
            f"the launcher started {launched} tasks, but each is MPI rank 0 of 1 and would repeat the whole "
            "job; use the mpiexec of the MPI that mpi4py was built with, or srun --mpi=pmi2"
        )
    return World(MPI.COMM_WORLD if MPI.COMM_WORLD.size > 1 else None)
