"""Numbers such as -1, 0, -999 or 1e30, which a code writes in place of a result when it fails.

An output may truly rest on such a value, as max(y, 0) does. Then the other rows lead up to it.
"""

import re

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.estimators.least_squares import chance_of_fit, linear_residuals

_USUAL = (0, -1, -999.25, 2**15 - 1, -(2**15), 2**16 - 1, 2**31 - 1, -(2**31))
#: One digit, or all nines, times a power of ten
_ROUND, _NINES = re.compile(r"-?\d\.0*e\+\d+"), re.compile(r"-?9\.9+0*e\+\d+")
_HUGE = 1e15
#: No more values than this are examined, the most repeated first.
_MOST_SUSPECTS = 8
#: Fewer other values than this show no spacing or range to judge by.
_FEWEST = 8


def _is_usual(value: float) -> bool:
    return value in _USUAL or bool(_NINES.fullmatch(f"{value:.12e}"))


def _is_round(value: float) -> bool:
    return _is_usual(value) or abs(value) >= _HUGE or bool(_ROUND.fullmatch(f"{value:.12e}"))


def failure_markers(x: Floats, f: Floats) -> list[float]:
    """The values of f (n,) that do not belong with the other rows' outputs, given the inputs x (n, m)."""
    values, counts = np.unique(f, return_counts=True)
    # Rounded outputs repeat too, but about as often as the values beside them.
    beside = np.maximum(np.r_[0, counts[:-1]], np.r_[counts[1:], 0])
    rounded = np.mean(counts > 1) >= 0.15
    repeated = counts >= (3 * beside + 5 if rounded else 2)
    at_an_end = np.minimum(np.arange(len(values)), np.arange(len(values))[::-1]) < 3
    suspects = [
        k
        for k in np.flatnonzero(repeated | at_an_end | np.isin(values, _USUAL)).tolist()
        if repeated[k] or _catches_the_eye(values, k)
    ]
    suspects = sorted(suspects, key=lambda k: -counts[k])[:_MOST_SUSPECTS]
    others = np.delete(values, suspects)  # so that one marker does not hide another

    def is_marker(k: int) -> bool:
        value, rest = values[k], others if len(others) >= _FEWEST else np.delete(values, k)
        if len(rest) < _FEWEST:
            return len(rest) >= 3 and abs(value) >= 99 and _is_round(value) and _is_far(value, rest, 20)
        if not _is_round(value):
            return _is_far(value, rest, 20)
        if value < 0 < rest[0] or _is_far(value, rest, 2) or _is_beyond_a_gap(value, rest, counts[k]):
            return True
        return (repeated[k] or not rounded) and _is_misplaced(value, x, f, np.isin(f, rest), repeated[k])

    with np.errstate(over="ignore", invalid="ignore"):  # the largest double is a usual marker
        return sorted(float(values[k]) for k in suspects if is_marker(k))


def blatant_markers(column: Floats) -> list[float]:
    """The markers in a gradient's column, where 0 and -1 are ordinary values."""
    ends = {float(column.min()), float(column.max())}
    large = [value for value in ends if abs(value) >= 999 and _is_round(value)]
    rests = {value: np.unique(column[column != value]) for value in large}
    return [
        value
        for value, rest in rests.items()
        if len(rest) >= _FEWEST and _is_far(value, rest, 20 if abs(value) < _HUGE else 1e9)
    ]


def _catches_the_eye(values: Floats, k: int) -> bool:
    """Whether a value that need not be repeated is of another kind than the other sorted `values`."""
    size = abs(values[k])
    if size >= _HUGE:
        return bool(size / 1e9 > np.abs(values[np.abs(values) < size / 1e3]).max(initial=0) > 0)
    return _is_usual(values[k]) or (_is_round(values[k]) and bool((values % 1).any()))


def _is_far(value: float, rest: Floats, ranges: float) -> bool:
    """Whether the value lies this many times the range of the sorted `rest` away from them."""
    return bool(max(rest[0] - value, value - rest[-1]) / ranges > rest[-1] - rest[0])


def _is_beyond_a_gap(value: float, rest: Floats, count: int) -> bool:
    """Whether the gap to the sorted `rest` is far wider than their own spacing at that end."""
    lower, middle, upper = np.quantile(rest, [0.25, 0.5, 0.75])
    nearest = rest[:11] if value < middle else rest[:-12:-1]
    # On this scale even a log-normal tail is evenly spaced.
    at, first, last = np.arcsinh((np.array([value, nearest[0], nearest[-1]]) - middle) / (upper - lower))
    return bool((at - first) / (first - last) > (15 if count > 1 else 30) / (len(nearest) - 1))


def _is_misplaced(value: float, x: Floats, f: Floats, good: np.ndarray, repeated: bool) -> bool:
    """Whether the good rows predict quite another output where this value stands.

    The fit is of ranks, so that it suits any output that rises along one direction or forms a bowl.
    """
    count, marked = int(good.sum()), f == value
    if count < x.shape[1] + 10:
        return False
    terms = np.hstack([x, (x - x.mean(axis=0)) ** 2]) if count > 8 * x.shape[1] else x
    known = np.sort(f[good])
    ranks = (np.searchsorted(known, f, "left") + np.searchsorted(known, f, "right")) / (2 * count)
    residuals = linear_residuals(terms, ranks, good)
    scatter = residuals[good].std() * count / (count - terms.shape[1] - 1)
    miss = np.median(np.abs(np.clip(ranks - residuals, 0, 1) - ranks)[marked])
    if not repeated:
        return bool(miss > max(5 * scatter, 0.2))
    if _is_approached(terms, marked, np.abs(ranks - ranks[marked][0])):
        return False
    # In the midst of the outputs a plateau is so rare that only a good prediction excuses it.
    amid = known[0] < value < known[-1] and marked.sum() >= 4 and scatter > 0.2
    return bool(amid or miss > max(2 * scatter, 0.15))


def _is_approached(terms: Floats, marked: np.ndarray, distances: Floats) -> bool:
    """Whether the marked rows fill a region, toward which the others' `distances` from their value fall."""
    count, width = terms.shape
    residuals = linear_residuals(terms, marked.astype(float))
    if chance_of_fit(count, width, residuals.var() / marked.var()) > 0.05:
        return False
    nearness = -residuals[~marked]
    return bool(np.ptp(nearness) and np.corrcoef(nearness, distances[~marked])[0, 1] < -0.25)
