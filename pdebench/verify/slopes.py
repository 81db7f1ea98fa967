"""Comparing a gradient with the values of f on a short line through its point."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.model import Model
from pdebench.core.samples import Samples

#: In the order tried. Long ones rise above noise, and short ones stay clear of kinks and curvature.
_STEPS = 0.007 * 10 ** np.array([0, 1, -1, 0.5, -2, -3])
#: Only this many points, the worst, get more than the first step.
_LOOKED_INTO = 2


class SlopeTolerance(NamedTuple):
    """The error allowed in a slope: the larger of two shares."""

    of_itself: float
    #: An error where the gradient is small does little to C.
    of_the_largest: float


class Mismatch(NamedTuple):
    """At point `row`, no step confirmed the slope that the gradient gives."""

    row: int
    claimed: float
    #: The slope of the values; None if they are too noisy or rough to contradict the gradient
    measured: float | None


def mismatches(model: Model, rows: Samples, accuracy: SlopeTolerance, shared: bool) -> Iterator[Mismatch]:
    """Two values of f for each of the rows, and up to ten more for each of two that disagree.

    If the values are to be `shared` with other outputs, each line depends on nothing but its point.
    """
    x, f, gradients = rows.x, rows.f, rows.gradients
    directions = _within_bounds(_by_point(x) if shared else _directions(gradients), x, model.inputs.bounded)
    terms = gradients * directions
    claimed = terms.sum(axis=1)
    sizes = np.maximum(np.abs(claimed), np.hypot.reduce(np.abs(terms), axis=1))
    allowed = np.maximum(accuracy.of_itself * sizes, accuracy.of_the_largest * sizes.max())

    def changes(rows: slice, step: float) -> Floats:
        """(2, rows): from x to a step ahead, and to a step behind."""
        offsets = step * directions[rows]
        points = np.concatenate([x[rows] + offsets, x[rows] - offsets])
        return model.values(points).reshape(2, -1) - f[rows]

    def excess(change: Floats, step: float, rows: slice) -> Floats:
        return np.abs((change[0] - change[1]) / (2 * step) - claimed[rows]) - allowed[rows]

    first = changes(slice(None), _STEPS[0])
    misses = excess(first, _STEPS[0], slice(None))
    for row in np.argsort(-misses)[: min(_LOOKED_INTO, int((misses > 0).sum()))]:
        one, ladder = slice(row, row + 1), [first[:, [row]]]
        for step in _STEPS[1:]:
            ladder.append(changes(one, step))
            # Among several tries noise could agree by chance, but then the two sides would differ.
            if excess(ladder[-1], step, one) <= 0 and abs(ladder[-1].sum()) <= 4 * step * allowed[row]:
                break
        else:
            measured = _contradiction(np.hstack(ladder), f[row], claimed[row], allowed[row])
            yield Mismatch(int(row), claimed[row], measured)


def _directions(gradients: Floats) -> Floats:
    """Every input moves, so that any wrong derivative shows. Some go uphill, where a wrong scale does."""
    random = np.random.default_rng(len(gradients))
    signs = random.choice([-1.0, 1.0], gradients.shape)
    signs[::3] = np.where(gradients[::3], np.sign(gradients[::3]), signs[::3])
    return signs * random.uniform(0.4, 1, gradients.shape)


def _by_point(x: Floats) -> Floats:
    randoms = (np.random.default_rng(int(1e4 * np.linalg.norm(point))) for point in x)
    return np.array(
        [each.choice([-1.0, 1.0], x.shape[1]) * each.uniform(0.4, 1, x.shape[1]) for each in randoms]
    )


def _within_bounds(directions: Floats, x: Floats, bounded: Floats) -> Floats:
    directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
    room = np.where(bounded, 0.99 * (1 - np.abs(x)) / _STEPS.max(), np.inf)
    return np.clip(directions, -room, room)


def _contradiction(changes: Floats, f: float, claimed: float, allowed: float) -> float | None:
    """The slope of the values, if some step measures it well enough to rule out the claimed one."""
    order = np.argsort(_STEPS)
    steps, (ahead, behind) = _STEPS[order], changes[:, order]
    slopes = (ahead - behind) / (2 * steps)
    # Curvature, kinks and noise all show as a bend, and the noise at shorter steps is there at longer ones.
    noise = np.maximum.accumulate(np.abs(ahead + behind)) + 4 * np.spacing(abs(f))
    if not (ahead[0] and behind[0]):  # f is rounded, and at best to the least change that it shows
        gaps = np.diff(np.unique([0, *ahead, *behind]))
        noise += gaps.min() if gaps.size else 1e-3 * abs(f)
    errors = noise[1:] / steps[1:] + np.abs(np.diff(slopes))
    best = 1 + errors[1:].argmin()  # two shorter steps must vouch for the noise
    slope = float(slopes[1 + best])
    return slope if abs(slope - claimed) > allowed + 3 * errors[best] else None
