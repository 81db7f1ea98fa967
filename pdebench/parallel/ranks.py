"""The ranks that do a job together. MPI is loaded only under a launcher."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, TypeVar

from pdebench.core.communicator import Comm
from pdebench.core.errors import InputError, PdebenchError
from pdebench.parallel.exhaustion import raise_if_out_of_memory
from pdebench.parallel.launchers import launched_ranks, stated_ranks
from pdebench.parallel.mismatch import mismatch_error, require_usable_launcher

Result = TypeVar("Result")

#: Blocking MPI calls spin, which starves working ranks that share the core.
POLL_SECONDS = 0.001


def wait(request: Any) -> None:
    while not request.Test():
        time.sleep(POLL_SECONDS)


class Ranks:
    """The ranks of a communicator, or this process alone when `comm` is None."""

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

    def gather_all(self, value: Result) -> list[Result]:
        """Collective: every rank's value."""
        if self.comm is None:
            return [value]
        wait(self.comm.Ibarrier())
        return self.comm.allgather(value)

    @contextmanager
    def private(self) -> Iterator["Ranks"]:
        """Collective: the same ranks on a new communicator, where no message of the caller's can be met."""
        if self.comm is None:
            yield self
            return
        wait(self.comm.Ibarrier())
        comm = self.comm.Dup()
        try:
            yield Ranks(comm)
        finally:
            comm.Free()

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

    def on_all(self, function: Callable[[], Result]) -> Result:
        """Collective: this rank's result of `function`. If any rank's call is refused, all raise that."""
        try:
            result, failure = function(), None
        except PdebenchError as error:
            failure = error
        if first := next(filter(None, self.gather_all(failure)), None):
            raise first
        return result


@cache
def world() -> Ranks:
    """The job's ranks. Refuses a launch whose tasks did not join one MPI job."""
    require_usable_launcher()
    if stated_ranks() == 1 and "mpi4py.MPI" not in sys.modules:
        return Ranks()
    try:
        from mpi4py import MPI
    except ImportError as error:
        raise_if_out_of_memory(error)
        raise InputError(f"this is an MPI job, but mpi4py cannot be imported: {error}") from None
    if MPI.COMM_WORLD.size == 1 and launched_ranks() > 1:
        raise mismatch_error(MPI.Get_library_version())
    return Ranks(MPI.COMM_WORLD if MPI.COMM_WORLD.size > 1 else None)


@contextmanager
def each_rank_alone() -> Iterator[None]:
    """In here, `world` is this rank alone, for those who already hold it too."""
    job = world()
    whole = dict(vars(job))
    vars(job).update(vars(Ranks()))
    try:
        yield
    finally:
        vars(job).update(whole)


def ranks_of(comm: Comm | None) -> Ranks:
    """The ranks of the user's communicator, or all that were launched."""
    if comm is None:
        return world()
    mpi = sys.modules.get("mpi4py.MPI")
    if mpi is None or not isinstance(comm, mpi.Comm):
        raise InputError(f"comm should be a communicator, such as MPI.COMM_SELF, not {type(comm).__name__}")
    if comm == mpi.COMM_NULL or comm.Is_inter():
        raise InputError("comm should be an intracommunicator that this rank belongs to")
    return Ranks(comm if comm.size > 1 else None)
