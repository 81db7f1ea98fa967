"""Whether a model's calls may go to forked copies of this process, and to how many."""

import resource
import sys
import threading
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from pdebench.core.model import Model
from pdebench.parallel.launchers import launched_ranks, under_mpiexec, under_srun
from pdebench.parallel.limits import usable_cores
from pdebench.parallel.resources import default_threads, memory_per_rank
from pdebench.provenance.purity import WatchedData

#: Their devices, connections or threads may not survive a fork, even in the parent.
_UNFORKABLE = ("mpi4py.MPI", "petsc4py.PETSc", "cupy", "grpc", "jax", "tensorflow", "torch")
#: Their threads serve progress bars, file locks and notebooks, and hold no lock that mathematics needs.
_HARMLESS_THREADS = ("pdebench", "rich", "tqdm", "ipykernel", "IPython", "zmq")


class PureModel(NamedTuple):
    """Its calls have no effect but their answers, as long as `data` is unchanged."""

    model: Model
    data: WatchedData
    #: How many calls the user lets run at once, if they said
    threads: int | None


class MayBePure(ABC):
    @abstractmethod
    def _as_pure(self) -> PureModel | None:
        """A model with the same answers, if it can be shown to do nothing but compute."""


def forkable(model: Model) -> tuple[PureModel, int] | None:
    """What the copies would evaluate, and the most that there may be. None unless that is two or more."""
    if not (isinstance(model, MayBePure) and _is_safe_to_fork() and (pure := model._as_pure())):
        return None
    cores = min(pure.threads, usable_cores()) if pure.threads else default_threads()
    most = min(cores, int(memory_per_rank() / peak_bytes()) - 1)  # each may need as much as this one has
    return (pure, most) if most > 1 else None


def peak_bytes() -> int:
    return 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def _is_safe_to_fork() -> bool:
    if sys.platform != "linux" or any(name in sys.modules for name in _UNFORKABLE):
        return False
    # A launcher, or the user's own pool, has shared out the cores already.
    pools = sys.modules.get("multiprocessing")
    if launched_ranks() > 1 or under_mpiexec() or under_srun() or (pools and pools.parent_process()):
        return False
    # Debuggers, profilers and NumPy's error handlers would miss the calls.
    if sys.gettrace() or sys.getprofile() or {"call", "log", "print"} & {*np.geterr().values()}:
        return False
    others = [thread for thread in threading.enumerate() if thread is not threading.current_thread()]
    owners = (getattr(getattr(each, "_target", None) or each, "__module__", None) for each in others)
    return all(str(owner).partition(".")[0] in _HARMLESS_THREADS for owner in owners)
