"""Points on the bounds of truncated normal, triangular and beta inputs, where z would be infinite."""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.inputs import Inputs

#: A point on a bound moves in to this normalised value, but by no more than this share of the spread.
_REACH, _MOST_MOVE = 4.0, 0.02
#: Rounding may take a point this share of the spread beyond a bound.
_ROUNDING = 2e-5


def _quantiles(inputs: Inputs, reach: float) -> Floats:
    return inputs.to_physical(np.outer([-reach, reach], inputs.transformed))


def spreads(inputs: Inputs) -> Floats:
    """(m,) about the standard deviation of each transformed input; 0 for the others."""
    return np.ptp(_quantiles(inputs, 3), axis=0) / 6


def moved_off_bounds(inputs: Inputs, x: Floats) -> Floats:
    """(n, m) physical points, with those on a bound moved a little way in, where a fit can use them."""
    if not inputs.transformed.any():
        return x
    spread, (low, high) = spreads(inputs), _quantiles(inputs, _REACH)
    low = np.minimum(low, inputs.lower + _MOST_MOVE * spread)
    high = np.maximum(high, inputs.upper - _MOST_MOVE * spread)
    for beyond, inside in (inputs.lower - x, low), (x - inputs.upper, high):
        x = np.where(inputs.transformed & (beyond >= 0) & (beyond <= _ROUNDING * spread), inside, x)
    return x
