"""PETSc solves that are checked, and repeated by a safer method if they fail."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from pdebench.core.arrays import NEAR_UNDERFLOW, Floats, Integers
from pdebench.linalg.partition import Partition
from pdebench.linalg.petsc.distributed import FOR_SYMMETRIC, ITERATIVE, DistributedMatrix, Method, SolveFailed

#: A residual may be this share of its row's summed sizes times the solution's largest entry.
_BACKWARD_ERROR = 1e-9
_ROUNDING = 1e-16
#: A rough estimate of the error is good enough below this.
_NEGLIGIBLE = 1e-11
#: A larger error cannot be told from that of a singular matrix.
_SINGULAR = 1e-3
#: Trial solves would double the cost of an iterative method, so it always asks to be refined.
_ITERATIVE_ERROR = 1e-10


class CheckedMatrix:
    """Numbered as `DistributedMatrix` is, with each place given once on a rank. Every call is collective, and
    has one outcome on all ranks. `parts` (unknowns,) numbers the groups of unknowns that share their units.
    """

    def __init__(
        self,
        rows: Integers,
        columns: Integers,
        partition: Partition,
        parts: Integers,
        methods: Sequence[Method],
        soft_modes: Floats | None = None,
    ) -> None:
        self._soft_modes = soft_modes
        self._partition, self._methods, self._parts = partition, list(methods), parts
        self._part_count, size = int(self._largest(parts)) + 1, len(parts)
        self._matrix = sparse.csr_array((np.arange(len(rows)), (rows, columns)), (size, size))
        self._order, self._columns = self._matrix.data, self._matrix.indices
        self._rows = np.repeat(np.arange(size, dtype=self._columns.dtype), np.diff(self._matrix.indptr))
        self._sizes, self._scales = self._matrix.copy(), np.ones(size)
        if self._part_count > 1:
            self._block_of = parts[self._rows] * self._part_count + parts[self._columns]
        self._matrices: dict[tuple[Method, bool], DistributedMatrix] = {}
        self._loaded: set[tuple[Method, bool]] = set()
        self._trial, self._signs = np.random.default_rng(partition.comm.rank).standard_normal((2, size))
        self._trial[partition.owned :] = 0.0

    def drop_unsuited(self, values: Floats) -> None:
        """Give up iterative methods that fail on these typical values, as they do on a singular matrix."""
        self._load(values)
        while self._methods[0] in ITERATIVE and self._attempt(self._trial, False) is None:
            del self._methods[0]

    def factor(self, values: Floats) -> float:
        """Returns the estimated relative error of a solve: inf if singular, and NaN for bad values."""
        if self._largest(~np.isfinite(values)):
            return np.nan
        self._load(values)
        if self._methods[0] in ITERATIVE:
            return _ITERATIVE_ERROR
        # Rounding seldom leaves a pivot of exactly zero, so see how large a trial solution grows.
        trial = self._trial * self._row_sums(False)
        if (x := self._solve(trial, False)) is None:
            return np.inf
        if (rough := max(self._backward_error, _ROUNDING) * self._largest(np.abs(x))) < _NEGLIGIBLE:
            return float(rough)
        # The residual may happen to round to zero, so the effect of rounding is also tried by itself.
        errors = trial - self._matrix @ x, _ROUNDING * self._signs * (self._sizes @ np.abs(x))
        change = self._largest(np.abs([self._unchecked(error, False) for error in errors]))
        error = change / self._largest(np.abs(x))
        return float(error) if error < _SINGULAR else np.inf

    def solve(self, b: Floats, transposed: bool = False) -> Floats | None:
        """None if no method gives a small residual."""
        x = self._solve(self._scales * b, transposed)
        return None if x is None else self._scales * x

    def _load(self, values: Floats) -> None:
        values = values[self._order]
        if self._part_count > 1:
            scales = self._part_scales(np.abs(values))
            self._scales = scales[self._parts]
            values *= np.outer(scales, scales).ravel()[self._block_of]
        self._matrix.data, self._sizes.data = values, np.abs(values)
        self._place, self._sums = 0, dict[bool, Floats]()
        self._loaded.clear()

    def _part_scales(self, sizes: Floats) -> Floats:
        """Powers of 2 that bring each block near 1. Scaling by rows would miss a tiny viscosity."""
        blocks = np.zeros(self._part_count**2)
        np.maximum.at(blocks, self._block_of, sizes)
        roots = np.sqrt(np.max(self._partition.comm.allgather(blocks), axis=0)).reshape(self._part_count, -1)
        scales = np.zeros(self._part_count)
        for part in np.argsort(roots.diagonal() == 0, kind="stable"):
            size = max(roots[part, part], (roots[part] * roots[:, part] * scales).max())
            scales[part] = 2.0 ** -np.rint(np.log2(size)) if size else 1.0
        return scales

    def _row_sums(self, transposed: bool) -> Floats:
        if transposed not in self._sums:
            sizes = self._sizes.T if transposed else self._sizes
            self._sums[transposed] = self._summed(sizes @ np.ones(len(self._parts)))
        return self._sums[transposed]

    def _solve(self, b: Floats, transposed: bool) -> Floats | None:
        while (x := self._attempt(b, transposed)) is None and self._place < len(self._methods) - 1:
            self._place += 1
        return x

    def _attempt(self, b: Floats, transposed: bool) -> Floats | None:
        x, owned = self._unchecked(b, transposed), slice(self._partition.owned)
        residual = self._summed(b - (self._matrix.T if transposed else self._matrix) @ x)
        with np.errstate(all="ignore"):
            worst = self._largest(np.abs(residual[owned]) / self._row_sums(transposed)[owned])
            self._backward_error = float(worst and worst / (self._largest(np.abs(x)) + NEAR_UNDERFLOW))
        return x if self._backward_error <= _BACKWARD_ERROR else None

    def _unchecked(self, b: Floats, transposed: bool) -> Floats:
        method = self._methods[self._place]
        flipped = transposed and method == "gmres-multigrid"  # multigrid cannot be applied transposed
        matrix = self._distributed(method, flipped)
        if (method, flipped) not in self._loaded:
            matrix.set_values(self._matrix.data)
            self._loaded.add((method, flipped))
        try:
            return matrix.solve(b, transposed and not flipped and method not in FOR_SYMMETRIC)
        except SolveFailed:
            return np.full(len(b), np.nan)

    def _distributed(self, method: Method, flipped: bool) -> DistributedMatrix:
        if (method, flipped) not in self._matrices:
            rows, columns = (self._columns, self._rows) if flipped else (self._rows, self._columns)
            self._matrices[method, flipped] = DistributedMatrix(
                rows, columns, self._partition, method, self._soft_modes
            )
        return self._matrices[method, flipped]

    def _summed(self, additive: Floats) -> Floats:
        """The sums over the ranks, at owned unknowns. Ghosts get 0."""
        if self._partition.comm.size == 1:
            return additive
        return self._distributed(self._methods[self._place], False).summed(additive)

    def _largest(self, values: np.ndarray) -> np.float64:
        """NaN if any is."""
        own, comm = np.float64(values.max(initial=0)), self._partition.comm
        return own if comm.size == 1 else np.max(comm.allgather(own))
