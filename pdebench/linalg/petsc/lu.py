"""The sparse solver for matrices that need not be symmetric: LU with pivoting, through PETSc."""

import threading
from typing import TYPE_CHECKING

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.linalg.factors import SparseSolver
from pdebench.linalg.partition import Partition
from pdebench.linalg.pattern import Pattern
from pdebench.linalg.petsc.startup import start_petsc_alone
from pdebench.parallel.exhaustion import raise_if_out_of_memory

if TYPE_CHECKING:
    from pdebench.linalg.petsc.checked_matrix import CheckedMatrix

#: A matrix counts as singular if a solve's estimated relative error is larger.
_LARGEST_ERROR = 1e-3
#: PETSc is not safe for threads, even if each has its own objects.
_LOCK = threading.Lock()


class PivotedFactors:
    """The factors of one matrix, on this rank alone. Any thread may use them."""

    def __init__(self, size: int, rows: Integers, columns: Integers) -> None:
        with _LOCK:
            start_petsc_alone()
            from pdebench.linalg.petsc.distributed import DistributedMatrix

            self._matrix = DistributedMatrix(rows, columns, _whole(size), "lu")

    def set_values(self, values: Floats) -> None:
        """One for each of `rows` and `columns`."""
        with _LOCK:
            self._matrix.set_values(np.ascontiguousarray(values))

    def solve(self, b: Floats, transposed: bool = False) -> Floats:
        """NaN if a pivot is zero."""
        from pdebench.linalg.petsc.distributed import SolveFailed

        try:
            with _LOCK:
                return self._matrix.solve(b, transposed)
        except SolveFailed:
            return np.full(len(b), np.nan)


class PetscLu(SparseSolver):
    name = "petsc"

    def __init__(self, pattern: Pattern) -> None:
        super().__init__(pattern)
        try:
            start_petsc_alone()
        except ImportError as error:
            raise_if_out_of_memory(error)
            raise InputError(
                f"the petsc solver needs {error.name or error}, which cannot be imported"
            ) from None

    def _allocate(self, count: int) -> list["CheckedMatrix"]:
        from pdebench.linalg.petsc.checked_matrix import CheckedMatrix

        pattern = self._pattern
        whole, one_part = _whole(pattern.size), np.zeros(pattern.size, int)
        return [CheckedMatrix(pattern.rows, pattern.columns, whole, one_part, ["lu"]) for _ in range(count)]

    def _factor(self, store: "CheckedMatrix", values: Floats) -> dict[int, str]:
        with _LOCK, np.errstate(all="ignore"):
            error = store.factor(
                np.where(np.isfinite(values[0]), values[0], 0.0)
            )  # those are reported already
        return {} if error <= _LARGEST_ERROR else {0: "is singular to within rounding"}

    def _solve(self, store: "CheckedMatrix", b: Floats, x: Floats, transposed: bool) -> None:
        for side in range(b.shape[2]):
            with _LOCK, np.errstate(all="ignore"):
                found = store.solve(b[0, :, side], transposed)
            x[0, :, side] = np.nan if found is None else found


def _whole(size: int) -> Partition:
    from mpi4py import MPI

    return Partition(MPI.COMM_SELF, size, np.arange(size))
