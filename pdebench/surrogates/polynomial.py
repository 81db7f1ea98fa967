"""Least-squares polynomials in a few variables."""

import math

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.singular_values import pseudo_inverse


def term_count(variables: int, degree: int) -> int:
    return math.comb(variables + degree, degree)


class Polynomial:
    """A weighted fit of values (k,) at points (k, n) in about [-1, 1]ⁿ, with weights (k,) of mean 1."""

    def __init__(self, points: Floats, values: Floats, weights: Floats, degree: int) -> None:
        self.description = f"polynomial of degree {degree}"
        self._degree = degree
        self._offset = values.mean()
        scale = np.sqrt(weights)
        system = np.column_stack([self._basis(points), values - self._offset]) * scale[:, None]
        triangle = np.linalg.qr(system, mode="r")
        # Inputs with few distinct levels leave high degrees undetermined.
        self._inverse = pseudo_inverse(triangle[:-1, :-1], 1e-10)
        self._coefficients = self._inverse @ triangle[:-1, -1]

    def _basis(self, points: Floats) -> Floats:
        """(k, terms) products of Legendre polynomials, extended by one variable at a time."""
        powers = np.arange(self._degree + 1)
        basis, *others = (np.polynomial.legendre.legvander(values, self._degree).T for values in points.T)
        degrees = powers
        for legendre in others:
            term, power = np.nonzero(degrees[:, None] + powers <= self._degree)
            basis, degrees = basis[term] * legendre[power], degrees[term] + power
        return basis.T

    def __call__(self, points: Floats) -> Floats:
        return self._offset + self._basis(points) @ self._coefficients

    def spread(self, points: Floats) -> Floats:
        """The standard deviation of a new value about the fit, in units of the residual's."""
        return np.sqrt(1 + np.sum((self._basis(points) @ self._inverse) ** 2, axis=1))
