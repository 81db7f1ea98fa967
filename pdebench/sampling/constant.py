"""Telling an f that is constant but for rounding error, on which no samples should be spent."""

import numpy as np

from pdebench.core.arrays import Floats

#: Gradients or a spread this small beside f are rounding error.
ROUNDING = 1e-13
#: Rounding error often takes only a few values: small multiples of the last place of what cancelled.
FEW_VALUES = 16


def is_constant(f: Floats, slopes: Floats, weights: Floats) -> bool:
    """Whether there are gradients, of lengths √weights × |∇f|, but only as rounding error."""
    slope = np.hypot.reduce(slopes) / np.sqrt(len(slopes))
    return is_rounding(slope, np.average(np.where(weights > 0, np.abs(f), 0), weights=weights))


def is_rounding(slope: float, size: float) -> bool:
    """From the root mean square of |∇f|, and the mean of |f|."""
    return bool(0 < slope < ROUNDING * size)


def takes_few_values(f: Floats, slopes: Floats) -> bool:
    """Whether f repeats a few values where its gradients, of lengths `slopes`, say that it changes."""
    sloping = f[slopes > 0]
    return are_few(len(np.unique(sloping)), len(sloping))


def are_few(values: int, samples: int) -> bool:
    return 0 < values <= min(FEW_VALUES, samples / 4)
