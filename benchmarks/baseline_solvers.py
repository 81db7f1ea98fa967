"""The library solvers among which a baseline takes the fastest.

Each is made once for a symmetric matrix whose values are then overwritten in place, and is called with the
(n, 2) right-hand sides of the forward and adjoint problems, or with the first alone.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from petsc4py import PETSc
from scipy.sparse import csc_array

from benchmarks.direct_solvers import Cholmod

Solve = Callable[[np.ndarray], np.ndarray]

PRECONDITIONERS = {
    "BoomerAMG": {
        "pc_type": "hypre",
        "pc_hypre_boomeramg_coarsen_type": "HMIS",
        "pc_hypre_boomeramg_interp_type": "ext+i",
        "pc_hypre_boomeramg_P_max": 4,
        "pc_hypre_boomeramg_agg_nl": 1,
    },
    "GAMG": {"pc_type": "gamg", "pc_gamg_reuse_interpolation": True},
    "incomplete Cholesky": {"pc_type": "icc"},
}


def cholmod(matrix: csc_array, mode: str, order: str) -> Solve:
    factor = Cholmod(matrix, mode, order)

    def solve(loads: np.ndarray) -> np.ndarray:
        factor.update()
        return factor.solve(loads)

    return solve


def conjugate_gradients(matrix: csc_array, options: dict, rigid_modes: np.ndarray | None = None) -> Solve:
    arrays = (matrix.indptr, matrix.indices, matrix.data)
    operator = PETSc.Mat().createAIJWithArrays(matrix.shape, arrays, comm=PETSc.COMM_SELF)
    operator.setOption(PETSc.Mat.Option.SPD, True)
    if rigid_modes is not None:
        vectors = [PETSc.Vec().createWithArray(mode.copy(), comm=PETSc.COMM_SELF) for mode in rigid_modes]
        operator.setNearNullSpace(PETSc.NullSpace().create(vectors=vectors, comm=PETSc.COMM_SELF))
    ksp = PETSc.KSP().create(PETSc.COMM_SELF)
    ksp.setOptionsPrefix(f"baseline_{options['pc_type']}_")
    database = PETSc.Options(ksp.getOptionsPrefix())
    for key, value in {
        "ksp_type": "cg",
        "ksp_rtol": 1e-10,
        "ksp_error_if_not_converged": True,
        **options,
    }.items():
        database[key] = value
    ksp.setOperators(operator)
    ksp.setFromOptions()
    solution, load = operator.createVecs()

    def solve(loads: np.ndarray, is_new: bool = True) -> np.ndarray:
        if is_new:
            operator.stateIncrease()  # it shares the matrix's values, which have changed
        solutions = np.empty_like(loads)
        for k in range(loads.shape[1]):
            load.array[:] = loads[:, k]
            ksp.solve(load, solution)
            solutions[:, k] = solution.array
        return solutions

    return solve


class ConjugateGradients:
    """In place of a factor, for the loop of any PDE."""

    def __init__(self, matrix: csc_array, options: dict, rigid_modes: np.ndarray | None) -> None:
        self._solve, self._size = conjugate_gradients(matrix, options, rigid_modes), matrix.shape[0]

    def update(self) -> None:
        self._solve(np.zeros((self._size, 1)))

    def solve(self, b: np.ndarray, transposed: bool = False) -> np.ndarray:
        return self._solve(b[:, None], is_new=False)[:, 0]


def candidates(unknowns: int, dimension: int) -> Iterator[tuple[str, Callable[[csc_array], Solve]]]:
    # Without dense blocks, large or 3D factors take many times longer, so those are not tried.
    small = dimension == 2 and unknowns < 100_000
    for mode in ("supernodal", "simplicial") if small else ("supernodal",):
        for order in ("amd", "metis", "nesdis"):
            yield f"CHOLMOD {mode} {order}", partial(cholmod, mode=mode, order=order)
    if dimension == 3:
        for name, options in PRECONDITIONERS.items():
            yield f"CG with {name}", partial(conjugate_gradients, options=options)
