"""A run's active directions, from all its rows and with some rows held out.

Held-out errors are honest only if the held-out rows had no part in choosing the directions either.
"""

from numbers import Integral

import numpy as np

from pdebench.core.arguments import require_kind
from pdebench.core.arrays import Floats, largest_entry_positive
from pdebench.core.errors import InputError
from pdebench.core.run import Run
from pdebench.core.samples import Samples, rows_per_chunk, spans
from pdebench.estimators.least_squares import LinearFit
from pdebench.surrogates.fit_rows import weighted_rows
from pdebench.surrogates.ridge import CannotFit
from pdebench.surrogates.ridge_function import OutputScale
from pdebench.surrogates.settings import MAX_GAP_DIMENSION

#: More active variables need more rows and terms than a surrogate usually has.
MAX_DEFAULT_DIMENSION = 5


def default_dimensions(run: Run) -> range:
    """The numbers of active variables worth trying: that at an early gap, or else all the small ones."""
    space = run.subspace
    if space is None:
        return range(1, 2)
    if space.has_gap and space.dimension <= MAX_GAP_DIMENSION:
        return range(space.dimension, space.dimension + 1)
    return range(1, min(len(run.inputs), MAX_DEFAULT_DIMENSION) + 1)


def checked_dimension(run: Run, dimension: int) -> int:
    require_kind(dimension, Integral, "dimension", "a whole number")
    if not 1 <= dimension <= len(run.inputs):
        raise InputError(f"dimension must be from 1 to the {len(run.inputs)} inputs, not {dimension}")
    if dimension > 1 and run.subspace is None:
        raise InputError(
            f"without gradients there is only one active variable, so dimension cannot be {dimension}"
        )
    return dimension


class EigenDirections:
    """The leading eigenvectors of C. Those for a smaller dimension are the first columns of these."""

    def __init__(self, run: Run, dimension: int) -> None:
        self._run = run
        self.basis = run.space.eigenvectors[:, :dimension]

    def without(self, rows: Samples) -> Floats:
        """The basis (m, n) that the other rows give. Rows whose gradients were not read change nothing."""
        from scipy.linalg import eigh

        if not rows.gradients.size:
            return self.basis
        # No gradient leaves the span of the first `sample_count` eigenvectors, in which C is diagonal.
        space, count, n = self._run.space, self._run.sample_count, self.basis.shape[1]
        span = space.eigenvectors[:, : max(count, n)]
        rotated, size = rows.gradients @ span, span.shape[1]
        rest = np.diag(space.eigenvalues[:size]) - (rotated.T * rows.weights) @ rotated / count
        _, vectors = eigh(rest, subset_by_index=(size - n, size - 1))
        return largest_entry_positive(span @ vectors[:, ::-1])


class SlopeDirection:
    """The linear check's w, for f or log |f|, streamed and weighted."""

    def __init__(self, run: Run, scale: OutputScale) -> None:
        m, rows = len(run.inputs), weighted_rows(run)
        if len(rows) < m + 3:
            raise CannotFit(
                f"{len(rows)} rows without gradients are too few for {m} inputs; at least {m + 3} are needed"
            )
        self._scale = scale
        self._fit = LinearFit.empty(
            np.zeros(m), np.average(scale.forward(run.f[rows]), weights=run.weights[rows])
        )
        for start, stop in spans(len(run), rows_per_chunk(m)):
            x, f, weights = run.rows.read("x", start, stop), run.f[start:stop], run.weights[start:stop]
            kept = slice(None) if weights.all() else weights > 0
            self._fit = self._fit.with_rows(x[kept], scale.forward(f[kept]), weights[kept])
        if not self._fit.is_determined:
            raise CannotFit("the inputs are collinear, so the slope of f is not determined")
        self.slope = self._fit.slope
        self.basis = self._unit(self.slope)

    @staticmethod
    def _unit(slope: Floats) -> Floats:
        if not slope.any():
            raise CannotFit("f has no linear trend at all, so there is no direction to follow")
        slope = slope / np.abs(slope).max()
        return slope[:, None] / np.linalg.norm(slope)

    def without(self, rows: Samples) -> Floats:
        """The basis (m, 1) that the other rows give."""
        return self._unit(self._fit.without_rows(rows.x, self._scale.forward(rows.f), rows.weights).slope)
