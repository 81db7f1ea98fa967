"""The Gaussian of the failing inputs, from the curvature of their boundary.

A slight bend in each of many directions hides in the scatter of a few hundred points, but every gradient
shows it. Only the gradients' directions and the margins' signs are used, so a monotone function of f changes
nothing.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.sampling.axes import principal_axes
from pdebench.sampling.proposal import Component

FEWEST_NORMALS, _MOST_NORMALS = 128, 1024
_MOST_AXES = 128
#: An axis needs this share of the slopes' scatter, and a boundary with less than the second is a plane.
_LEAST_AXIS, _FLAT = 0.01, 1e-3
#: A paraboloid must predict all but this share of the variance of slopes that it was not fitted to.
_UNEXPLAINED = 0.25
#: Normals with a smaller cosine to the design point belong to no paraboloid. This share of them may stray.
_FACING, _STRAY = 0.2, 0.02
#: A boundary that would spread the failures more widely wraps round the centre, where the theory fails.
_WIDEST = 2.0
#: The range of the failures' mean distance along the design point's direction
_NEAREST, _FARTHEST = 1.0, 12.0
#: The depth of failure is about exponential, and a Gaussian has to be this much wider to reach its tail.
_EASE = 1.3


class _Paraboloid(NamedTuple):
    """The height tilt·t + ½ tᵀKt, at points t across the design point's direction."""

    tilt: Floats  # (m,)
    #: (m, k) eigenvectors of K, and (k,) their curvatures toward the centre
    axes: Floats
    curvatures: Floats
    #: The curvature in all other directions
    rest: float

    @classmethod
    def fitted(cls, across: Floats, slopes: Floats) -> "_Paraboloid":
        t, turns = across - across.mean(axis=0), slopes - slopes.mean(axis=0)
        axes = principal_axes(turns, min(_MOST_AXES, len(t) // 2), _LEAST_AXIS * float(np.linalg.norm(turns)))
        along = t @ axes
        bend = np.linalg.lstsq(along, turns @ axes)[0]
        curvatures, vectors = np.linalg.eigh((bend + bend.T) / 2)
        left = t - along @ axes.T
        rest = np.sum(left * turns) / np.sum(left**2) if axes.shape[1] < t.shape[1] - 1 else 0.0
        level = cls(np.zeros(t.shape[1]), axes @ vectors, curvatures, float(rest))
        return level._replace(tilt=slopes.mean(axis=0) - level.slopes(across.mean(axis=0)))

    def slopes(self, t: Floats) -> Floats:
        return self.tilt + self.rest * t + (t @ self.axes * (self.curvatures - self.rest)) @ self.axes.T

    def heights(self, t: Floats) -> Floats:
        return np.sum(t * (self.tilt + self.slopes(t)), axis=-1) / 2


@dataclass(frozen=True, kw_only=True)
class BentGaussian(Component):
    """Its points are moved along its first direction to follow a paraboloid. Such a shear keeps volumes.

    Its other directions are the paraboloid's axes, and its mean lies in their span.
    """

    shape: _Paraboloid

    @property
    def log_probability(self) -> float:
        """Of the region, roughly: the weight of the central point."""
        return -float(replace(self, share=1.0).log_ratio(self.place(np.zeros((1, len(self.mean)))))[0])

    def place(self, z: Floats) -> Floats:
        straight = super().place(z)
        return straight - np.outer(self._heights(straight, *self._split(straight)), self.directions[:, 0])

    def log_ratio(self, z: Floats) -> Floats:
        along, across = self._split(z)
        along[:, 0] += self._heights(z, along, across)
        own = (along - self.mean @ self.directions) ** 2 @ self.stretches**-2 + across / self.width**2
        log_volume = np.log(self.stretches).sum() + (z.shape[1] - along.shape[1]) * np.log(self.width)
        return np.log(self.share) - log_volume + (np.vecdot(z, z) - own) / 2

    def _split(self, z: Floats) -> tuple[Floats, Floats]:
        """z along the `directions`, and its squared length across them."""
        along = z @ self.directions
        return along, np.vecdot(z, z) - np.vecdot(along, along)

    def _heights(self, z: Floats, along: Floats, across: Floats) -> Floats:
        shape = self.shape
        return z @ shape.tilt + (along[:, 1:] ** 2 @ shape.curvatures + shape.rest * across) / 2


def bent_gaussian(z: Floats, normals: Floats, fails: np.ndarray, anchor: Floats) -> BentGaussian | None:
    """From points around a design point and their unit normals. None unless a paraboloid explains them."""
    if len(z) < FEWEST_NORMALS or not anchor.any():
        return None
    direction = anchor / np.linalg.norm(anchor)
    z, normals, fails = z[-_MOST_NORMALS:], normals[-_MOST_NORMALS:], fails[-_MOST_NORMALS:]
    facing = normals @ direction > _FACING
    z, normals, fails = z[facing], normals[facing], fails[facing]
    if facing.mean() < 1 - _STRAY or not fails.any():
        return None
    across = z - np.outer(z @ direction, direction)
    slopes = normals / (normals @ direction)[:, None] - direction
    if not _is_quadratic(across, slopes):
        return None
    shape = _Paraboloid.fitted(across, slopes)
    # The boundary is the level that as many points pass as fail.
    level = np.quantile(z @ direction + shape.heights(across), 1 - fails.mean())
    if fails.all():  # they show only that it lies below them
        level = min(level, np.linalg.norm(anchor))
    return _beyond(shape, direction, float(level))


def _is_quadratic(across: Floats, slopes: Floats) -> bool:
    """Whether a paraboloid through three quarters of the slopes predicts the others."""
    if (variance := slopes.var(axis=0).sum()) < _FLAT**2:
        return False
    held = np.arange(len(across)) % 4 == 0
    errors = slopes[held] - _Paraboloid.fitted(across[~held], slopes[~held]).slopes(across[held])
    return bool(np.sum(errors**2) / held.sum() < _UNEXPLAINED * variance)


def _beyond(shape: _Paraboloid, direction: Floats, level: float) -> BentGaussian | None:
    """N(0, I) given that h = z·direction + height passes `level`, by the saddlepoint approximation.

    Weighted by exp(λh), N(0, I) has the covariance (I - λK)⁻¹ across the direction. The depth of failure,
    h - level, is about exponential with the mean 1/λ, which fixes λ. For a plane it is near the level.
    """
    from scipy.optimize import brentq

    others, tilt = len(direction) - 1 - len(shape.curvatures), shape.tilt @ shape.axes
    curvatures = np.append(shape.curvatures, np.full(others, shape.rest))

    def centre(rate: float) -> Floats:
        return rate * tilt / (1 - rate * shape.curvatures)

    def excess(rate: float) -> float:
        height = shape.heights(shape.axes @ centre(rate)) + np.sum(curvatures / (1 - rate * curvatures)) / 2
        return float(rate + height - level - 1 / rate)

    most = 1 / max(curvatures.max() / (1 - _WIDEST**-2), 1 / _FARTHEST)
    if most <= _NEAREST or not excess(_NEAREST) < 0 < excess(most):
        return None
    rate = brentq(excess, _NEAREST, most)
    spreads = (1 - rate * curvatures) ** -0.5
    return BentGaussian(
        1.0,
        (level + 1 / rate) * direction + shape.axes @ centre(rate),
        np.column_stack([direction, shape.axes]),
        np.append(_EASE / rate, spreads[: len(tilt)]),
        float(spreads[-1]) if others else 1.0,
        shape=shape,
    )
