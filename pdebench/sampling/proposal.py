"""Gaussian mixtures to draw from in place of N(0, I), and the weights that correct for them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pdebench.core.arrays import Floats, Integers

#: Where a reflection changes sides. Not zero, because symmetric problems put rounding noise exactly there.
_REFLECTION_SWITCH = -0.37
LEAST_LOG_WEIGHT = -700.0


@dataclass(frozen=True)
class Component:
    """N(mean, I), stretched along a few orthonormal directions."""

    share: float
    mean: Floats  # (m,)
    directions: Floats  # (m, k)
    #: (k,) standard deviations. Below 1 they leave the weights unbounded, unless a wider component is there.
    stretches: Floats
    #: The standard deviation in all other directions
    width: float = 1.0

    @classmethod
    def unit(cls, share: float, mean: Floats) -> "Component":
        return cls(share, mean, np.zeros((len(mean), 0)), np.ones(0))

    @classmethod
    def centred(cls, share: float, inputs: int, width: float = 1.0) -> "Component":
        return replace(cls.unit(share, np.zeros(inputs)), width=width)

    def scaled(self, factor: float) -> "Component":
        return replace(self, share=self.share * factor)

    def place(self, z: Floats) -> Floats:
        stretched = (z @ self.directions * (self.stretches - self.width)) @ self.directions.T
        return self.mean + self.width * z + stretched

    def log_ratio(self, z: Floats) -> Floats:
        """log(share × this density / that of N(0, I))"""
        along = z @ self.directions - self.mean @ self.directions
        constant = np.log(self.share) - np.log(self.stretches).sum() - self.mean @ self.mean / 2
        ratio = constant + z @ self.mean + along**2 @ (1 - self.stretches**-2) / 2
        if self.width == 1:
            return ratio
        from scipy.spatial.distance import cdist  # which makes no copy of z

        across = cdist(z, self.mean[None], "sqeuclidean")[:, 0] - np.vecdot(along, along)
        others = len(self.mean) - len(self.stretches)
        return ratio + across * (1 - self.width**-2) / 2 - others * np.log(self.width)


def log_ratio(components: Sequence[Component], z: Floats) -> Floats:
    """log(the mixture's density / that of N(0, I))"""
    return np.logaddexp.reduce([part.log_ratio(z) for part in components])


def with_round_shares(components: Sequence[Component]) -> tuple[Component, ...]:
    """Shares in whole parts of a power of two, which every Sobol replicate then divides exactly."""
    count, index = len(components), np.arange(len(components) + 1)
    parts = max(32, 2 ** (2 * count).bit_length())
    # Shares are often exact halves of a part, which must not be rounded by their noise.
    ends = np.floor(parts * np.cumsum([0, *(part.share for part in components)]) + 0.49)
    ends = np.minimum(np.maximum.accumulate(ends - index), parts - count) + index  # each keeps a part
    return tuple(
        replace(part, share=size / parts) for part, size in zip(components, np.diff(ends), strict=True)
    )


@dataclass(frozen=True)
class Rotation:
    """An orthogonal map of rows, z + z @ left @ right. With many inputs, the thin factors make it cheap."""

    left: Floats  # (m, k)
    right: Floats  # (k, m)

    @classmethod
    def onto(cls, axes: Floats, coordinates: Integers) -> "Rotation":
        """One that takes the unit vectors of the first `coordinates` to the orthonormal `axes` (m, k).

        Signs aside, that is. It is a product of reflections, which follow the axes continuously.
        """
        left, right = np.zeros(axes.shape), np.zeros(axes.shape[::-1])
        for k, (axis, coordinate) in enumerate(zip(axes.T, coordinates, strict=False)):
            image = left[coordinate] @ right
            image[coordinate] += 1
            normal = image + (axis if image @ axis > _REFLECTION_SWITCH else -axis)
            left[:, k] = normal + left @ (right @ normal)
            right[k] = -2 * normal / (normal @ normal)
        return cls(left, right)

    def apply(self, z: Floats) -> Floats:
        return z + z @ self.left @ self.right


@dataclass(frozen=True)
class Proposal:
    components: tuple[Component, ...]
    #: It turns the first Sobol coordinates, which are the most even, to where f varies.
    rotation: Rotation | None = None

    def draw(self, choice: Floats, z: Floats) -> tuple[Floats, Floats]:
        """Uniform `choice` (n,) and normal z (n, m) -> points and their likelihood ratios."""
        z = self.rotation.apply(z) if self.rotation else z.copy()
        chosen = np.searchsorted(np.cumsum([part.share for part in self.components[:-1]]), choice, "right")
        for index, part in enumerate(self.components):
            (rows,) = np.nonzero(chosen == index)
            z[rows] = part.place(z[rows])
        # No weight underflows to zero, which marks a row that does not count.
        return z, np.exp(np.maximum(-log_ratio(self.components, z), LEAST_LOG_WEIGHT))
