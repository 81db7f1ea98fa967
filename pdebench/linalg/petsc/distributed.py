"""One PETSc matrix with its solver, on one rank or shared among several. Importing this starts PETSc."""

from typing import Any, Literal

import numpy as np
from petsc4py import PETSc as _PETSc

from pdebench.core.arrays import Floats, Integers
from pdebench.core.errors import PdebenchError
from pdebench.linalg.partition import Partition

PETSc: Any = _PETSc  # its stubs do not describe the enumerations

#: The first three take any matrix, and "mumps-ldl" any symmetric one. The rest need it positive definite too.
#: The two kinds of Cholesky work on one rank only.
Method = Literal[
    "lu", "mumps-lu", "gmres-multigrid", "mumps-ldl", "cholesky", "incomplete-cholesky", "multigrid"
]
#: The Krylov method of those that are iterative
ITERATIVE = {"gmres-multigrid": "gmres", "incomplete-cholesky": "cg", "multigrid": "cg"}
FOR_SYMMETRIC = ("mumps-ldl", "cholesky", "incomplete-cholesky", "multigrid")
#: An ordering that ignores the values (6, 12); each matrix scaled anew (8); room for delayed pivots (14); and
#: no threads over the tree (48), with which a factor fails once the number of OpenMP threads has changed.
_MUMPS_CONTROLS = {6: 0, 12: 1, 8: 8, 14: 100, 48: 0}


def has_mumps() -> bool:
    return bool(PETSc.Sys.hasExternalPackage("mumps"))


class SolveFailed(PdebenchError):
    """PETSc gave no solution. Every rank of the partition raises this together."""


class DistributedMatrix:
    """A matrix whose values can be replaced, keeping the symbolic work. Every call is collective.

    Rows, columns and vectors are numbered as on this rank, ghosts included. What several ranks give for one
    entry of the matrix or of a right-hand side is added up.
    """

    def __init__(
        self,
        rows: Integers,
        columns: Integers,
        partition: Partition,
        method: Method,
        soft_modes: Floats | None = None,
    ) -> None:
        """`soft_modes` (k, unknowns) are those that multigrid must keep, if they are more than a constant."""
        index, sizes = partition.global_index.astype(PETSc.IntType), (partition.owned, None)
        self._matrix = PETSc.Mat().create(partition.comm)
        self._matrix.setSizes((sizes, sizes))
        self._matrix.setType("aij")
        self._matrix.setPreallocationCOO(index[rows], index[columns])
        if method in FOR_SYMMETRIC:
            self._matrix.setOption(
                PETSc.Mat.Option.SYMMETRIC if method == "mumps-ldl" else PETSc.Mat.Option.SPD, True
            )
        self._right = PETSc.Vec().createGhost(index[partition.owned :], sizes, comm=partition.comm)
        self._solution = self._right.duplicate()
        if soft_modes is not None:
            vectors = [self._matrix.createVecRight() for _ in soft_modes]
            for vector, mode in zip(vectors, soft_modes, strict=True):
                vector.array[:] = mode[: partition.owned]
            self._matrix.setNearNullSpace(PETSc.NullSpace().create(vectors=vectors, comm=partition.comm))
        self._krylov, self._is_tuned = _krylov(self._matrix, method, soft_modes is not None), False

    def set_values(self, values: Floats) -> None:
        """One for each of `rows` and `columns`. The next solve factors them, and later ones reuse that."""
        self._matrix.setValuesCOO(values)
        self._krylov.setOperators(self._matrix)
        if not self._is_tuned:
            _tune_factor(self._krylov)
            self._is_tuned = True

    def _add_up(self, right: Floats) -> None:
        with self._right.localForm() as local:
            local.array[:] = right
        self._right.ghostUpdate(PETSc.InsertMode.ADD, PETSc.ScatterMode.REVERSE)

    def summed(self, vector: Floats) -> Floats:
        """What all ranks give for each of this rank's own unknowns, and 0 at its ghosts."""
        self._add_up(vector)
        return np.pad(self._right.array_r, (0, len(vector) - len(self._right.array_r)))

    def solve(self, right: Floats, transposed: bool = False) -> Floats:
        self._add_up(right)
        (self._krylov.solveTranspose if transposed else self._krylov.solve)(self._right, self._solution)
        if (reason := self._krylov.getConvergedReason()) < 0:
            name = next(name for name, code in vars(PETSc.KSP.ConvergedReason).items() if code == reason)
            raise SolveFailed(f"PETSc lost a pivot or did not converge ({name})")
        self._solution.ghostUpdate(PETSc.InsertMode.INSERT, PETSc.ScatterMode.FORWARD)
        with self._solution.localForm() as local:
            return local.array_r.copy()


def _krylov(matrix: Any, method: Method, has_soft_modes: bool) -> Any:
    """Users can change any of this through PETSC_OPTIONS, with the prefix pdebench_, or pdebench_lu_."""
    krylov = PETSc.KSP().create(matrix.comm)
    krylov.setOptionsPrefix("pdebench_lu_" if method == "lu" else "pdebench_")
    krylov.setOperators(matrix)
    krylov.setType(ITERATIVE.get(method, "preonly"))
    krylov.setTolerances(rtol=1e-12, atol=0.0, max_it=300 if method == "gmres-multigrid" else 5000)
    if method == "lu":
        # PETSc's own LU does not pivot. Each instance of MUMPS takes communicators, of which MPI has few.
        pivoting = ("umfpack", "superlu", "mumps") if matrix.comm.size == 1 else ("mumps", "superlu_dist")
        krylov.pc.setType("lu")
        krylov.pc.setFactorSolverType(next(filter(PETSc.Sys.hasExternalPackage, pivoting), "petsc"))
    elif method in ("mumps-lu", "mumps-ldl"):
        krylov.pc.setType("lu" if method == "mumps-lu" else "cholesky")
        krylov.pc.setFactorSolverType("mumps")
    elif method == "cholesky":
        krylov.pc.setType("cholesky")
        krylov.pc.setFactorOrdering("nd")
        krylov.pc.setFactorSolverType("petsc")  # twice as fast as MUMPS here, and repeatable to the bit
    elif method == "incomplete-cholesky":
        krylov.pc.setType("icc")
    elif has_soft_modes or not PETSc.Sys.hasExternalPackage("hypre"):
        krylov.pc.setType("gamg")
        _suggest("pdebench_pc_gamg_", reuse_interpolation=False)  # or a sample would depend on the first
    else:
        krylov.pc.setType("hypre")
        # hypre's defaults give coarse levels that are far too dense in 3D.
        _suggest("pdebench_pc_hypre_boomeramg_", coarsen_type="HMIS", interp_type="ext+i", P_max=4)
    krylov.setFromOptions()
    return krylov


def _tune_factor(krylov: Any) -> None:
    """Left to choose, these packages go by the first values, which would then affect every later result."""
    package = krylov.pc.getFactorSolverType()
    if package == "umfpack":
        _suggest(f"{krylov.getOptionsPrefix()}mat_umfpack_", strategy="symmetric")
    elif package == "mumps":
        krylov.pc.setFactorSetUpSolverType()
        for control, value in _MUMPS_CONTROLS.items():
            krylov.pc.getFactorMatrix().setMumpsIcntl(control, value)


def _suggest(prefix: str, **values: object) -> None:
    """Set the options that the user has not."""
    options = PETSc.Options(prefix)
    for name, value in values.items():
        if name not in options:
            options[name] = value
