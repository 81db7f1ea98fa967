"""The eigenpairs of a first level's sums with the later levels' changes added, which may be indefinite."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.results import LEADING, ZERO, Subspace
from pdebench.core.samples import Rows, rows_per_chunk, spans
from pdebench.estimators.intervals import Groups, student_factor
from pdebench.estimators.rotated_sums import RotatedSums
from pdebench.estimators.subspace import subspace_from, unseen_errors, widest_gap
from pdebench.estimators.tails import Tail
from pdebench.parallel.resources import serial_blas
from pdebench.sampling.points import REPLICATES

#: An eigenvalue whose interval would reach beyond this share of it is lost in the noise.
_RESOLVED = 0.5


class Pair(NamedTuple):
    """Two levels' samples at the same points, whose number is a multiple of REPLICATES."""

    coarse: Rows
    fine: Rows


def corrected_subspace(
    sums: RotatedSums,
    pairs: Sequence[Pair],
    trace: Tail,
    scales: Floats | None = None,
    further: Floats | float = 0.0,
) -> tuple[Subspace, list[Tail]]:
    """As `subspace_from`. `sums` has the basis of the corrected C, and `scales` weigh several outputs."""
    if not pairs:
        return subspace_from(sums, trace, 0, further=further)
    with serial_blas():
        for pair in pairs:
            sums, unseen = _with_change(sums, pair, scales)
            further = np.hypot(further, unseen)
        assert isinstance(further, np.ndarray)
        resolved, noise = _noise_floor(sums, further[:, 1])
        rank = _rank_of(pairs[-1].fine, scales) if resolved < len(further) else resolved
    space, tails = subspace_from(sums, trace, 0, further=further, resolved=max(resolved, 1))
    return _with_noise_floor(space, max(resolved, 1), noise, rank), tails


def _gradients(rows: Rows, start: int, stop: int, scales: Floats | None) -> Floats:
    """(n, q, m), times the roots of their weights"""
    factors = np.outer(np.sqrt(rows.read("weights", start, stop)), 1.0 if scales is None else scales)
    return rows.read("gradients", start, stop).reshape(*factors.shape, -1) * factors[..., None]


def _with_change(sums: RotatedSums, pair: Pair, scales: Floats | None) -> tuple[RotatedSums, Floats]:
    """Also the (k, 2) standard errors from the change's undrawn terms."""
    count, size, window = len(pair.fine), len(sums.ranges), sums.groups.blocks.shape[1]
    folds, blocks, tails = sums.folds.copy(), sums.groups.blocks.copy(), sums.groups.tails.copy()
    factor, leading, ends = sums.groups.sizes.sum() / count, [], []
    step = REPLICATES * max(1, rows_per_chunk(pair.fine.read("gradients", 0, 1).size) // REPLICATES)
    for start, stop in spans(count, step):
        terms = np.zeros((stop - start, size))
        for sign, rows in zip((-1, 1), pair, strict=True):
            gradients = _gradients(rows, start, stop, scales)
            rotated = gradients.reshape(-1, len(sums.basis)) @ sums.basis[:, :size]
            grouped = rotated.reshape(-1, REPLICATES, gradients.shape[1], size).swapaxes(0, 1)
            corners = grouped[..., :window].reshape(REPLICATES, -1, window)
            blocks += sign * factor * corners.mT @ corners
            for index, fold in enumerate(folds):
                part = grouped[index :: len(folds)].reshape(-1, size)
                fold += sign * factor * (part.T @ part)
            terms += sign * np.square(rotated).reshape(len(terms), -1, size).sum(axis=1)
        tails += factor * terms.reshape(-1, REPLICATES, size).sum(axis=0)[:, window:]
        leading.append(np.abs(terms[:, :LEADING]))
        ends += [terms.min(axis=0), terms.max(axis=0)]
    shapes = [Tail.of(terms) for terms in np.vstack(leading).T]
    # A change has a tail on either side.
    unseen = unseen_errors(np.ptp(ends, axis=0) / count, shapes, REPLICATES)[:, [1, 1]]
    return sums._replace(folds=folds, groups=Groups(sums.groups.sizes, blocks, tails)), unseen


def _noise_floor(sums: RotatedSums, unseen: Floats) -> tuple[int, float]:
    """How many leading eigenvalues stand out of their noise, and the most that it can move the others."""
    sizes, blocks, tails = sums.groups
    window, unit = blocks.shape[1], float(np.abs(blocks).max()) or 1.0  # keeps the squares in range
    factor = unit * student_factor(REPLICATES, REPLICATES) / np.sqrt(REPLICATES)
    block_errors = factor * np.std(blocks / unit / sizes[:, None, None], axis=0, ddof=1)
    tail_errors = factor * np.std(tails / unit / sizes[:, None], axis=0, ddof=1)
    errors = np.hypot(np.append(np.diag(block_errors), tail_errors), 2 * unseen)
    values = np.diag(sums.folds.sum(axis=0)) / sizes.sum()
    resolved = int(np.argmin(np.append(errors < _RESOLVED * values, False)))
    # By Weyl's inequality, with the norm of the noise among the remaining directions
    across = block_errors[resolved:, resolved:][~np.eye(max(window - resolved, 0), dtype=bool)]
    return resolved, float(np.hypot.reduce(np.append(across, errors[resolved:]), initial=0.0))


def _rank_of(rows: Rows, scales: Floats | None) -> int:
    """Of the last level's own C, if its samples are enough to show that this is low. Otherwise m."""
    gradients = _gradients(rows, 0, min(len(rows), 64), scales)
    singular = np.linalg.svd(gradients.reshape(-1, gradients.shape[-1]), compute_uv=False)
    rank = int(np.count_nonzero(singular > np.sqrt(ZERO) * singular[0]))
    return rank if rank < len(gradients) // 2 else gradients.shape[-1]


def _with_noise_floor(space: Subspace, resolved: int, noise: float, rank: int) -> Subspace:
    """Beyond the last level's rank, all that is not resolved is the cheaper levels' noise."""
    values, intervals, dimension = space.eigenvalues.copy(), space.intervals.copy(), space.dimension
    if resolved == len(values):
        return space
    intervals[resolved:, 1] = np.clip(values[resolved:] + noise, ZERO * values[0], intervals[resolved:, 1])
    values[max(resolved, rank) :] = 0.0
    if resolved <= len(space.distances):
        dimension = widest_gap(np.append(values[:resolved], intervals[resolved, 1]))
    with serial_blas():
        covariance = (space.eigenvectors * values) @ space.eigenvectors.T
    return replace(space, covariance=covariance, eigenvalues=values, intervals=intervals, dimension=dimension)
