"""Errors, R̂ and effective sizes, from `arviz-stats`."""

from typing import Any

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.samples import spans
from pdebench.core.weights import effective_sample_size
from pdebench.estimators.posterior.history import History
from pdebench.estimators.tails import HEAVY_SHAPE, Tail

#: With fewer transitions there are no diagnostics.
FEWEST_TRANSITIONS = 8
#: The chains are cut into about this many blocks, long enough to hold an excursion each.
_BLOCKS = 512
#: In units of the largest block. The shape of a tail is too uncertain to justify more.
_MOST_UNSEEN = 3.0
_RANKED_TOGETHER = 16


def mean_terms(history: History) -> Floats:
    """(m, chains, batches) whose average is the error of each weighted mean, to first order."""
    batches = history.batches.rows.T
    return (batches[1:] - history.mean()[:, None, None] * batches[0]) / batches[0].mean()


def mean_errors(history: History) -> Floats:
    """The batches' scatter misses the rare excursion that no chain has made, so one more is allowed for."""
    terms = mean_terms(history)
    size = np.abs(terms).max(axis=(1, 2)) + 1e-300  # arviz-stats takes values below 1e-15 for constant
    terms /= size[:, None, None]
    _, chains, batches = terms.shape
    blocks = np.add.reduceat(terms, np.arange(0, batches, -(-batches * chains // _BLOCKS)), axis=2)
    unseen = [
        min(Tail.of(row).unseen, _MOST_UNSEEN) * row.max() for row in np.abs(blocks).reshape(len(terms), -1)
    ]
    return size * np.hypot(_statistics().mcse(terms, method="mean"), np.divide(unseen, chains * batches))


def is_heavy(history: History, column: int | np.integer) -> bool:
    """Whether the largest terms of an input's mean point to far larger ones."""
    return Tail.of(np.abs(mean_terms(history)[column]).ravel()).shape > HEAVY_SHAPE


def relative_errors(history: History, errors: Floats) -> Floats:
    """As the tolerance measures them."""
    _, std, magnitude = history.moments()
    return errors / np.maximum(np.minimum(std, magnitude)[: len(errors)], 1e-300)


def resampled(draws: Floats, weights: Floats) -> Floats:
    """(chains, n, …) draws of equal weight from weighted ones, each chain's in their order.

    There are as many as the weights are worth, so that few are repeated.
    """
    if np.ptp(weights) == 0:
        return draws
    count = max(int(effective_sample_size(weights.ravel()) / len(weights)), FEWEST_TRANSITIONS)
    marks = (np.arange(count) + 0.5) / count
    totals = weights.cumsum(axis=1)
    return np.stack([own[np.searchsorted(t, marks * t[-1])] for own, t in zip(draws, totals, strict=True)])


def rhat(draws: Floats) -> Floats:
    """(chains, n, m) -> (m,). Chains that never moved disagree without bound."""
    return np.nan_to_num(_statistics().rhat(draws, chain_axis=0, draw_axis=1), nan=np.inf, posinf=np.inf)


def rhat_within(draws: Floats, limit: float) -> Floats | None:
    """As `rhat`, but None as soon as one is above `limit`. Ranking many inputs' draws takes seconds."""
    found = []
    for start, stop in spans(draws.shape[2], _RANKED_TOGETHER):
        found.append(rhat(draws[..., start:stop]))
        if found[-1].max() > limit:
            return None
    return np.concatenate(found)


def rough_rhat(history: History) -> float:
    """The largest of the tilted draws, without the ranks that take most of the time."""
    values = _statistics().rhat(history.draws.rows[..., :-1], chain_axis=1, draw_axis=0, method="split")
    return float(np.nan_to_num(values, nan=np.inf).max())


def effective_sizes(draws: Floats) -> tuple[Floats, Floats]:
    """Of the bulk and of the tails."""
    ess = _statistics().ess
    return ess(draws, 0, 1, method="bulk"), ess(draws, 0, 1, method="tail", prob=0.05)


def _statistics() -> Any:
    from arviz_stats.base import array_stats  # which loads xarray if that is installed, and takes a second

    return array_stats
