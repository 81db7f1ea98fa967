"""The sparse solver for matrices that need not be symmetric: LU with pivoting, through PETSc."""

import threading

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import InputError
from pdebench.linalg.factors import SparseSolver
from pdebench.linalg.partition import Partition
from pdebench.linalg.pattern import Pattern
from pdebench.linalg.petsc.startup import start_petsc_alone

#: A matrix counts as singular if refinement, or rounding its entries, changes a solution by over this share.
_LARGEST_CHANGE = 1e-3
_ROUNDING = 1e-16
#: PETSc is not safe for threads, even if each has its own objects.
_LOCK = threading.Lock()


class PivotedFactors:
    """The factors of one matrix, on this rank alone. Any thread may use them."""

    def __init__(self, size: int, rows: Integers, columns: Integers) -> None:
        with _LOCK:
            start_petsc_alone()
            from mpi4py import MPI

            from pdebench.linalg.petsc.distributed import DistributedMatrix

            whole = Partition(MPI.COMM_SELF, size, np.arange(size))
            self._matrix = DistributedMatrix(rows, columns, whole, "lu")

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
            raise InputError(
                f"the petsc solver needs {error.name or error}, which cannot be imported"
            ) from None
        self._trial = np.random.default_rng(0).standard_normal(pattern.size)

    def _allocate(self, count: int) -> list[PivotedFactors]:
        pattern = self._pattern
        return [PivotedFactors(pattern.size, pattern.rows, pattern.columns) for _ in range(count)]

    def _factor(self, store: PivotedFactors, values: Floats) -> dict[int, str]:
        """Rounding seldom leaves a pivot of exactly zero, so a trial solve looks for singular matrices."""
        (matrix,), pattern = values, self._pattern
        store.set_values(matrix)
        with np.errstate(all="ignore"):
            x = store.solve(self._trial)
            terms = matrix * x[pattern.columns]
            # The residual may happen to round to zero, so the effect of rounding is also tried by itself.
            errors = self._trial - np.bincount(pattern.rows, terms)
            rounding = _ROUNDING * self._trial[::-1] * np.bincount(pattern.rows, np.abs(terms))
            change = np.abs([store.solve(errors), store.solve(rounding)]).max()
            sound = change / np.abs(x).max() <= _LARGEST_CHANGE
        return {} if sound else {0: "is singular to within rounding"}

    def _solve(self, store: PivotedFactors, b: Floats, x: Floats, transposed: bool) -> None:
        for side in range(b.shape[2]):
            x[0, :, side] = store.solve(b[0, :, side], transposed)
