"""Gaussian mixtures to draw from in place of N(0, I), and the weights that correct for them."""

from dataclasses import dataclass
from functools import reduce

import numpy as np

from pdebench.core.arrays import Floats


@dataclass(frozen=True)
class Component:
    """N(mean, I), stretched along a few orthonormal directions."""

    share: float
    mean: Floats  # (m,)
    directions: Floats  # (m, k)
    stretches: Floats  # (k,) standard deviations, none below 1, which would leave the weights unbounded

    def place(self, z: Floats) -> Floats:
        return self.mean + z + (z @ self.directions * (self.stretches - 1)) @ self.directions.T

    def log_ratio(self, x: Floats) -> Floats:
        """log(share × this density / that of N(0, I))"""
        along = x @ self.directions - self.mean @ self.directions
        constant = np.log(self.share) - np.log(self.stretches).sum() - self.mean @ self.mean / 2
        return constant + x @ self.mean + along**2 @ (1 - self.stretches**-2) / 2


@dataclass(frozen=True)
class Rotation:
    """An orthogonal map of rows, z + z @ factors[0] @ …. With many inputs, thin factors make it cheap."""

    factors: tuple[Floats, ...]

    @classmethod
    def onto(cls, axes: Floats) -> "Rotation":
        """One that takes the first unit vectors to the orthonormal `axes` (m, k), but for their signs."""
        inputs, count = axes.shape
        if count == inputs:
            return cls((axes.T - np.eye(inputs),))
        from scipy.linalg import lapack

        packed, triangle, _ = lapack.dgeqrt(count, axes)
        reflectors = np.tril(packed, -1) + np.eye(inputs, count)
        return cls((reflectors, -(reflectors @ np.triu(triangle)).T))

    def apply(self, z: Floats) -> Floats:
        return z + reduce(np.matmul, self.factors, z)


@dataclass(frozen=True)
class Proposal:
    components: tuple[Component, ...]
    #: It turns the first Sobol coordinates, which are the most even, to where f varies.
    rotation: Rotation

    def draw(self, choice: Floats, z: Floats) -> tuple[Floats, Floats]:
        """Uniform `choice` (n,) and normal z (n, m) -> points and their likelihood ratios."""
        x = self.rotation.apply(z)
        chosen = np.searchsorted(np.cumsum([part.share for part in self.components[:-1]]), choice, "right")
        for index, part in enumerate(self.components):
            x[chosen == index] = part.place(x[chosen == index])
        return x, np.exp(-np.logaddexp.reduce([part.log_ratio(x) for part in self.components]))
