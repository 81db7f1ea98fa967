"""What every sparse solver does: factor a batch of matrices, and solve with the factors."""

import weakref
from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arguments import require_bool
from pdebench.core.arrays import Floats, real_array
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError
from pdebench.core.samples import spans
from pdebench.linalg.pattern import Pattern, SparseMatrix


class MatrixError(InputError):
    """A matrix that cannot be factored."""

    def __init__(self, matrix: int, cause: str) -> None:
        super().__init__(matrix, cause)
        #: Its place in the batch
        self.matrix = matrix
        #: What is wrong with it
        self.cause = cause

    def __str__(self) -> str:
        return f"matrix {self.matrix} {self.cause}"


class _Stores(list[Any]):
    """A list that can have a finaliser."""


class SparseSolver(Displayed, ABC):
    """Factors matrices of one pattern. `analyse` makes one. Several threads may share a batched one."""

    #: The `solver` that was asked for
    name: str
    #: How many matrices are factored at once. A multiple of it wastes nothing.
    batch: int = 1

    def __init__(self, pattern: Pattern) -> None:
        self._pattern = pattern
        self._idle: deque[Any] = deque()

    def _description(self) -> Description:
        facts = {"solver": self.name, "unknowns": self._pattern.size, "entries": len(self._pattern.rows)}
        return Description("SparseSolver", facts)

    def factor(
        self, values: ArrayLike | SparseMatrix | Sequence[SparseMatrix], *, check: bool = True
    ) -> "Factors":
        """Factor one matrix or a batch. No matrix's result depends on the others, or on later calls.

        Args:
            values: A sparse matrix or a list of them, with entries only within the pattern. Or, which is
                faster, an array (entries,) or (matrices, entries) in the order of `pattern.tocoo().data`.
                For the formats CSR, CSC and COO, that is the order of `pattern.data`. Repeats add up.
            check: Whether a bad matrix raises an error. If not, it is listed in the result's `failures`, and
                its solutions are NaN.

        Returns:
            The factors, which stay valid for as long as they are kept.

        Raises:
            InputError: If `values` has the wrong kind or shape.
            MatrixError: For the first matrix that is not finite, has values outside the pattern or is
                singular; or, with the solver `"batched"`, that is not symmetric or not positive definite.
        """
        require_bool(check, "check")
        array, failures = self._pattern.read(values)
        matrices = np.atleast_2d(array)
        for bad in np.flatnonzero(~np.isfinite(matrices).all(axis=1)):
            failures.setdefault(int(bad), "has a value that is not finite")
        parts = list(spans(len(matrices), self.batch))
        stores = self._stores(len(parts))
        for (start, stop), store in zip(parts, stores, strict=True):
            for place, cause in self._factor(store, matrices[start:stop]).items():
                failures.setdefault(start + place, cause)
        if check and failures:
            raise MatrixError(*min(failures.items()))
        return Factors(self, stores, array.shape[:-1], dict(sorted(failures.items())))

    def _stores(self, count: int) -> list[Any]:
        """They are reused once dropped: new memory is slow to touch, and PETSc's hold its symbolic work."""
        stores = _Stores()
        with suppress(IndexError):
            while len(stores) < count:
                stores.append(self._idle.pop())
        if len(stores) < count:
            stores += self._allocate(count - len(stores))
        weakref.finalize(stores, self._idle.extend, list(stores))
        return stores

    @abstractmethod
    def _allocate(self, count: int) -> list[Any]:
        """`count` stores, each of which holds the factors of up to `batch` matrices."""

    @abstractmethod
    def _factor(self, store: Any, values: Floats) -> dict[int, str]:
        """Overwrite `store` with the factors of (matrices, entries). Returns the fault of each bad matrix."""

    @abstractmethod
    def _solve(self, store: Any, b: Floats, x: Floats, transposed: bool) -> None:
        """Fill x from b. Both are (matrices, n, right-hand sides). A bad matrix may give anything."""


class Factors(Displayed):
    """The factors of one matrix or of a batch, from `SparseSolver.factor`."""

    #: What is wrong with each bad matrix, by its place in the batch
    failures: dict[int, str]

    def __init__(
        self, solver: SparseSolver, stores: list[Any], batch_shape: tuple[int, ...], failures: dict[int, str]
    ) -> None:
        self._solver, self._stores, self._batch_shape = solver, stores, batch_shape
        self.failures = failures

    def __len__(self) -> int:
        return self._batch_shape[0] if self._batch_shape else 1

    def _description(self) -> Description:
        facts = {"matrices": len(self), **self._solver._description().facts}
        return Description(
            "Factors", facts, [str(MatrixError(*failure)) for failure in self.failures.items()]
        )

    def solve(self, b: ArrayLike, *, transposed: bool = False) -> Floats:
        """Solve A x = b for each matrix A. Neither the factors nor `b` are changed.

        Args:
            b: For one matrix, (n,) or (n, k) with k right-hand sides. For a batch, (matrices, n) or
                (matrices, n, k); or (n,), (1, n) or (1, n, k) to give every matrix the same ones.
            transposed: Whether to solve Aᵀ x = b instead.

        Returns:
            x, shaped as `b`, but with one entry along the first axis for each matrix of a batch. A right-hand
            side that is not finite spoils only its own solution.

        Raises:
            InputError: If `b` has the wrong kind or shape.
        """
        require_bool(transposed, "transposed")
        sides, shape = self._right_hand_sides(real_array(b, "b"))
        x = np.empty(sides.shape)
        for (start, stop), store in zip(spans(len(self), self._solver.batch), self._stores, strict=True):
            self._solver._solve(store, sides[start:stop], x[start:stop], transposed)
        x[list(self.failures)] = np.nan
        return x.reshape(shape)

    def _right_hand_sides(self, b: Floats) -> tuple[Floats, tuple[int, ...]]:
        """b as (matrices, n, k), and the shape of the solution."""
        count, n = len(self), self._solver._pattern.size
        full = b if self._batch_shape and b.ndim > 1 else b[None]
        if full.ndim not in (2, 3) or len(full) not in (1, count) or full.shape[1] != n:
            wanted = (
                f"({n},), ({count}, {n}) or ({count}, {n}, k)" if self._batch_shape else f"({n},) or ({n}, k)"
            )
            raise InputError(f"b should have shape {wanted}, not {b.shape}")
        sides = np.atleast_3d(full)
        return np.broadcast_to(sides, (count, *sides.shape[1:])), (*self._batch_shape, *full.shape[1:])
