"""Loading FEniCSx, and the communicator that a mesh lives on."""

import gc
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import Any

from pdebench.core.errors import InputError
from pdebench.core.wording import option
from pdebench.linalg.petsc.startup import petsc_is_started, start_petsc_alone, started_alone
from pdebench.parallel.exhaustion import raise_if_out_of_memory
from pdebench.parallel.ranks import Ranks, world
from pdebench.parallel.signals import StopRequest, keep_signals_from_petsc

#: Enough for one model with many fields
_SPARE_COMMUNICATORS = 128


@contextmanager
def uninterrupted(ranks: Ranks) -> Iterator[None]:
    """Collective: a signal takes effect before or after, so no rank is left in a blocking call."""
    ranks.share(None)
    with StopRequest():
        yield


def load_fenicsx(ranks: Ranks) -> None:
    """Collective on `ranks`, and on no others."""
    keep_signals_from_petsc()
    try:
        from mpi4py import MPI  # before PETSc, so that mpi4py starts and ends MPI

        if ranks.size == MPI.COMM_WORLD.size:
            _load_on_all_ranks()
        else:
            _load_alone()
    except ImportError as error:
        raise_if_out_of_memory(error)
        raise InputError(
            f"solving the PDE needs FEniCSx, but {error.name or error} cannot be imported; "
            "use ./with-env in a checkout, or install it: "
            "conda install -c conda-forge fenics-dolfinx mpich petsc4py"
        ) from None


@cache
def _load_on_all_ranks() -> None:
    """DOLFINx starts PETSc, which waits for every rank. One that has started it alone would never come."""
    job = Ranks() if petsc_is_started() and not started_alone() else world()
    with uninterrupted(job):
        if job.comm and job.comm.allreduce(started_alone()):
            start_petsc_alone()
        _import_dolfinx()


@cache
def _load_alone() -> None:
    with StopRequest():
        with suppress(ImportError):  # DOLFINx works without it
            start_petsc_alone()
        _import_dolfinx()


@contextmanager
def _long_lived() -> Iterator[None]:
    """Spare the garbage collector its searches through the many objects that an import makes."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.unfreeze()  # into the oldest generation, unexamined
        if was_enabled:
            gc.enable()


def _import_dolfinx() -> None:
    with _long_lived():
        import dolfinx  # noqa: F401

    # If the caller started PETSc first, it has taken these signals behind Python's back.
    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGTERM, signal.SIGPIPE, signal.SIGHUP):
            if (handler := signal.getsignal(number)) is not None:
                signal.signal(number, handler)


def require_communicators() -> None:
    """Each mesh and function space takes a few of MPI's communicators, and DOLFINx aborts if none is left."""
    if _has_spare_communicators():
        return
    gc.collect()  # models that were dropped may still hold some
    if not _has_spare_communicators():
        raise InputError(
            "too many models exist at once, and MPI has no communicators left for another; "
            "drop those that you no longer need"
        )


def _has_spare_communicators() -> bool:
    from mpi4py import MPI

    with ExitStack() as taken:
        try:
            for _ in range(_SPARE_COMMUNICATORS):
                taken.callback(MPI.COMM_SELF.Dup().Free)
        except MPI.Exception:
            return False
    return True


def mesh_communicator(ranks: Ranks, ranks_per_sample: int) -> Any:
    """This rank alone, or its group of consecutive `ranks`. Collective in the second case."""
    from mpi4py import MPI

    if ranks_per_sample == 1:
        return MPI.COMM_SELF
    if ranks.size % ranks_per_sample:
        raise InputError(
            f"{option('ranks_per_sample')} is {ranks_per_sample}, so the number of MPI ranks must be a "
            f"multiple of it, not {ranks.size}"
        )
    # MPI has few communicators, so each group is made once, and remembered by the one that it came from.
    groups = ranks.comm.Get_attr(_groups_key()) or {}
    if ranks_per_sample not in groups:
        with uninterrupted(ranks):
            groups[ranks_per_sample] = ranks.comm.Split(ranks.rank // ranks_per_sample)
        ranks.comm.Set_attr(_groups_key(), groups)
    return groups[ranks_per_sample]


@cache
def _groups_key() -> int:
    from mpi4py import MPI

    return MPI.Comm.Create_keyval()
