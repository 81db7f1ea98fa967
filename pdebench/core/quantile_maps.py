"""Truncated normal, triangular and beta inputs as functions of a standard normal z: x = F⁻¹(Φ(z)).

Unlike a map from a uniform variable, this has a bounded slope where the density falls to zero, so C is
finite. Each end is reckoned from its own bound and tail, which keeps the digits of x and z there.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import numpy as np
from scipy import special

from pdebench.core.arrays import Floats
from pdebench.core.random_input import Input

_LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)
#: Where a bound is 0, x keeps this far from it, so that dx/dz does not underflow.
_LEAST_GAP = 1e-250
#: A smaller chance counts as this one, unless its logarithm is at hand.
_LEAST_CHANCE = 1e-290
#: How far a bound may move, relatively, when it is computed or written with 15 digits
_ROUNDING = 1e-14
#: Within this share of a normal density's scale, series take over from differences that would cancel.
_NEAR = 1e-3


class QuantileMap(ABC):
    """Several inputs of one kind. Arrays have a last axis for them."""

    def __init__(self, inputs: Sequence[Input]) -> None:
        self.lower, self.upper, *self.shape = np.array([(i.a, i.b, *i.shape) for i in inputs], float).T
        self.width = self.upper - self.lower
        sizes = np.abs(np.nan_to_num([self.lower, self.upper], posinf=0, neginf=0))
        gaps = np.maximum(np.spacing(sizes), _LEAST_GAP)
        self._inside = self.lower + gaps[0], self.upper - gaps[1]
        self._slack = _ROUNDING * sizes.max(axis=0)

    @np.errstate(all="ignore")
    def to_physical(self, z: Floats) -> Floats:
        """Never a bound itself, where z would be infinite."""
        return np.clip(self._quantile(z), *self._inside)

    @np.errstate(all="ignore")
    def to_normalised(self, x: Floats) -> Floats:
        """Finite on a bound, and NaN beyond it."""
        below, above = self._log_tails(np.clip(x, *self._inside))
        z = special.ndtri_exp(np.minimum(below, above))
        is_within = (self.lower - self._slack <= x) & (x <= self.upper + self._slack)
        return np.where(is_within, np.where(below < above, z, -z), np.nan)

    @np.errstate(all="ignore")
    def stretch(self, x: Floats) -> Floats:
        """dx/dz = φ(z) / density(x)"""
        log_normal = -0.5 * self.to_normalised(x) ** 2 - _LOG_ROOT_TWO_PI
        return np.exp(log_normal - self.log_density(np.clip(x, *self._inside)))

    @abstractmethod
    def log_density(self, x: Floats) -> Floats: ...

    @abstractmethod
    def _quantile(self, z: Floats) -> Floats: ...

    @abstractmethod
    def _log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        """The logarithms of the chances below and above x. Only the smaller need be accurate."""


class TruncatedNormalMap(QuantileMap):
    def __init__(self, inputs: Sequence[Input]) -> None:
        super().__init__(inputs)
        self._mean, self._std = self.shape
        self._start, self._end = (np.array([self.lower, self.upper]) - self._mean) / self._std
        with np.errstate(all="ignore"):
            self._log_kept = _log_normal_chance(self._start, self._end, self.width / self._std)

    def log_density(self, x: Floats) -> Floats:
        t = (x - self._mean) / self._std
        return -0.5 * t**2 - _LOG_ROOT_TWO_PI - self._log_kept - np.log(self._std)

    def _quantile(self, z: Floats) -> Floats:
        # For z > 0 the problem is mirrored, so that t always rises from `a`.
        sign, bound = np.where(z > 0, -1.0, 1.0), np.where(z > 0, self.upper, self.lower)
        a = np.where(z > 0, -self._end, self._start)
        log_chance, log_tail = special.log_ndtr(-np.abs(z)) + self._log_kept, special.log_ndtr(-np.abs(a))
        less, more = log_tail + np.log1p(-np.exp(log_chance - log_tail)), np.logaddexp(log_tail, log_chance)
        t = np.where(a > 0, -1, 1) * special.ndtri_exp(np.where(a > 0, less, more))
        d = np.exp(log_chance + 0.5 * a**2 + _LOG_ROOT_TWO_PI)
        gap = d * (1 + d * (a / 2 + d * ((1 + 2 * a**2) / 6 + d * a * (7 + 6 * a**2) / 24)))
        is_near = d * (1 + np.abs(a)) < _NEAR
        return np.where(is_near, bound + sign * self._std * gap, self._mean + sign * self._std * t)

    def _log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        t = (x - self._mean) / self._std
        return (
            _log_normal_chance(self._start, t, (x - self.lower) / self._std) - self._log_kept,
            _log_normal_chance(t, self._end, (self.upper - x) / self._std) - self._log_kept,
        )


def _log_normal_chance(a: Floats, b: Floats, gap: Floats) -> Floats:
    """log(Φ(b) - Φ(a)), where `gap` is b - a with all its digits."""
    low, high = special.log_ndtr(np.where(a > 0, -b, a)), special.log_ndtr(np.where(a > 0, -a, b))
    middle = a + gap / 2
    narrow = np.log(gap) - 0.5 * middle**2 - _LOG_ROOT_TWO_PI + gap**2 * (middle**2 - 1) / 24
    return np.where(gap * (1 + np.abs(a)) < _NEAR, narrow, high + np.log(-np.expm1(low - high)))


class TriangularMap(QuantileMap):
    def __init__(self, inputs: Sequence[Input]) -> None:
        super().__init__(inputs)
        #: The shares of the width, and so of the chance, below and above the mode
        self._left, self._right = np.diff([self.lower, *self.shape, self.upper], axis=0) / self.width

    def log_density(self, x: Floats) -> Floats:
        rising, falling = (x - self.lower) / self._left, (self.upper - x) / self._right
        return np.log(2 * np.minimum(rising, falling)) - 2 * np.log(self.width)

    def _quantile(self, z: Floats) -> Floats:
        near, log_chance = np.where(z > 0, self._right, self._left), special.log_ndtr(-np.abs(z))
        chance = np.exp(log_chance)
        q = near + (1 - near) * chance
        t = np.where(chance < near, np.sqrt(near) * np.exp(log_chance / 2), q / (1 + np.sqrt(1 - q)))
        return np.where(z > 0, self.upper - self.width * t, self.lower + self.width * t)

    def _log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        def log_tail(t: Floats, near: Floats) -> Floats:
            past_mode = (t * (2 - t) - near) / (1 - near)
            return np.where(t <= near, 2 * np.log(t) - np.log(near), np.log(past_mode))

        below, above = (x - self.lower) / self.width, (self.upper - x) / self.width
        return log_tail(below, self._left), log_tail(above, self._right)


class BetaMap(QuantileMap):
    def __init__(self, inputs: Sequence[Input]) -> None:
        super().__init__(inputs)
        self._log_beta = special.betaln(*self.shape)
        self._middle_z = self.to_normalised(self.lower + self.width / 2)

    def log_density(self, x: Floats) -> Floats:
        alpha, beta = self.shape
        below, above = np.log((x - self.lower) / self.width), np.log((self.upper - x) / self.width)
        return (alpha - 1) * below + (beta - 1) * above - self._log_beta - np.log(self.width)

    def _shapes(self, mirrored: np.ndarray) -> tuple[Floats, Floats]:
        alpha, beta = self.shape
        return np.where(mirrored, beta, alpha), np.where(mirrored, alpha, beta)

    def _quantile(self, z: Floats) -> Floats:
        mirrored = z > self._middle_z
        (p, q), z = self._shapes(mirrored), np.where(mirrored, -z, z)
        # Right by the bound the chance is t^p / (p B), to rounding.
        t = np.exp((special.log_ndtr(z) + np.log(p) + self._log_beta) / p)
        chance, is_far = np.maximum(special.ndtr(-np.abs(z)), _LEAST_CHANCE), ~_is_by_bound(t, q)
        for inverse, part in (special.betaincinv, is_far & (z <= 0)), (special.betainccinv, is_far & (z > 0)):
            t[part] = inverse(p[part], q[part], chance[part])
        return np.where(mirrored, self.upper - self.width * t, self.lower + self.width * t)

    def _log_tails(self, x: Floats) -> tuple[Floats, Floats]:
        mirrored = x - self.lower > self.upper - x
        (p, q), t = self._shapes(mirrored), np.minimum(x - self.lower, self.upper - x) / self.width
        near = special.betainc(p, q, t)
        far = 1 - near
        part = far < 0.01
        far[part] = special.betaincc(p[part], q[part], t[part])
        near, far = np.log(np.maximum([near, far], _LEAST_CHANCE))
        near = np.where(_is_by_bound(t, q), p * np.log(t) - np.log(p) - self._log_beta, near)
        return np.where(mirrored, far, near), np.where(mirrored, near, far)


def _is_by_bound(t: Floats, q: Floats) -> np.ndarray:
    return t * (1 + q) < 1e-16


_MAPS: dict[str, type[TruncatedNormalMap | TriangularMap | BetaMap]] = {
    "truncnormal": TruncatedNormalMap,
    "triangular": TriangularMap,
    "beta": BetaMap,
}


def quantile_maps(inputs: Sequence[Input]) -> list[tuple[list[int], QuantileMap]]:
    """For each kind among the inputs, its columns and its map."""
    columns = {kind: [k for k, item in enumerate(inputs) if item.distribution == kind] for kind in _MAPS}
    return [(own, _MAPS[kind]([inputs[k] for k in own])) for kind, own in columns.items() if own]
