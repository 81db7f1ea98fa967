"""Looking for changes of f that no gradient shows, because f makes them in steps."""

from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.model import Model
from pdebench.core.samples import Samples

_HALVINGS = 12
#: Over the last few halvings a continuous change falls by 2 to this power, and a jump does not fall.
_LAST = 3
_MOST_PAIRED = 512


def hidden_inputs(model: Model, rows: Samples, least: float) -> list[str]:
    """The inputs whose derivatives are all zero, if moving them changes f by more than `least`."""
    idle = ~rows.gradients.any(axis=0)
    if not idle.any():
        return []
    moved = np.where(idle, [rows.x.min(axis=0), rows.x.max(axis=0)], rows.x[0])
    if np.abs(model.values(moved) - rows.f[0]).max() <= least + 1e-9 * abs(rows.f[0] - np.median(rows.f)):
        return []
    trends = np.abs((rows.f - rows.f.mean()) @ rows.x) * idle
    return [
        model.inputs.names[k] for k in np.argsort(-trends)[:5] if idle[k] and trends[k] >= trends.max() / 2
    ]


class _Pairs(NamedTuple):
    """Lines between samples."""

    starts: Samples
    ends: Samples
    slopes: Floats  # (2, pairs) at both ends
    #: How far the gradients fail to explain the difference in f; 0 if by no more than the least jump
    scores: Floats


def _pairs(rows: Samples, least: float) -> _Pairs:
    rows = rows[-_MOST_PAIRED:]
    squares = np.einsum("ij,ij->i", rows.x, rows.x)
    distances = squares[:, None] + squares - 2 * rows.x @ rows.x.T
    np.fill_diagonal(distances, np.inf)
    # Near pairs see through curvature, and far ones are likelier to have a jump between them.
    indices = np.arange(len(rows))
    rows, others = rows[np.tile(indices, 2)], rows[np.r_[distances.argmin(axis=1), np.roll(indices, 1)]]
    chords, rises = others.x - rows.x, others.f - rows.f
    slopes = np.array([np.einsum("ij,ij->i", ends.gradients, chords) for ends in (rows, others)])
    # Where f only bends or has a kink, the rise lies between those that the two ends' slopes give.
    unexplained = np.abs(rises - np.clip(rises, slopes.min(axis=0), slopes.max(axis=0)))
    scores = np.where(unexplained > least, unexplained / (np.ptp(slopes, axis=0) + least), 0)
    return _Pairs(rows, others, slopes, scores)


def suspicion(rows: Samples, least: float) -> float:
    """How strongly the samples alone point to a jump of more than `least`."""
    return float(_pairs(rows, least).scores.max())


def find_jump(model: Model, rows: Samples, least: float) -> tuple[Floats, float] | None:
    """A point where f jumps by more than `least`, and by how much.

    Bisects the line between the two samples whose gradients least explain their difference in f.
    """
    rows, others, slopes, scores = _pairs(rows, least)
    if not scores.any():
        return None
    row = scores.argmax()
    first, last = slopes[:, row]

    def residual(t: float, f: float) -> float:
        return f - rows.f[row] - first * t - (last - first) * t**2 / 2

    low, high = (0.0, 0.0), (1.0, residual(1, others.f[row]))
    sizes = []
    for _ in range(_HALVINGS):
        t = (low[0] + high[0]) / 2
        point = rows.x[row] + t * (others.x[row] - rows.x[row])
        middle = t, residual(t, model.values(point[None])[0])
        low, high = max((low, middle), (middle, high), key=lambda half: abs(half[1][1] - half[0][1]))
        sizes.append(abs(high[1] - low[1]))
        if sizes[-1] <= least:
            return None
    return (point, sizes[-1]) if sizes[-1] > 0.7 * sizes[-1 - _LAST] else None
