"""Quantiles of f, with intervals that say when the samples do not reach them."""

from bisect import bisect_left
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from pdebench.core.arrays import Floats, Integers
from pdebench.core.display import Description, Displayed
from pdebench.core.errors import InputError
from pdebench.core.level_results import level_pairs
from pdebench.core.output_choice import first_level, narrowed
from pdebench.core.results import unreliable
from pdebench.core.run import Run
from pdebench.core.weights import checked_probabilities
from pdebench.estimators.intervals import student_factor
from pdebench.estimators.repeated_rows import dependent_groups
from pdebench.estimators.settings import DEFAULT_QUANTILES, MOST_QUANTILES
from pdebench.estimators.tails import LEAST_UNSEEN

#: A heavy row among so many beyond a tail's edge might as well have fallen inside it.
_NEIGHBOURS = 16


@dataclass(frozen=True)
class Quantiles(Displayed):
    """k quantiles of f under the inputs' density, in the units of f. From `quantiles`.

    With q outputs, every array but `probabilities` has an axis of length q after the first.
    """

    #: (k,) the share of f's distribution that lies at or below each
    probabilities: Floats
    #: (k,) the estimates, as `Run.quantile` gives them
    values: Floats
    #: (k, 2) the ends of 95% intervals. An end that may lie beyond all the samples is infinite.
    intervals: Floats
    #: Those of the run
    warnings: tuple[str, ...] = ()
    #: How many rows they rest on, if the run has kept only so many of its samples
    kept: int | None = None

    @property
    def errors(self) -> Floats:
        """(k,) standard errors: ± 1.96 of them holds the interval. Infinite unless `resolved`."""
        return np.abs(self.intervals - self.values[..., None]).max(axis=-1) / 1.96

    @property
    def resolved(self) -> np.ndarray:
        """(k,) whether there are enough samples on both sides of each to bound it."""
        return np.asarray(np.isfinite(self.intervals).all(axis=-1))

    def _description(self) -> Description:
        facts = {"probabilities": self.probabilities, "values": self.values, "errors": self.errors}
        return Description("Quantiles", {**facts, "kept rows": self.kept}, unreliable(self.warnings))


def quantiles(run: Run, q: ArrayLike = DEFAULT_QUANTILES, *, output: str | None = None) -> Quantiles:
    """Quantiles of f with 95% intervals, which allow for the run's weights and replicates.

    Args:
        run: From `sample`, `load` or `load_table`.
        q: A probability from 0 to 1, or a list of up to 1,000.
        output: The name of one of several outputs. By default, each of them.
    """
    run, probabilities = narrowed(run, output), checked_probabilities(q).ravel()
    if not 0 < len(probabilities) <= MOST_QUANTILES:
        raise InputError(f"q should list 1 to {MOST_QUANTILES:,} probabilities, not {len(probabilities):,}")
    if len(run.levels) > 1:
        return _of_levels(run, probabilities)
    # In a random order, so that equal values are ranked as if they differed by a little noise.
    rows = np.random.default_rng(0).permutation(np.flatnonzero(run.weights))
    weights, units = run.weights[rows], _units(run, rows)
    is_plain = units.max() + 1 == len(rows) and np.ptp(weights) == 0
    binomial = np.array([_binomial_ranks(len(rows), p) for p in probabilities]) if is_plain else None

    found = []
    for column in run.f.reshape(len(run), -1).T:
        order = np.argsort(column[rows], kind="stable")
        ranked = _Ranked(weights[order], units[order], run.replicates, len(run))
        ends = ranked.interval_ranks(probabilities) if binomial is None else binomial
        f = np.concatenate([[-np.inf], column[rows[order]], [np.inf]])
        found.append(f[np.column_stack([ranked.ranks(probabilities), ends])])
    table = np.stack(found, axis=1) if len(found) > 1 else found[0]
    kept = len(run) if run.config.all_samples else None
    return Quantiles(probabilities, table[..., 0], table[..., 1:], run.warnings, kept)


def _of_levels(run: Run, probabilities: Floats) -> Quantiles:
    """The first level's, moved as the later ones move f. The rows around a quantile show how surely."""
    first, values = quantiles(first_level(run), probabilities), run.quantile(probabilities)
    reach = np.zeros((len(probabilities), len(run.output_names)))
    for coarse, fine in level_pairs(run.levels):
        before, after = (rows.f.reshape(len(rows), -1) for rows in (coarse, fine))
        for output, places in enumerate(values.reshape(reach.shape).T):
            order = np.argsort(after[:, output])
            ranks = np.searchsorted(after[order, output], places) - _NEIGHBOURS // 2
            around = order[ranks.clip(0, len(order) - _NEIGHBOURS)[:, None] + np.arange(_NEIGHBOURS)]
            reach[:, output] = np.hypot(reach[:, output], np.ptp((after - before)[around, output], axis=1))
    ends = np.hypot(first.intervals - first.values[..., None], reach.reshape(*values.shape, 1))
    return Quantiles(probabilities, values, values[..., None] + ends * [-1, 1], run.warnings)


def _units(run: Run, rows: Integers) -> Integers:
    """Numbers, from 0 on, that are equal for rows that depend on each other."""
    points = dependent_groups(run.x) if run.config.details.get("repeats") else None
    units = rows % run.replicates if run.replicates else rows if points is None else points[rows]
    return np.unique(units, return_inverse=True)[1]


def _binomial_ranks(count: int, probability: float) -> tuple[int, int]:
    """The ranks of the independent values that enclose a quantile at least 95% of the time, whatever f is."""
    from scipy.special import bdtr

    def rank_at(level: float) -> int:
        return bisect_left(range(count), level, key=lambda rank: bdtr(rank, count, probability))

    return rank_at(0.025), rank_at(0.975) + 1


class _Ranked:
    """Rows in the order of f. Ranks count from 1; 0 is below all rows, and their number + 1 above."""

    def __init__(self, weights: Floats, units: Integers, replicates: int, total: int) -> None:
        """`total` is what the weights add up to on average."""
        sums = np.cumsum(weights)
        self._shortfall = max(total / sums[-1] - 1, 0.0)
        self._shares, self._below, self._units = weights / sums[-1], sums / sums[-1], units
        self._unit_shares = np.bincount(units, self._shares)
        self._factor = student_factor(len(self._unit_shares), replicates)

    def ranks(self, probabilities: Floats) -> Integers:
        return np.searchsorted(self._below, probabilities) + 1

    def interval_ranks(self, probabilities: Floats) -> Integers:
        """(k, 2) by Woodruff's method: the quantiles at the ends of an interval for the share below."""
        pairs = zip(probabilities, self.ranks(probabilities), strict=True)
        reach = self._factor * np.array([self._share_error(*pair) for pair in pairs])
        low, high = probabilities - reach, probabilities + reach
        # The share below the least value is unknown, and so is that above the largest.
        return np.column_stack([self.ranks(low) - 1, self.ranks(high) + 1]).clip(0, len(self._shares) + 1)

    def _share_error(self, probability: float, rank: int) -> float:
        """The standard error of the weight in the tail that ends at this rank."""
        shares, units, count = self._shares, self._units, len(self._unit_shares)
        if probability > 0.5:
            shares, units, rank = shares[::-1], units[::-1], len(shares) + 1 - rank
        in_tail = np.bincount(units[:rank], shares[:rank], count)
        tail = in_tail.sum()
        deviations = in_tail - tail * self._unit_shares
        sampling = np.sqrt(np.sum(deviations**2) * count / max(count - 1, 1))
        # Replicates may agree by luck, as when each has one point in the tail, or none.
        heaviest = max(shares[: rank + _NEIGHBOURS].max(), tail * shares.max())
        # A proposal far from the bulk may miss most of its weight, which inflates every other share.
        heaviest = max(heaviest, tail * self._shortfall / self._factor)
        return float(np.hypot(sampling, LEAST_UNSEEN * heaviest))
