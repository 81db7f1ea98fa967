"""Where a model's failures lie among the samples that worked."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.failures import FIRST_TRIES, Failures
from pdebench.core.samples import Rows, gather, rows_per_chunk

#: The chance of naming any input when failures have nothing to do with the inputs
_SIGNIFICANCE = 0.05
#: A range with two ends must set the failures apart this much better than one with one end.
_SECOND_END = 0.15
_MOST_COMPARED = 4096
_NO_CHANCE = 1e-6


class Stretch(NamedTuple):
    """The part of one input's range that best sets the failures apart."""

    input: int
    #: In physical units; infinite where it is open. With `low` above `high`, it is what lies outside them.
    low: float
    high: float
    #: The shares of the failures, and of the samples that worked, that lie in it
    failed: float
    worked: float
    #: Whether that is more than chance
    is_clear: bool


class FailureMap(NamedTuple):
    failures: Failures
    #: (n, m) some of the points that worked, in physical units
    working: Floats
    #: One for each input, the most telling first
    stretches: list[Stretch]


def with_working(failures: Failures, rows: Rows) -> Failures:
    """With some of their run's `rows` that worked, to compare them with."""
    most = min(_MOST_COMPARED, rows_per_chunk(len(failures.inputs)))
    worked = np.flatnonzero(rows.read("weights", 0, min(failures.tried, len(rows))))[:most]
    x = gather(rows, "x", worked) if len(worked) else failures.normalised[:0]
    # Only failures that were drawn as those points were can be held against them: not the pilot's.
    are_later = np.array([each.sample >= len(rows) and each.weight > 0 for each in failures.records], bool)
    failed = failures.x[(failures.weights > 0) | are_later][:most]
    return replace(failures, compared=(failed, failures.inputs.to_physical(x)))


def map_failures(failures: Failures | None) -> FailureMap | None:
    """Of failures from `with_working`. None if there are none."""
    if not failures:
        return None
    assert failures.compared
    inputs, (failed, working) = failures.inputs, failures.compared
    level = _SIGNIFICANCE / len(inputs)
    if not len(failed):  # the others still show which inputs to plot
        failed, level = failures.x, 0.0
    stretches = [_stretch(k, failed[:, k], working[:, k], level) for k in range(len(inputs))]
    return FailureMap(failures, working, sorted(stretches, key=lambda each: each.worked - each.failed))


def outage(failures: Failures) -> range | None:
    """The longest series of samples that all failed, if the failures among the others make it no chance."""
    drawn = failures.samples[failures.weights > 0]
    series = max(np.split(drawn, np.flatnonzero(np.diff(drawn) > 1) + 1), key=len)
    if len(series) < FIRST_TRIES:
        return None
    rate = (len(failures) - len(series) + 1) / (failures.tried - len(series) + 1)
    return range(series[0], series[-1] + 1) if failures.tried * rate ** len(series) < _NO_CHANCE else None


def _stretch(index: int, failed: Floats, working: Floats, level: float) -> Stretch:
    """Its ends are where the two empirical distributions differ most."""
    values = np.unique(np.append(failed, working))
    cuts = np.concatenate([[-np.inf], (values[:-1] + values[1:]) / 2, [np.inf]])
    below = np.array([np.searchsorted(np.sort(each), cuts) / max(len(each), 1) for each in (failed, working)])
    excess = below[0] - below[1]
    first, last = int(excess.argmin()), int(excess.argmax())
    two_ends = min(-excess[first], excess[last]) > _SECOND_END
    if not two_ends:
        first, last = (first, len(cuts) - 1) if -excess[first] > excess[last] else (0, last)
    of_failed, of_working = (below[:, last] - below[:, first] + (first > last)).tolist()
    within = round(of_failed * len(failed)), round(of_working * len(working))
    # The best stretch ends at failures, so there were only so many to choose from.
    chance = 2 * len(failed) ** (1 + two_ends) * _chance(len(failed), len(working), *within)
    return Stretch(index, float(cuts[first]), float(cuts[last]), of_failed, of_working, chance < level)


def _chance(failed: int, worked: int, failed_within: int, worked_within: int) -> float:
    """That a random choice of as many samples as lie within holds as many failures: Fisher's exact test."""
    from scipy.special import gammaln

    def log_ways(count: int, chosen: np.ndarray | int) -> Floats:
        return gammaln(count + 1) - gammaln(chosen + 1) - gammaln(count - chosen + 1)

    size = failed_within + worked_within
    hits = np.arange(failed_within, min(failed, size) + 1)
    ways = log_ways(failed, hits) + log_ways(worked, size - hits) - log_ways(failed + worked, size)
    return float(np.exp(ways).sum())
