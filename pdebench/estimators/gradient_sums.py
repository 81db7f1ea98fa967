"""Running sums of weight × ∇f ∇fᵀ, which grow by blocks of samples and merge."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.errors import InputError
from pdebench.core.results import LEADING
from pdebench.core.samples import Outputs, Rows, rows_per_chunk, spans
from pdebench.estimators.eigenpairs import leading_eigenpairs
from pdebench.estimators.intervals import Groups, diagonal_errors, student_factor
from pdebench.parallel.resources import serial_blas

#: Sums in the inputs' own axes keep half of the digits of an eigenvalue that is this share of the largest.
_RESOLVED = 1e-8


class Totals(NamedTuple):
    covariance: Floats  # (m, m) C
    squares: Floats  # (n,) weight × |∇f|², the terms of its trace


class GradientSums:
    """Sample i is summed into group i % `groups`. With a `basis` (m, k), its gradient is projected first."""

    def __init__(self, inputs: int, groups: int = 1, basis: Floats | None = None) -> None:
        size = inputs if basis is None else basis.shape[1]
        self.products = np.zeros((groups, size, size))
        self._inputs, self._basis = inputs, basis
        self._squares: dict[int, Floats] = {}

    def add(self, start: int, rows: Rows) -> None:
        groups = len(self.products)
        with serial_blas(), np.errstate(over="ignore", invalid="ignore"):
            for chunk in weighted_gradients(rows, rows_per_product(self._inputs, self.products.shape[1])):
                chunk = chunk if self._basis is None else chunk @ self._basis
                for offset in range(min(groups, len(chunk))):
                    part = chunk[offset::groups]
                    self.products[(start + offset) % groups] += part.T @ part
                self._squares[start] = np.einsum("ij,ij->i", chunk, chunk)
                start += len(chunk)

    def merge(self, other: "GradientSums") -> None:
        with np.errstate(over="ignore", invalid="ignore"):
            self.products += other.products
        self._squares |= other._squares

    def totals(self, count: int, scale: float = 1.0) -> Totals:
        """Of `count` rows whose weights are `scale` times those that were added. The others have none."""
        squares = np.zeros(count)
        for start, part in self._squares.items():
            squares[start : start + len(part)] = part * scale
        covariance = self._total()
        covariance /= count / scale
        return Totals(covariance, squares)

    def leading_vectors(self, count: int = LEADING) -> Floats:
        """(m, k) the eigenvectors whose eigenvalues the tolerance judges, as far as the sums resolve them."""
        total = self._total()
        total /= np.trace(total) or 1.0
        values, vectors = leading_eigenpairs(total, count)
        return vectors[:, values > _RESOLVED * values.max()]

    def least_error(self, vectors: Floats, count: int, replicates: int) -> float:
        """A lower bound on the `relative_error` of `count` rows: the scatter of the groups along `vectors`.

        The intervals reach at least this far, whatever else widens them.
        """
        groups = len(self.products)
        with serial_blas():
            along = np.einsum("ik,gik->gk", vectors, self.products @ vectors)
        sizes = np.bincount(np.arange(count) % groups)
        errors = diagonal_errors(Groups(sizes, np.zeros((groups, 0, 0)), along / along.sum(axis=0))) * count
        return float(np.expm1(student_factor(groups, replicates) * errors.max(initial=0.0)))

    def _total(self) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            return require_in_range(self.products.sum(axis=0))


def require_in_range(products: Floats) -> Floats:
    if not np.isfinite(np.trace(products)):
        raise InputError("the squares of the gradients overflow; rescale the output")
    return products


def rows_per_product(columns: int, size: int) -> int:
    """For a sum (size, size). With fewer rows, going over the sum would take longer than the products."""
    return max(rows_per_chunk(columns), size * size // (2 * columns))


def weighted_gradients(rows: Rows, step: int) -> Iterator[Floats]:
    for start, stop in spans(len(rows), step):
        yield scaled_gradients(rows, start, stop, np.sqrt(rows.read("weights", start, stop)))


def scaled_gradients(rows: Rows, start: int, stop: int, factors: Floats, outputs: Outputs = None) -> Floats:
    """Each gradient of these rows and outputs times its factor."""
    gradients = rows.read("gradients", start, stop, outputs)
    # Rows from a file are a fresh copy, and touching yet more new memory would cost as much as the sums.
    return np.multiply(gradients, factors[..., None], out=gradients if gradients.flags.owndata else None)
