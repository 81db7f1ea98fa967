"""The mean and standard deviation of f under the inputs' own density."""

from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.results import Moments
from pdebench.estimators.intervals import student_factor
from pdebench.estimators.tails import Tail

_ROUNDING = 1e-14
#: Fewer samples cannot show that the tail of f is light, so the error of its spread assumes a heavy one.
_SHOWS_TAIL = 64


class MomentTerms(NamedTuple):
    mean: float
    #: That of the variance and the deviations, which keeps their squares in range
    unit: float
    variance: float
    #: How many rows have weight
    drawn: int
    #: (2,) the norm of the replicates' or rows' sums of `influences`
    scatter: Floats
    #: Of those rows, or at least of the extreme ones: their shares of the weight, and their f - mean
    shares: Floats
    deviations: Floats


def influences(shares: Floats, deviations: Floats, variance: float) -> tuple[Floats, Floats]:
    """What each row adds to the mean and to the variance, to first order."""
    return shares * deviations, shares * (deviations**2 - variance)


def estimate_moments(f: Floats, weights: Floats, replicates: int) -> tuple[Moments, Tail]:
    """Self-normalised estimates, and the tail of the variance's terms."""
    rows = np.flatnonzero(weights)
    f, shares = f[rows], weights[rows] / weights.sum()
    group = rows % replicates if replicates else np.arange(len(f))
    mean = float(shares @ f)
    unit = float(np.abs(np.sqrt(shares) * (f - mean)).max()) or 1.0
    deviations = (f - mean) / unit
    variance = float(shares @ deviations**2)
    sums = [np.bincount(group, terms) for terms in influences(shares, deviations, variance)]
    scatter = np.linalg.norm(sums, axis=1)
    return moments_from(MomentTerms(mean, unit, variance, len(f), scatter, shares, deviations), replicates)


def moments_from(given: MomentTerms, replicates: int) -> tuple[Moments, Tail]:
    """Errors come by the delta method from the replicates or from single rows. They allow for undrawn terms,
    and for being estimates themselves, so that ± 1.96 errors is a 95% interval.
    """
    mean, unit, variance, drawn, scatter, shares, deviations = given
    groups, omitted = min(replicates or drawn, drawn), drawn - len(shares)
    terms, sampling = influences(shares, deviations, variance), scatter * np.sqrt(groups / max(groups - 1, 1))

    def error(k: int, caution: float = 1.0) -> float:
        sizes = np.abs(terms[k])
        unseen = Tail.of(sizes, omitted).unseen * (np.ptp(terms[k]) if replicates else sizes.max())
        return float(np.hypot(sampling[k], caution * unseen) * student_factor(groups, replicates) / 1.96)

    std, rounding = variance**0.5, _ROUNDING * abs(mean)
    std_error = error(1, max(_SHOWS_TAIL / drawn, 1)) / (2 * std) if std else 0.0
    moments = Moments(mean, max(unit * error(0), rounding), unit * std, max(unit * std_error, rounding))
    return moments, Tail.of(shares * deviations**2, omitted, variance)
