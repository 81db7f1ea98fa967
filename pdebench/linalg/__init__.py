"""Sparse linear systems: analyse a pattern once, factor any values, and solve as often as wanted."""

from typing import Literal

from pdebench.core.arguments import refuse
from pdebench.linalg.factors import Factors, MatrixError, SparseSolver
from pdebench.linalg.pattern import Pattern, SparseMatrix

__all__ = ["Factors", "MatrixError", "SparseSolver", "analyse"]


def analyse(
    pattern: SparseMatrix, solver: Literal["batched", "batched-lu", "petsc"] = "batched"
) -> SparseSolver:
    """Prepare to factor any number of matrices that have the same entries. Not collective.

    Args:
        pattern: A square SciPy sparse matrix, (n, n). Only the places of its stored entries count, stored
            zeros included. The diagonal and the mirror image of each entry are added to them.
        solver: `"batched"` is Cholesky with one matrix in each SIMD lane, for symmetric positive definite
            matrices. `"batched-lu"` is LU in the same way, for any that are not singular. It does not pivot,
            and hands those that need it to `"petsc"`, which is LU with pivoting, one matrix at a time.

    Returns:
        A solver whose `factor` takes the matrices' values.

    Raises:
        InputError: If `pattern` is not a square sparse matrix, or its factor would not fit in the memory.
    """
    if solver in ("batched", "batched-lu"):
        from pdebench.linalg.batched import BatchedCholesky, BatchedLu

        return (BatchedCholesky if solver == "batched" else BatchedLu)(Pattern(pattern))
    if solver == "petsc":
        from pdebench.linalg.petsc.lu import PetscLu

        return PetscLu(Pattern(pattern))
    refuse(solver, "solver", "'batched', 'batched-lu' or 'petsc'")
