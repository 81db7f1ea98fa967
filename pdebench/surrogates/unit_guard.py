"""Tell points in the wrong units, before a surrogate predicts at them."""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.inputs import Inputs
from pdebench.core.near_bounds import moved_off_bounds
from pdebench.core.run import Run
from pdebench.core.samples import rows_per_chunk, spans

#: Points farther out than this, in normalised units, are taken for a mix-up of units or columns.
_FARTHEST_BOUNDED, _FARTHEST_NORMAL = 2.0, 40.0
_ADVICE = "give points in physical units, or in Python pass normalised=True with points such as run.x"


def _marks(points: Floats) -> np.ndarray:
    """A hash (k,) of each point's leading coordinates. Integers wrap around, and never round."""
    bits = np.ascontiguousarray(points[:, :8]).view(np.uint64)
    return (bits * np.arange(1, 2 * bits.shape[1], 2, dtype=np.uint64)).sum(axis=1)


class UnitGuard:
    """Where the inputs' ranges overlap [-1, 1], only the run's own rows can be told from physical points."""

    def __init__(self, run: Run) -> None:
        self._inputs: Inputs = run.inputs
        chunks = spans(len(run), rows_per_chunk(len(run.inputs)))
        self._marks = np.concatenate([_marks(run.rows.read("x", *chunk)) for chunk in chunks])

    def refuse_own_rows(self, points: Floats) -> None:
        """Refuse normalised rows of the run that were passed as physical points, if the two differ."""
        first = points[:64]
        # Simple fractions, as on a grid, may be physical points and rows of the run alike.
        are_simple = np.allclose(first * 25_200_000, np.round(first * 25_200_000), rtol=0, atol=1e-4)
        if are_simple or np.allclose(self._inputs.to_physical(first), first, rtol=1e-9, atol=1e-12):
            return
        if np.isin(_marks(points), self._marks).mean() > 0.5:
            raise InputError(f"these points are the run's own samples in normalised units; {_ADVICE}")

    def normalised(self, points: Floats, first: int, already: bool) -> Floats:
        """`points`, the first of which has the number `first`, in normalised units."""
        with np.errstate(divide="ignore", invalid="ignore"):
            z = points if already else self._inputs.to_normalised(moved_off_bounds(self._inputs, points))
        astray = ~(np.abs(z) <= np.where(self._inputs.bounded, _FARTHEST_BOUNDED, _FARTHEST_NORMAL))
        if astray.any():
            row, column = np.argwhere(astray)[0]
            far = "" if self._inputs.transformed[column] else "far "
            raise InputError(
                f"point {first + row + 1} has {self._inputs.names[column]} = {points[row, column]:g}, "
                f"{far}outside that input's {'normalised ' * already}range; {_ADVICE}"
            )
        return z
