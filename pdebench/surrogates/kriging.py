"""Universal kriging in a few variables: a linear trend, a Gaussian kernel and a nugget.

The nugget stands for the inactive variables. The kernel is expanded on a few well-spread centres (Nyström),
so the cost is linear in the rows; with fewer rows than centres the expansion is exact.
"""

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.singular_values import pseudo_inverse

#: Correlation lengths to try, smoothest first, for points in [-1, 1]ⁿ
LENGTHS = (2.0, 1.0, 0.5, 0.25, 0.12)
_NUGGETS = np.logspace(-10, 6, 65)


def _kernel(first: Floats, second: Floats) -> Floats:
    from scipy.spatial.distance import cdist

    return np.exp(-0.5 * cdist(first, second, "sqeuclidean"))


def _farthest_first(points: Floats, count: int) -> Floats:
    """Up to `count` of the points, each as far as possible from those before it."""
    coordinates = np.ascontiguousarray(points.T)
    chosen, gaps = [0], np.full(len(points), np.inf)
    while len(chosen) < count:
        gaps = np.minimum(gaps, np.sum((coordinates - coordinates[:, chosen[-1:]]) ** 2, axis=0))
        if gaps.max() == 0:
            break
        chosen.append(int(gaps.argmax()))
    return points[chosen]


def _likeliest_nugget(features: Floats, values: Floats, freedom: int) -> float:
    """Restricted maximum likelihood, given features (k, r) and values (k,) with the trend projected out."""
    strengths, modes = np.linalg.eigh(features.T @ features)
    strengths = np.maximum(strengths, 0)
    total = values @ values
    explained = np.sum((values @ features @ modes) ** 2 / (strengths + _NUGGETS[:, None]), axis=1)
    misfit = np.maximum(total - explained, 1e-13 * total + np.finfo(float).tiny)
    deviance = freedom * np.log(misfit) + np.log1p(strengths / _NUGGETS[:, None]).sum(axis=1)
    return float(_NUGGETS[deviance.argmin()])


class Kriging:
    """A weighted fit of values (k,) at points (k, n), with weights (k,) of mean 1 and lengths (n,)."""

    def __init__(self, points: Floats, values: Floats, weights: Floats, lengths: Floats) -> None:
        self.description = "kriging"
        self._lengths = lengths
        self._trend_terms = trend_terms = points.shape[1] + 1
        self._centres = _farthest_first(points / lengths, 32 if trend_terms == 2 else 128)
        strengths, modes = np.linalg.eigh(_kernel(self._centres, self._centres))
        kept = strengths > 1e-13 * strengths[-1]
        self._whitening = modes[:, kept] / np.sqrt(strengths[kept])

        self._offset = values.mean()
        system = np.column_stack([self._basis(points), values - self._offset]) * np.sqrt(weights)[:, None]
        triangle = np.linalg.qr(system, mode="r")
        detrended = triangle[trend_terms:, trend_terms:]
        self._nugget = _likeliest_nugget(detrended[:, :-1], detrended[:, -1], len(points) - trend_terms)
        prior = np.sqrt(self._nugget) * np.eye(system.shape[1] - 1)[trend_terms:]
        self._inverse = pseudo_inverse(np.vstack([triangle[:, :-1], prior]), 1e-12)
        self._coefficients = self._inverse[:, : len(triangle)] @ triangle[:, -1]

    def _basis(self, points: Floats) -> Floats:
        features = _kernel(points / self._lengths, self._centres) @ self._whitening
        return np.column_stack([np.ones(len(points)), points, features])

    def __call__(self, points: Floats) -> Floats:
        trend, process = np.split(self._coefficients, [self._trend_terms])
        correction = _kernel(points / self._lengths, self._centres) @ (self._whitening @ process)
        return self._offset + trend[0] + points @ trend[1:] + correction

    def spread(self, points: Floats) -> Floats:
        """The standard deviation of a new value about the fit, in units of the nugget's."""
        basis = self._basis(points)
        beyond_centres = np.maximum(1 - np.sum(basis[:, self._trend_terms :] ** 2, axis=1), 0)
        return np.sqrt(1 + np.sum((basis @ self._inverse) ** 2, axis=1) + beyond_centres / self._nugget)
