"""95% intervals for eigenvalues, and the spread of subspaces, by resampling independent groups of samples."""

from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats, Integers

BOOTSTRAP_REPLICATES = 1000


class Groups(NamedTuple):
    """Each group's Σ g gᵀ in the eigenvectors' basis: a leading block, and the rest of the diagonal."""

    sizes: Integers  # (groups,)
    blocks: Floats  # (groups, k, k)
    tails: Floats  # (groups, m - k)


class Spread(NamedTuple):
    intervals: Floats  # (m, 2)
    distances: Floats  # (resamples, depth) from the estimated subspaces of dimension 1..depth


def bootstrap(groups: Groups, eigenvalues: Floats, depth: int, seed: int) -> Spread:
    """Percentile intervals, stretched where need be to hold the estimate."""
    count = len(groups.sizes)
    draws = np.random.default_rng(seed).multinomial(count, np.full(count, 1 / count), BOOTSTRAP_REPLICATES)
    values, vectors = _resampled_eigenpairs(groups, draws)
    low, high = np.percentile(values, [2.5, 97.5], axis=0)
    intervals = np.column_stack([np.minimum(low, eigenvalues), np.maximum(high, eigenvalues)])
    return Spread(intervals, _distances(vectors, depth))


def jackknife(groups: Groups, eigenvalues: Floats, depth: int) -> Spread:
    """Student intervals on a log scale, widened for the bias of close eigenvalues.

    Noise pushes close eigenvalues apart. Scoring each replicate with the other replicates' eigenvectors
    draws them together instead, so the two estimates bracket the truth.
    """
    from scipy.special import stdtrit

    count, window = groups.blocks.shape[:2]
    if count == 1:
        return Spread(np.column_stack([eigenvalues, eigenvalues]), np.ones((1, depth)))
    values, vectors = _resampled_eigenpairs(groups, 1 - np.eye(count))
    held_out = eigenvalues.copy()
    held_out[:window] = np.einsum("gik,gik->k", vectors, groups.blocks @ vectors) / groups.sizes.sum()
    error = np.sqrt(count - 1) * np.std(values / np.where(eigenvalues > 0, eigenvalues, np.inf), axis=0)
    factor = np.exp(np.minimum(stdtrit(count - 1, 0.975) * error, 20))
    low, high = np.clip(held_out, 0, eigenvalues) / factor, np.maximum(held_out, eigenvalues) * factor
    return Spread(
        np.column_stack([low, high]), np.minimum(np.sqrt(count - 1) * _distances(vectors, depth), 1)
    )


def _resampled_eigenpairs(groups: Groups, draws: np.ndarray) -> tuple[Floats, Floats]:
    """For each row of `draws` (how often each group is taken): values (m,) and the block's vectors (k, k)."""
    shares = draws / (draws @ groups.sizes)[:, None]
    values, vectors = np.linalg.eigh(np.tensordot(shares, groups.blocks, 1))
    return np.maximum(np.hstack([values[:, ::-1], shares @ groups.tails]), 0), vectors[..., ::-1]


def _distances(vectors: Floats, depth: int) -> Floats:
    """The sine of the largest angle between the leading vectors and the leading axes."""
    squares = np.zeros((len(vectors), depth))
    for k in range(1, depth + 1):
        outside = vectors[:, k:, :k]
        squares[:, k - 1] = np.linalg.eigvalsh(outside.mT @ outside)[:, -1]
    return np.sqrt(np.clip(squares, 0, 1))
