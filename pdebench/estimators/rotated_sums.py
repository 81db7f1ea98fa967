"""The second pass over the gradients, in a basis that nearly diagonalises C, where small sums keep digits."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.results import LEADING
from pdebench.core.samples import Rows, Samples, rows_per_chunk, spans
from pdebench.estimators.eigenpairs import falling_eigenvectors, thin_basis
from pdebench.estimators.gradient_sums import rows_per_product, scaled_gradients
from pdebench.estimators.intervals import Groups
from pdebench.estimators.tails import Tail
from pdebench.parallel.resources import serial_blas

#: Of the subspaces whose errors are estimated
LARGEST_DIMENSION = 10
#: Independent rows are resampled in this many interleaved groups: a prime, to miss any design's period.
BOOTSTRAP_GROUPS = 509
#: Resampling mixes this many leading directions. The rest keep theirs, and only their eigenvalues vary.
_BOOTSTRAP_WINDOW, _JACKKNIFE_WINDOW = 40, 100
#: Cross-validation takes an eigenproblem for each fold: (up to this many inputs, folds).
_FOLDS = ((128, 16), (512, 4), (np.inf, 2))


class RotatedSums(NamedTuple):
    """Σ weight × g gᵀ along the first k columns of `basis`. The other eigenvalues are zero."""

    covariance: Floats  # (m, m) C, in the inputs' own axes
    basis: Floats  # (m, m)
    #: How many gradients there are
    rank: int
    replicates: int
    folds: Floats  # (folds, k, k)
    groups: Groups
    #: (LEADING, n) the terms on the diagonal, of the rows that have weight
    leading: Floats
    ranges: Floats  # (k,) of the terms on the diagonal
    #: (n,) the terms of the trace, of the rows that have weight; only for several outputs
    traces: Floats
    #: How many rows with weight are not in `leading`, which then has the largest terms
    omitted: int = 0

    def tail(self, k: int | np.integer) -> Tail:
        """Of the terms of one of the leading eigenvalues."""
        return Tail.of(self.leading[k], self.omitted, self.folds[:, k, k].sum())


def group_count(count: int, replicates: int) -> int:
    """In how many interleaved groups `count` rows are resampled."""
    return min(count, replicates or BOOTSTRAP_GROUPS)


def second_pass(
    rows: Rows,
    covariance: Floats,
    replicates: int,
    scales: Floats | None = None,
    count: int = 0,
    is_corrected: bool = False,
) -> RotatedSums:
    """Row i is in group i % `count`, by default `group_count`, and each fold is made of whole groups.

    Several outputs need `scales` (q,) for their gradients. A row's term is then the sum of theirs.
    If `covariance` `is_corrected` by other gradients, it may have directions that those of `rows` lack.
    """
    outputs, count = 1 if scales is None else len(scales), count or group_count(len(rows), replicates)
    rank, has_weight = len(rows) * outputs, rows.read("weights", 0, len(rows)) > 0
    rank = max(rank, len(covariance)) if is_corrected else rank
    size = min(len(covariance), max(rank, LARGEST_DIMENSION + 1))
    window = min(size, _JACKKNIFE_WINDOW if replicates else _BOOTSTRAP_WINDOW)
    fold_count = min(count, next(folds for most, folds in _FOLDS if size <= most))
    folds, blocks = np.zeros((fold_count, size, size)), np.zeros((count, window, window))
    blocks_are_folds = (fold_count, size) == (count, window)
    diagonals, leading = np.zeros((count, size)), np.empty((min(size, LEADING), has_weight.sum()))
    least, largest, kept = np.full(size, np.inf), np.zeros(size), 0
    traces = np.empty(0 if scales is None else leading.shape[1])
    with serial_blas():
        if is_thin := rank < len(covariance):
            basis, rows = _in_thin_basis(rows, scales, rank, size)
            scales = None if scales is None else np.ones(outputs)
        else:
            basis = falling_eigenvectors(covariance)
        step = count * max(1, rows_per_product(outputs * size, size) // count)
        for start, stop in spans(len(rows), step):
            terms = None
            for chunk in _chunks(rows, start, stop, scales, rows_per_chunk(step * size)):
                rotated = np.zeros((len(chunk), -(-(stop - start) // count) * count, size))
                if is_thin:
                    rotated[:, : stop - start] = chunk
                else:
                    np.matmul(chunk, basis, out=rotated[:, : stop - start])
                grouped = rotated.reshape(-1, count, size).swapaxes(0, 1)
                blocks += grouped[..., :window].mT @ grouped[..., :window]
                if not blocks_are_folds:
                    for index, fold in enumerate(folds):
                        part = grouped[index::fold_count].reshape(-1, size)
                        fold += part.T @ part
                np.square(rotated, out=rotated)
                squares = rotated[0] if len(rotated) == 1 else rotated.sum(axis=0)
                terms = squares if terms is None else terms + squares
            assert terms is not None
            diagonals += terms.reshape(-1, count, size).sum(axis=0)
            terms, counted = terms[: stop - start], has_weight[start:stop]
            terms = terms if counted.all() else terms[counted]
            leading[:, kept : kept + len(terms)] = terms[:, :LEADING].T
            if scales is not None:
                traces[kept : kept + len(terms)] = terms.sum(axis=1)
            kept += len(terms)
            least = np.minimum(least, terms.min(axis=0, initial=np.inf))
            largest = np.maximum(largest, terms.max(axis=0, initial=0))
    groups = Groups(np.bincount(np.arange(len(rows)) % count), blocks, diagonals[:, window:])
    folds = blocks if blocks_are_folds else folds
    return RotatedSums(covariance, basis, rank, replicates, folds, groups, leading, largest - least, traces)


def _chunks(rows: Rows, start: int, stop: int, scales: Floats | None, most: int) -> Iterator[Floats]:
    """(outputs, rows, m) gradients times the roots of their weights, for `most` outputs at a time."""
    roots = np.sqrt(rows.read("weights", start, stop))
    if scales is None:
        yield scaled_gradients(rows, start, stop, roots)[None]
        return
    for first, last in spans(len(scales), most):
        factors = np.outer(roots, scales[first:last])
        yield scaled_gradients(rows, start, stop, factors, slice(first, last)).swapaxes(0, 1)


def _in_thin_basis(rows: Rows, scales: Floats | None, rank: int, size: int) -> tuple[Floats, Rows]:
    """The basis, and rows of weight 1 that hold the weighted gradients along its first `size` columns."""
    gradients = next(_chunks(rows, 0, len(rows), scales, rank)).swapaxes(0, 1)
    basis, along = thin_basis(gradients.reshape(rank, -1))
    along = np.pad(along, ((0, 0), (0, size - rank))).reshape(len(rows), -1, size)
    nothing = np.empty((len(rows), 0))
    return basis, Samples(nothing, nothing, along[:, 0] if scales is None else along, np.ones(len(rows)))
