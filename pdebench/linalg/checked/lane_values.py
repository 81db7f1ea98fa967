"""The matrices of all lanes, and how well a vector solves them."""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.linalg.lanes import zeros_in_lanes
from pdebench.linalg.numeric.by_rows import RowSlots, find_residuals
from pdebench.linalg.one_lane import for_kernels

#: Equilibration stops once every row and column adds up to within 2 to this power of 1.
_BALANCED_BITS = 4
#: Each sweep about halves the exponent of the imbalance.
_MOST_SWEEPS = 40


class LaneValues:
    """Vectors are (sides, dofs, lanes), with one side unless more are named."""

    def __init__(self, slots: RowSlots, lanes: int) -> None:
        self.slots, self.lanes = slots, lanes
        #: The last slot takes the entries of fixed rows and columns, and is never read.
        self.values = zeros_in_lanes(lanes, len(slots.columns) + 1)
        self._not_kept = np.empty((0, 0, lanes))
        self._scales: tuple[Floats, Floats] | None = None

    def changed(self) -> None:
        self._scales = None

    def finite(self) -> np.ndarray:
        return np.isfinite(self.values[:-1]).all(axis=0)

    def backward_errors(self, b: Floats, x: Floats, transposed: bool, units: Floats) -> Floats:
        """(2, sides, lanes) the residual beside each row's own terms, and the largest row's in `units`."""
        return self._compare(b, x, transposed, units, self._not_kept)

    def residuals(self, b: Floats, x: Floats, transposed: bool) -> tuple[Floats, Floats]:
        """b - A x, and |b| + |A||x|."""
        kept = np.empty((2, *b.shape[1:]))
        self._compare(b, x, transposed, x[0], kept)
        return kept[:1], kept[1:]

    def _compare(self, b: Floats, x: Floats, transposed: bool, units: Floats, kept: Floats) -> Floats:
        errors = np.empty((2, len(b), self.lanes))
        find_residuals(self.slots, transposed, *map(for_kernels, (self.values, b, x, units, errors, kept)))
        return errors

    def scales(self, transposed: bool = False) -> tuple[Floats, Floats]:
        """Powers of two for the rows and the columns, which take the units out of A."""
        if self._scales is None:
            self._scales = self._equilibrate()
        return self._scales[::-1] if transposed else self._scales

    def _equilibrate(self) -> tuple[Floats, Floats]:
        """Ruiz's iteration from a unit diagonal. It leaves a balanced lane alone while others catch up."""
        free = np.diff(self.slots.start)[:, None] > 0
        diagonal = np.where(free, self.values[self.slots.diagonal], 1.0)[None]
        unit, zero = np.ldexp(1.0, -(np.frexp(diagonal)[1] // 2)) * (diagonal != 0), np.zeros(diagonal.shape)
        # A constraint has no diagonal, and takes its scale from the unknowns that it constrains.
        rows, columns = (
            np.where(unit > 0, unit, np.ldexp(1.0, -np.frexp(self.residuals(zero, unit, transposed)[1])[1]))
            for transposed in (False, True)
        )
        for _ in range(_MOST_SWEEPS):
            row_steps = _steps(rows * self.residuals(zero, columns, False)[1])
            column_steps = _steps(columns * self.residuals(zero, rows, True)[1])
            if not (row_steps.any() or column_steps.any()):
                break
            rows, columns = np.ldexp(rows, row_steps), np.ldexp(columns, column_steps)
        return rows, columns


def _steps(sums: Floats) -> np.ndarray:
    """A sum that is zero or not finite has the exponent 0, and so takes no step."""
    exponents = np.frexp(sums)[1]
    return -(exponents // 2) * (np.abs(exponents) > _BALANCED_BITS)
