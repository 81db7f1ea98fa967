"""What to change when the coefficient defeats a solve. The solvers see only log a, and not what made it."""

import numpy as np

from pdebench.core.arrays import Floats

#: A mean only scales the matrix, which does no harm until products of its entries near the range of doubles.
_HARMFUL_MEAN = 250.0
#: With a field of this standard deviation, and inputs up to this size, the contrast is no trouble.
_MILD_DEVIATION, _ORDINARY_INPUT = 4.0, 10.0

PIECES_REMEDY = "keep the coefficient's values nearer to each other, and to 1"


def field_remedy(mean: float, deviation: float, x: Floats) -> str:
    """For the field with this mean and standard deviation, which failed at the point x."""
    remedies = []
    if abs(mean) > _HARMFUL_MEAN:
        remedies.append(f"bring the mean of log a, {mean:g}, nearer to 0")
    if deviation > _MILD_DEVIATION and not (remedies and 10 * deviation < abs(mean)):
        remedies.append("lower the variance")
    if remedies:
        return ", and ".join(remedies)
    if (farthest := np.abs(x).max()) > _ORDINARY_INPUT:
        return f"an input is {farthest:.3g} standard deviations from its mean"
    return "check the sizes of the sources, the boundary values and each region's coefficient"
