"""A Gaussian that is the prior but for a few directions. The chains move where it is N(0, I)."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.singular_values import svd

#: A direction whose scores differ from the prior's by a smaller mean square keeps the prior's scale.
_UNINFORMED = 1e-4
_ROUNDING = 1e-14


@dataclass
class Metric:
    centre: Floats
    #: (m, r) orthonormal columns
    directions: Floats
    #: (r,) the standard deviation along each; it is 1 across them
    scales: Floats

    def __post_init__(self) -> None:
        # Products round by the layout, which must thus be that of a restored copy.
        self.directions = np.ascontiguousarray(self.directions)

    @classmethod
    def of_curvature(cls, centre: Floats, root: Floats) -> "Metric":
        """The Gaussian whose precision is I + rootᵀ root."""
        _, values, rows = svd(root)
        kept = values**2 > _UNINFORMED
        return cls(centre, rows[kept].T, 1 / np.hypot(1, values[kept]))

    @classmethod
    def fitted(cls, draws: Floats, forces: Floats) -> "Metric":
        """The Gaussian nearest in Fisher's divergence to draws at which the energy has gradients `forces`.

        Its covariance is the geometric mean of the draws' and the inverse of the forces'. For a Gaussian
        that is exact, however poorly the draws cover it.
        """
        excess = forces - draws
        values, basis = np.linalg.eigh(excess.T @ excess / len(draws))
        basis = basis[:, values > max(_UNINFORMED, _ROUNDING * values[-1])]
        along, pull = draws @ basis, forces @ basis
        mean, mean_pull = along.mean(axis=0), pull.mean(axis=0)
        size = np.sqrt((along.std(axis=0) + 1e-100) / (pull.std(axis=0) + 1e-100))
        root = _power(_covariance((pull - mean_pull) * size), 0.5)
        middle = _power(root @ _covariance((along - mean) / size) @ root, 0.25)
        factor = size[:, None] * np.linalg.solve(root, middle)
        turn, scales, _ = svd(factor)
        return cls(basis @ (mean - factor @ (factor.T @ mean_pull)), basis @ turn, scales)

    @property
    def log_volume(self) -> float:
        return float(np.log(self.scales).sum())

    def scaled(self, vectors: Floats) -> Floats:
        """Times the covariance's symmetric square root."""
        if self._root is not None:
            return vectors @ self._root
        return vectors + (vectors @ self.directions * (self.scales - 1)) @ self.directions.T

    @cached_property
    def _root(self) -> Floats | None:
        """As one matrix, where that is faster."""
        size, rank = self.directions.shape
        if 2 * rank < size:
            return None
        return np.eye(size) + self.directions * (self.scales - 1) @ self.directions.T

    def coloured(self, white: Floats) -> Floats:
        return self.centre + self.scaled(white)

    def whitened(self, points: Floats) -> Floats:
        offsets = points - self.centre
        return offsets + (offsets @ self.directions * (1 / self.scales - 1)) @ self.directions.T


def _covariance(centred: Floats) -> Floats:
    """With a little of the identity, for the directions that too few draws leave out."""
    covariance = centred.T @ centred / len(centred)
    return covariance + np.diag(1e-8 * covariance.diagonal() + 1e-30)


def _power(matrix: Floats, power: float) -> Floats:
    values, vectors = np.linalg.eigh(matrix)
    return vectors * np.maximum(values, _ROUNDING * values.max(initial=0)) ** power @ vectors.T
