"""How far the finest of several meshes is from their limit, by the measured rate at which they converge."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.estimators.levels.terms import replicate_errors

#: The last meshes that are compared
COMPARED = 4
#: A slower rate is no convergence that could be extrapolated.
SLOWEST_RATE = 0.25
#: The rate may yet fall, as it does when a corner's slow error takes over from a smooth one.
_SAFETY = 1.5
#: A smaller relative change is the solver's rounding error, and has no rate.
_ROUNDING = 1e-9


class MeshErrors(NamedTuple):
    #: (columns,) in the units of the terms
    errors: Floats
    #: (columns,) the powers of the cell size; SLOWEST_RATE where there is no convergence
    rates: Floats


def mesh_errors(terms: Sequence[Floats], cell_sizes: Sequence[float], fastest: float) -> MeshErrors:
    """From the terms (n, columns) of three or four meshes at nested points. No rate exceeds `fastest`.

    The mean change between meshes is what counts, but it may pass through zero. The mean size of single
    samples' changes cannot, so it bounds the rate, and gives a second bound on the error.
    """
    sizes, count = np.array(cell_sizes) / cell_sizes[-1], min(map(len, terms))
    changes = np.diff([each[:count] for each in terms], axis=0)
    spreads, shifts = np.abs(changes).mean(axis=1), changes.mean(axis=1)
    spread_rates = _rates(spreads, sizes, fastest)
    noise = np.array([replicate_errors(change) for change in changes])
    # A last shift that is only noise says nothing of the rate.
    is_clear = np.abs(shifts[-1]) > 2 * noise[-1]
    shift_rates = np.where(
        is_clear, np.minimum(_rates(np.abs(shifts), sizes, fastest), spread_rates), spread_rates
    )
    by_shifts = _remainder(np.abs(shifts) + noise, sizes, shift_rates)
    by_spreads = _remainder(spreads, sizes, spread_rates)
    rates = np.where(by_shifts < by_spreads, shift_rates, spread_rates)
    is_exact = spreads[-2:].max(axis=0) < _ROUNDING
    return MeshErrors(_SAFETY * np.minimum(by_shifts, by_spreads), np.where(is_exact, fastest, rates))


def _rates(changes: Floats, sizes: Floats, fastest: float) -> Floats:
    """The slowest rate at which the last of `changes` (meshes - 1, columns) fell from an earlier one."""
    powers = np.linspace(SLOWEST_RATE, fastest, 200)
    expected = -np.diff(sizes[:, None] ** powers, axis=0)
    falls = changes[:-1] / np.maximum(changes[-1], 1e-300)
    return np.min(
        [np.interp(fall, own / expected[-1], powers) for fall, own in zip(falls, expected, strict=False)],
        axis=0,
    )


def _remainder(changes: Floats, sizes: Floats, rates: Floats) -> Floats:
    """C in an error of C × size^rate, by the larger of the last two changes: one may be small by chance."""
    return np.max(changes[-2:] / -np.diff(sizes[-3:, None] ** rates, axis=0), axis=0)
