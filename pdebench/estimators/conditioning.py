"""Estimates that are conditional on the model's working.

If a share p of the inputs' density fails, E[h | it works] is E[h where it works] / (1 - p). So the weights
are divided by 1 - p, and p is the failures' share of all the weight. Its noise enters the intervals.
"""

from collections.abc import Sequence

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.config import RunConfig
from pdebench.core.failures import FailedSample, Failures, nothing_works
from pdebench.core.inputs import Inputs
from pdebench.core.samples import Reweighted, Rows
from pdebench.estimators.intervals import student_factor
from pdebench.estimators.rotated_sums import RotatedSums
from pdebench.estimators.tails import LEAST_UNSEEN


def conditioned(
    rows: Rows, inputs: Inputs, failed: Sequence[FailedSample], lost: Floats, replicates: int, skip: bool
) -> tuple[Rows, Failures | None]:
    """`rows` with their weights divided by 1 - p, if failures are to be skipped; and the failures.

    `lost` (k,) are the weights that the `failed` rows would have beside the others.
    """
    if not (failed or skip):
        return rows, None
    kept = group_weights(rows.read("weights", 0, len(rows)), replicates or 1)
    failures = weigh_failures(inputs, failed, lost, kept, len(rows))
    return Reweighted(rows, len(rows), 0, 1 / (1 - failures.share)) if skip else rows, failures


def weigh_failures(
    inputs: Inputs, failed: Sequence[FailedSample], lost: Floats, kept: Floats, tried: int
) -> Failures:
    """`kept` has each replicate's weight that worked, or one sum if the samples are independent."""
    if not kept.any():
        raise nothing_works(
            failed[-1],
            f"{len(failed):,} of {tried:,} samples" + ", and at all that count" * (len(failed) < tried),
        )
    missing = np.bincount(np.array([each.sample for each in failed], int) % len(kept), lost, len(kept))
    share, interval = failed_share(kept, missing, lost.max(initial=0), len(failed), tried)
    return Failures(inputs, tuple(failed), lost * (1 + lost.sum() / kept.sum()), tried, share, interval)


def failed_share(
    kept: Floats, lost: Floats, heaviest: float, failed: int, tried: int
) -> tuple[float, tuple[float, float]]:
    """With its interval, from each replicate's weight that worked and that failed."""
    total = kept.sum() + lost.sum()
    share = float(lost.sum() / total)
    if len(kept) == 1:
        return share, _binomial_interval(failed, tried)
    return share, _replicate_interval(share, (lost - share * (kept + lost)) / total, heaviest / total, tried)


def with_conditional_sizes(sums: RotatedSums, rows: Rows, failures: Failures | None) -> RotatedSums:
    if not failures:
        return sums
    sizes = sums.groups.sizes
    kept = group_weights(rows.read("weights", 0, len(rows)), len(sizes))
    lost = np.bincount(failures.samples % len(sizes), failures.weights, len(sizes))
    return sums._replace(groups=sums.groups._replace(sizes=conditional_sizes(sizes, kept, lost)))


def condition_of(failures: Failures | None, config: RunConfig) -> Failures | None:
    """The failures that the estimates must allow for."""
    return failures if failures and failures.share and config.skip_failures else None


def group_weights(weights: Floats, groups: int) -> Floats:
    """Row i is in group i % `groups`."""
    return np.bincount(np.arange(len(weights)) % groups, weights, groups)


def conditional_sizes(sizes: np.ndarray, kept: Floats, lost: Floats) -> Floats:
    """What to divide each group's sums by, so that resampling them also resamples 1 - p, to first order.

    `kept` and `lost` are the groups' weights. Of rows with equal weights, this counts those that work.
    """
    whole = kept + lost
    return sizes + sizes.sum() * (kept / kept.sum() - whole / whole.sum())


def _binomial_interval(failed: int, tried: int) -> tuple[float, float]:
    """Clopper and Pearson's, which holds for any share."""
    from scipy.special import betaincinv

    low = betaincinv(failed, tried - failed + 1, 0.025) if failed else 0.0
    return float(low), float(betaincinv(failed + 1, tried - failed, 0.975))


def _replicate_interval(share: float, excess: Floats, heaviest: float, tried: int) -> tuple[float, float]:
    """Replicates may agree by luck, as at any jump, and an ordinary point that fails may be yet to come."""
    count = len(excess)
    sampling = np.sqrt(excess @ excess * count / (count - 1))
    unseen = LEAST_UNSEEN * np.array([heaviest, max(heaviest, 1 / tried)])
    below, above = student_factor(count, count) * np.hypot(sampling, unseen)
    return max(float(share - below), 0.0), min(float(share + above), 1.0)
