"""PETSc solves that are checked, and repeated by a safer method if they fail."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from pdebench.core.arrays import Floats, Integers
from pdebench.linalg.partition import Partition
from pdebench.linalg.petsc.distributed import DistributedMatrix, Method, SolveFailed

#: A residual may be this share of its row's summed sizes times the solution's largest entry.
_BACKWARD_ERROR = 1e-9
_ROUNDING = 1e-16
#: Trial solves would treble the cost of an iterative method, so it always asks to be refined.
_ITERATIVE_ERROR = 1e-10
_ITERATIVE = ("multigrid", "gmres-multigrid")


class CheckedMatrix:
    """Numbered as `DistributedMatrix` is. Every call is collective, and has one outcome on all ranks.

    `parts` (unknowns,) numbers the groups of unknowns that share their units.
    """

    def __init__(
        self,
        rows: Integers,
        columns: Integers,
        partition: Partition,
        parts: Integers,
        methods: Sequence[Method],
    ) -> None:
        self._rows, self._columns, self._partition, self._methods = rows, columns, partition, list(methods)
        self._parts = [parts == part for part in range(self._largest(parts).astype(int) + 1)]
        self._matrices: dict[tuple[Method, bool], DistributedMatrix] = {}
        self._loaded: set[tuple[Method, bool]] = set()
        # Irregular, and the same for any number of ranks that number the unknowns alike
        self._trial, self._signs = (np.sin(1e3 * k * (partition.global_index + 1.0) ** 1.5) for k in (1, 2))
        self._trial[partition.owned :] = 0.0

    def drop_unsuited(self, values: Floats) -> None:
        """Give up iterative methods that fail on these typical values, as they do on a singular matrix."""
        self._load(values)
        while self._methods[self._place] in _ITERATIVE and self._attempt(self._trial, False) is None:
            del self._methods[0]

    def factor(self, values: Floats) -> float:
        """Returns the estimated relative error of a solve: inf if there is none, and NaN for bad values."""
        if self._largest(~np.isfinite(values)):
            return np.nan
        self._load(values)
        if self._methods[0] in _ITERATIVE:
            return _ITERATIVE_ERROR
        # Rounding seldom leaves a pivot of exactly zero, so try what it does to a solution.
        trial = self._trial * self._summed(self._sizes @ np.ones(len(self._trial)))
        x = self.solve(trial)
        # The residual may happen to round to zero, so the effect of rounding is also tried by itself.
        errors = trial - self._matrix @ x, _ROUNDING * self._signs * (self._sizes @ np.abs(x))
        changes = np.abs([self._unchecked(error, False) for error in errors]).max(axis=0)
        error = max(self._largest(changes[part]) / self._largest(np.abs(x[part])) for part in self._parts)
        return float(error) if np.isfinite(error) else np.inf

    def solve(self, b: Floats, transposed: bool = False) -> Floats:
        """All NaN if no method gives a small residual."""
        while (x := self._attempt(b, transposed)) is None:
            if self._place == len(self._methods) - 1:
                return np.full(len(b), np.nan)
            self._place += 1
        return x

    def _load(self, values: Floats) -> None:
        self._values, self._place, shape = values, 0, (len(self._trial),) * 2
        self._matrix = sparse.coo_array((values, (self._rows, self._columns)), shape)
        self._sizes = sparse.coo_array((np.abs(values), (self._rows, self._columns)), shape)
        self._row_sizes: dict[bool, Floats] = {}
        self._loaded.clear()

    def _attempt(self, b: Floats, transposed: bool) -> Floats | None:
        x = self._unchecked(b, transposed)
        if transposed not in self._row_sizes:
            self._row_sizes[transposed] = self._summed(self._sizes.sum(axis=0 if transposed else 1))
        residual = self._summed(b - (self._matrix.T if transposed else self._matrix) @ x)
        allowed = _BACKWARD_ERROR * self._row_sizes[transposed] * self._largest(np.abs(x))
        return None if self._largest(~(np.abs(residual) <= allowed)) else x

    def _unchecked(self, b: Floats, transposed: bool) -> Floats:
        method = self._methods[self._place]
        flipped = transposed and method == "gmres-multigrid"  # multigrid cannot be applied transposed
        matrix = self._distributed(method, flipped)
        if (method, flipped) not in self._loaded:
            matrix.set_values(self._values)
            self._loaded.add((method, flipped))
        try:
            return matrix.solve(b, transposed and method == "lu")
        except SolveFailed:
            return np.full(len(b), np.nan)

    def _distributed(self, method: Method, flipped: bool) -> DistributedMatrix:
        if (method, flipped) not in self._matrices:
            rows, columns = (self._columns, self._rows) if flipped else (self._rows, self._columns)
            self._matrices[method, flipped] = DistributedMatrix(rows, columns, self._partition, method)
        return self._matrices[method, flipped]

    def _summed(self, additive: Floats) -> Floats:
        """The sums over the ranks, at owned unknowns. Ghosts get 0."""
        return self._distributed(self._methods[self._place], False).summed(additive)

    def _largest(self, values: np.ndarray) -> np.float64:
        return np.max(self._partition.comm.allgather(float(values.max(initial=0))))
