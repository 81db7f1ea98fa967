"""The library factorisations among which the loop for any PDE takes the fastest.

Each is made once, for a CSR matrix whose values are then overwritten in place, and keeps its symbolic factor.
SuiteSparse reads the same arrays as the transpose in CSC.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Protocol

import numpy as np
from petsc4py import PETSc
from scipy.sparse import csr_array
from sksparse.cholmod import CholeskyFactor
from sksparse.klu import KLUFactor
from sksparse.umfpack import UMFControl, UMFFactor


class Factor(Protocol):
    def update(self) -> None:
        """Factor the matrix's present values."""

    def solve(self, b: np.ndarray, transposed: bool = False) -> np.ndarray: ...


class Cholmod:
    def __init__(self, matrix: csr_array, mode: str, order: str) -> None:
        self._matrix, self._mode = matrix if matrix.format == "csc" else matrix.T, mode
        self._symbolic = CholeskyFactor(self._matrix, lower=True, supernodal_mode=mode, order=order)

    def update(self) -> None:
        # scikit-sparse leaves every numeric factor simplicial, so refactorising it would lose the supernodes.
        self._factor = self._symbolic.copy() if self._mode == "supernodal" else self._symbolic
        self._factor.factorize(self._matrix)

    def solve(self, b: np.ndarray, transposed: bool = False) -> np.ndarray:
        return self._factor.solve(b)


class Umfpack:
    def __init__(self, matrix: csr_array, order: str) -> None:
        self._matrix, control = matrix.T, UMFControl(ordering_method=order, strategy="symmetric", ir_steps=0)
        self._factor = UMFFactor(self._matrix, control)

    def update(self) -> None:
        self._factor.factorize(self._matrix)

    def solve(self, b: np.ndarray, transposed: bool = False) -> np.ndarray:
        return self._factor.solve(b, trans="N" if transposed else "T")


class Klu:
    def __init__(self, matrix: csr_array) -> None:
        self._matrix, self._factor = matrix.T, KLUFactor(matrix.T)

    def update(self) -> None:
        self._factor.factorize(self._matrix)

    def solve(self, b: np.ndarray, transposed: bool = False) -> np.ndarray:
        return self._factor.solve(b, transpose=not transposed)


class Petsc:
    def __init__(self, matrix: csr_array, kind: str, package: str, order: str) -> None:
        arrays = (matrix.indptr, matrix.indices, matrix.data)
        self._operator = PETSc.Mat().createAIJWithArrays(matrix.shape, arrays, comm=PETSc.COMM_SELF)
        self._pc = PETSc.PC().create(PETSc.COMM_SELF)
        self._pc.setOperators(self._operator)
        self._pc.setType(kind)
        self._pc.setFactorSolverType(package)
        if package == "mumps":
            self._pc.setFactorSetUpSolverType()
            self._pc.getFactorMatrix().setMumpsIcntl(7, {"amd": 0, "amf": 2, "metis": 5}[order])
        else:
            self._pc.setFactorOrdering(order)
        self._x, self._b = self._operator.createVecs()
        self._symmetric = kind == "cholesky"

    def update(self) -> None:
        self._operator.stateIncrease()  # it shares the matrix's values, which have changed
        self._pc.setUp()

    def solve(self, b: np.ndarray, transposed: bool = False) -> np.ndarray:
        self._b.array[:] = b
        (self._pc.applyTranspose if transposed and not self._symmetric else self._pc.apply)(self._b, self._x)
        return self._x.array.copy()


def direct_solvers(
    symmetric: bool, definite: bool, is_large: bool
) -> Iterator[tuple[str, Callable[[csr_array], Factor]]]:
    """Without dense blocks or nested dissection, a large factor takes many times longer, and is not tried."""
    kind = "cholesky" if symmetric else "lu"
    for order in ("metis",) if is_large else ("amd", "metis"):
        yield f"UMFPACK {order}", partial(Umfpack, order=order)
    for order in ("metis",) if is_large else ("amd", "amf", "metis"):
        yield f"MUMPS {kind} {order}", partial(Petsc, kind=kind, package="mumps", order=order)
    for order in ("amd", "metis", "nesdis")[is_large:] if definite else ():
        for mode in ("supernodal",) if is_large else ("supernodal", "simplicial"):
            yield f"CHOLMOD {mode} {order}", partial(Cholmod, mode=mode, order=order)
    if not is_large:
        yield "KLU", Klu
        for order in ("nd", "qmd", "metisnd"):
            for own in dict.fromkeys(("lu", kind)):
                yield f"PETSc {own} {order}", partial(Petsc, kind=own, package="petsc", order=order)
