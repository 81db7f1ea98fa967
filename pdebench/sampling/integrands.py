"""The functions whose means a run estimates, each over its estimate so far, for judging where to sample.

Integrand k is |∇f|² with the k leading eigenvectors projected out, over eigenvalue k + 1.
The last two are |f - mean| and its square. Values are logarithms, as they may span hundreds of decades.
"""

from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.results import LEADING, ZERO
from pdebench.sampling.axes import principal_axes, ranked

#: The variance's terms may be this many times larger than the others' before they count as alike.
_VARIANCE_ALLOWANCE = 8.0
#: Differences of f below this share of it are rounding error.
_ROUNDING = 1e-9
_LEAST_PART = 1e-5
_TINY = 1e-300


class Evaluated(NamedTuple):
    """Points as `to_gaussian` gives them, with f and its gradients by the normalised inputs."""

    z: Floats
    f: Floats
    gradients: Floats
    log_weights: Floats

    def take(self, rows: np.ndarray | slice) -> "Evaluated":
        return Evaluated(*(column[rows] for column in self))

    def join(self, *others: "Evaluated") -> "Evaluated":
        return Evaluated(*map(np.concatenate, zip(self, *others, strict=True)))

    @property
    def log_density(self) -> Floats:
        """Of N(0, I), relative to its centre"""
        return -0.5 * np.einsum("ij,ij->i", self.z, self.z)


def unit_rows(vectors: Floats) -> tuple[Floats, Floats]:
    """Each row over its length, and the logarithm of that length, with no overflow."""
    scale = np.maximum(np.abs(vectors).max(axis=1), _TINY)
    scaled = vectors / scale[:, None]
    length = np.maximum(np.linalg.norm(scaled, axis=1), _TINY)
    return scaled / length[:, None], np.log(scale) + np.log(length)


class Integrands:
    def __init__(self, drawn: Evaluated, probes: Evaluated) -> None:
        """Means come from `drawn` rows, whose weights sum to about 1, and from `probes`."""
        from scipy.special import logsumexp, softmax

        # Probes are weighted as if drawn from unit Gaussians on all of them, so a hump counts once.
        density = probes.log_density
        crowding = logsumexp(probes.z @ probes.z.T + density + density[:, None], axis=1)
        rows = drawn.join(probes._replace(log_weights=density - crowding))

        directions, log_lengths = unit_rows(rows.gradients)
        log_terms = 2 * log_lengths + rows.log_weights
        rooted = directions * np.sqrt(softmax(log_terms))[:, None]
        axes = principal_axes(rooted, LEADING, np.sqrt(ZERO))
        self.axes = axes[:, : LEADING - 1]
        # The eigenvalues, as shares of their sum. The first zero stands for directions not yet seen.
        shares = np.append(np.sum((rooted @ axes) ** 2, axis=0), ZERO)[:LEADING]

        self._mean = softmax(rows.log_weights) @ rows.f
        self._least_deviation = _ROUNDING * abs(self._mean) + _TINY
        deviation, variance = logsumexp(self._log_deviations(rows.f) + rows.log_weights[:, None], axis=0)
        self._log_means = np.append(
            logsumexp(log_terms) + np.log(shares), [deviation, variance + np.log(_VARIANCE_ALLOWANCE)]
        )

    def log_values(self, rows: Evaluated) -> Floats:
        """(n, integrands)"""
        directions, log_lengths = unit_rows(rows.gradients)
        squares = 2 * log_lengths[:, None] + np.log(np.maximum(self._left_over(directions), _TINY))
        return np.hstack([squares, self._log_deviations(rows.f)]) - self._log_means

    def log_gradient_values(self, rows: Evaluated) -> Floats:
        """The columns of `log_values` that belong to eigenvalues."""
        return self.log_values(rows)[:, :-2]

    def largest_part(self, rows: Evaluated) -> Floats:
        """What is left of each gradient in the largest of its integrands that rounding has spared."""
        resolved = self._left_over(unit_rows(rows.gradients)[0]) > _LEAST_PART**2
        integrand = ranked(np.where(resolved, self.log_gradient_values(rows), -np.inf))[:, :1]
        removed, part = np.arange(self.axes.shape[1]) < integrand, rows.gradients
        for _ in range(2):  # the second pass removes the rounding error of the first
            part = part - (part @ self.axes * removed) @ self.axes.T
        return part

    def _left_over(self, vectors: Floats) -> Floats:
        """(n, axes + 1) squared lengths with 0, 1, … axes projected out, summed so that nothing cancels."""
        along = vectors @ self.axes
        rest = vectors - along @ self.axes.T
        parts = np.column_stack([along**2, np.einsum("ij,ij->i", rest, rest)])
        return np.cumsum(parts[:, ::-1], axis=1)[:, ::-1]

    def _log_deviations(self, f: Floats) -> Floats:
        return np.log(np.abs(f - self._mean) + self._least_deviation)[:, None] * [1, 2]
