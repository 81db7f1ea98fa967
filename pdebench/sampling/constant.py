"""Telling an f that is constant but for rounding error, on which no samples should be spent."""

import numpy as np

from pdebench.core.arrays import Floats

#: Gradients or a spread this small beside f are rounding error.
ROUNDING = 1e-13
#: Rounding error often takes only a few values: small multiples of the last place of what cancelled.
_FEW_VALUES = 16


def is_constant(f: Floats, slopes: Floats, weights: Floats) -> bool:
    """Whether there are gradients, of lengths √weights × |∇f|, but only as rounding error."""
    slope = np.hypot.reduce(slopes) / np.sqrt(len(slopes))
    return bool(0 < slope < ROUNDING * np.average(np.where(weights > 0, np.abs(f), 0), weights=weights))


def takes_few_values(f: Floats, slopes: Floats) -> bool:
    """Whether f repeats a few values where its gradients, of lengths `slopes`, say that it changes."""
    sloping = f[slopes > 0]
    return 0 < len(np.unique(sloping)) <= min(_FEW_VALUES, len(sloping) / 4)
