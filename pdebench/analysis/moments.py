"""The mean and standard deviation of f under the inputs' own density."""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.results import Moments


def estimate_moments(f: Floats, weights: Floats, replicates: int) -> Moments:
    """Self-normalised estimates, with delta-method errors from the replicates or from single rows."""
    shares = weights / weights.sum()
    mean = float(shares @ f)
    unit = float(np.abs(f - mean).max()) or 1.0  # keeps fourth powers in range
    deviations = (f - mean) / unit
    variance = float(shares @ deviations**2)
    groups = min(replicates or len(f), len(f))

    def standard_error(influence: Floats) -> float:
        sums = np.bincount(np.arange(len(f)) % groups, shares * influence)
        return float(np.sqrt(sums @ sums * groups / max(groups - 1, 1)))

    std = variance**0.5
    std_error = standard_error(deviations**2 - variance) / (2 * std) if std else 0.0
    return Moments(mean, unit * standard_error(deviations), unit * std, unit * std_error)
