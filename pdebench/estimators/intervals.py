"""95% intervals for eigenvalues, and the spread of subspaces, by resampling independent groups of samples."""

from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.results import ZERO
from pdebench.estimators.eigenpairs import leading_of_low_rank

BOOTSTRAP_REPLICATES = 1000
#: Later eigenvalues are too costly to cross-validate, and are only known to lie below the earlier ones.
_MOST_VALIDATED = 512
_ROUNDING = 1e-12
#: A held-out value is noisiest where it differs most, so intervals go this many times as far.
_BIAS_ALLOWANCE = 1.5


class Groups(NamedTuple):
    """Each group's Σ g gᵀ in the eigenvectors' basis: a leading block, and the rest of the diagonal."""

    #: (groups,) their numbers of rows, which failures make fractional
    sizes: Integers | Floats
    blocks: Floats  # (groups, k, k)
    tails: Floats  # (groups, m - k)


class Spread(NamedTuple):
    intervals: Floats  # (m, 2)
    distances: Floats  # (resamples, depth) from the estimated subspaces of dimension 1..depth


def student_factor(count: int, replicates: int) -> float:
    """How many standard errors of the mean of `count` terms make a 95% interval.

    The errors of Sobol replicates are skewed, so theirs is a 97% interval in name.
    """
    from scipy.special import stdtrit

    return float(stdtrit(max(count - 1, 1), 0.985 if replicates else 0.975))


def bootstrap(
    groups: Groups, eigenvalues: Floats, depth: int, seed: int, resamples: int = BOOTSTRAP_REPLICATES
) -> Spread:
    """Percentile intervals, stretched where need be to hold the estimate."""
    count = len(groups.sizes)
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), resamples)
    values, vectors = _resampled_eigenpairs(groups, draws)
    low, high = np.percentile(values, [2.5, 97.5], axis=0)
    intervals = np.column_stack([np.minimum(low, eigenvalues), np.maximum(high, eigenvalues)])
    return Spread(intervals, _distances(vectors, depth))


def jackknife(groups: Groups, eigenvalues: Floats, depth: int) -> Spread:
    """Student intervals on a log scale."""
    count = len(groups.sizes)
    if count == 1:
        return Spread(np.column_stack([eigenvalues, eigenvalues]), np.ones((1, depth)))
    values, vectors = _resampled_eigenpairs(groups, 1 - np.eye(count))
    error = np.sqrt(count - 1) * np.std(values / _divisor(eigenvalues), axis=0)
    factor = np.exp(np.minimum(student_factor(count, count) * error, 20))
    return Spread(
        np.column_stack([eigenvalues / factor, eigenvalues * factor]),
        np.minimum(np.sqrt(count - 1) * _distances(vectors, depth), 1),
    )


def cross_validated(folds: Floats, is_thin: bool) -> Floats:
    """The leading eigenvalues of Σ `folds` (folds, m, m), each fold scored on the others' eigenvectors.

    Noise pushes close eigenvalues apart. This draws them together instead, so the two bracket the truth.
    If it `is_thin`, there are only m gradients in all, so that each fold has a low rank.
    """
    from scipy.linalg import eigh

    total, inputs = folds.sum(axis=0), folds.shape[1]
    wanted = None if inputs <= _MOST_VALIDATED else (inputs - _MOST_VALIDATED, inputs - 1)
    scores = np.zeros(min(inputs, _MOST_VALIDATED))
    for fold in folds:
        if wanted and is_thin:
            vectors = leading_of_low_rank(total - fold, _MOST_VALIDATED)
        else:
            rising = eigh(total - fold, subset_by_index=wanted, driver="evr" if wanted else "evd")[1]
            vectors = rising[:, ::-1]
        scores += np.einsum("ik,ik->k", vectors, fold @ vectors)
    return np.maximum(scores, 0)


def diagonal_errors(groups: Groups) -> Floats:
    """(m,) standard errors of the eigenvalues, were their eigenvectors known."""
    sums = np.hstack([np.diagonal(groups.blocks, axis1=1, axis2=2), groups.tails])
    shares = sums / _divisor(sums.sum(axis=0)) - groups.sizes[:, None] / groups.sizes.sum()
    return np.linalg.norm(shares, axis=0) * sums.sum(axis=0) / groups.sizes.sum()


def widened(
    intervals: Floats, eigenvalues: Floats, least: Floats, unseen: Floats, held_out: Floats, inputs: int
) -> Floats:
    """(inputs, 2) resampled `intervals` that also allow for two things that resampling cannot show.

    They reach at least `least` to each side. Undrawn terms add the standard errors `unseen`, below and
    above. And an eigenvalue is biased away from its `held_out` value.
    """
    known = len(held_out)
    values, divisor = eigenvalues[:known], _divisor(eigenvalues[:known, None])
    with np.errstate(divide="ignore"):
        reach = np.maximum(np.abs(np.log(intervals[:known] / divisor)), least[:known, None] / divisor)
        bias = np.clip(_BIAS_ALLOWANCE * np.log(held_out / divisor[:, 0]), -20, 20)
    reach = np.clip(np.hypot(reach, 2 * unseen[:known] / divisor), _ROUNDING, 20)
    low = values * np.exp(np.minimum(bias, 0) - reach[:, 0])
    high = np.maximum(values * np.exp(np.maximum(bias, 0) + reach[:, 1]), held_out)

    # Where intervals overlap, the order of the eigenvalues is itself in doubt.
    low, high = np.minimum.accumulate(low), np.maximum.accumulate(high[::-1])[::-1]

    zero = ZERO * eigenvalues[0]
    low = np.pad(np.where(values > zero, low, 0), (0, inputs - known))
    return np.column_stack([low, np.maximum(np.pad(high, (0, inputs - known), "edge"), zero)])


def _divisor(eigenvalues: Floats) -> Floats:
    return np.where(eigenvalues > 0, eigenvalues, np.inf)


def _resampled_eigenpairs(groups: Groups, draws: np.ndarray) -> tuple[Floats, Floats]:
    """For each row of `draws` (how often each group is taken): values (m,) and the block's vectors (k, k)."""
    shares = draws / _divisor(draws @ groups.sizes)[:, None]  # a resample may hold only failures
    # The blocks are symmetric, so only one triangle is summed.
    rows, columns = np.tril_indices(groups.blocks.shape[1])
    places = np.empty(groups.blocks.shape[1:], int)
    places[rows, columns] = places[columns, rows] = np.arange(len(rows))
    values, vectors = np.linalg.eigh((shares @ groups.blocks[:, rows, columns]).take(places, axis=1))
    return np.maximum(np.hstack([values[:, ::-1], shares @ groups.tails]), 0), vectors[..., ::-1]


def _distances(vectors: Floats, depth: int) -> Floats:
    """The sine of the largest angle between the leading vectors and the leading axes."""
    squares, vectors = np.zeros((len(vectors), depth)), np.ascontiguousarray(vectors[..., :depth])
    for k in range(1, depth + 1):
        outside = vectors[:, k:, :k]
        squares[:, k - 1] = np.linalg.eigvalsh(outside.mT @ outside)[:, -1]
    return np.sqrt(np.clip(squares, 0, 1))
