"""Fit a proposal to the density ∝ f²ρ, where the samples that make up C lie.

By Stein's identity that density has the mean of the score s = 2∇f/f, and covariance I + Cov(s, x).
Scores vary far less than the points themselves, so a few dozen samples give both. At high variance
the density has several humps; their scores form clusters, and each gets its own Gaussian.
"""

from dataclasses import replace

import numpy as np

from pdebench.core.arrays import Floats, largest_entry_positive
from pdebench.core.samples import Samples
from pdebench.sampling.proposal import Component, Proposal, Rotation

_WIDENED_DIRECTIONS, _ROTATED_DIRECTIONS = 12, 32
_FEW_INPUTS = 256
_LARGEST_VARIANCE = 9.0
#: The share of the points left to N(0, I), and again to a half tilt. They bound the weights and serve E[f].
_DEFENSIVE_SHARE = 1 / 8
#: A smaller tilt than this, as twice the Kullback-Leibler divergence, covers N(0, I) by itself.
_SLIGHT_TILT = 0.25


def can_tilt(samples: Samples) -> bool:
    """Scores exist only if f keeps one sign."""
    return bool((samples.f > 0).all() or (samples.f < 0).all()) and bool(samples.gradients.any())


def evenness(log_terms: Floats) -> float:
    """The effective share of the samples in a sum, from 1/n to 1."""
    terms = np.exp(log_terms - log_terms.max())
    return float(terms.sum() ** 2 / (terms @ terms) / len(terms))


def log_importance(samples: Samples) -> Floats:
    with np.errstate(divide="ignore"):
        return 2 * np.log(np.abs(samples.f)) + np.log(samples.weights)


def fit_proposal(samples: Samples, clusters: int) -> Proposal:
    """One damped step: uneven importance is flattened until enough samples count."""
    importance = log_importance(samples)
    wanted = min(0.25, 16 * clusters / len(samples) + 0.05)
    while evenness(importance) < wanted and np.ptp(importance[np.isfinite(importance)]) > 1e-3:
        importance *= 0.8
    weights = np.exp(importance - importance.max())
    weights /= weights.sum()
    scores = 2 * samples.gradients / samples.f[:, None]
    label = _cluster(scores, weights, clusters)
    members = [label == k for k in np.unique(label) if weights[label == k].sum() > 1e-6]
    total = sum(weights[rows].sum() for rows in members)
    components = [_fit_component(samples.x[rows], scores[rows], weights[rows] / total) for rows in members]
    return Proposal(tuple(components), Rotation.onto(_principal_axes(scores, weights)))


def with_defence(proposal: Proposal) -> Proposal:
    """Add the components that keep the rest of N(0, I) covered."""
    parts = proposal.components
    divergence = sum(
        p.share * (p.mean @ p.mean + np.sum(p.stretches**2 - 1 - 2 * np.log(p.stretches))) for p in parts
    )
    if divergence < _SLIGHT_TILT:
        return proposal
    mean = np.sum([part.share * part.mean for part in parts], axis=0)
    widest = max(parts, key=lambda part: part.share)
    nominal = Component(_DEFENSIVE_SHARE, 0 * mean, widest.directions[:, :0], np.ones(0))
    half = Component(_DEFENSIVE_SHARE, mean / 2, widest.directions, np.sqrt(widest.stretches))
    tilted = (replace(part, share=part.share * (1 - 2 * _DEFENSIVE_SHARE)) for part in parts)
    return replace(proposal, components=(nominal, half, *tilted))


def _fit_component(x: Floats, scores: Floats, weights: Floats) -> Component:
    share = weights.sum()
    mean = weights @ scores / share
    varying = _principal_axes(scores - mean, weights, _WIDENED_DIRECTIONS)
    excess = ((scores - mean) @ varying).T * weights @ (x @ varying) / share
    values, vectors = np.linalg.eigh((excess + excess.T) / 2)
    return Component(share, mean, varying @ vectors, np.sqrt(np.clip(1 + values, 1, _LARGEST_VARIANCE)))


def _principal_axes(vectors: Floats, weights: Floats, count: int | None = None) -> Floats:
    rooted = vectors * np.sqrt(weights)[:, None]
    if rooted.shape[1] <= min(len(rooted), _FEW_INPUTS):
        return largest_entry_positive(np.linalg.eigh(rooted.T @ rooted)[1][:, ::-1][:, :count])
    # Only the leading axes matter, and a few steps of subspace iteration find them.
    wanted = min(count or _ROTATED_DIRECTIONS, max(len(rooted) // 2, 1))
    span = np.random.default_rng(0).standard_normal((rooted.shape[1], min(2 * wanted, len(rooted))))
    for _ in range(3):
        span = np.linalg.qr(rooted.T @ (rooted @ span))[0]
    return largest_entry_positive(span @ np.linalg.svd(rooted @ span, full_matrices=False)[2][:wanted].T)


def _cluster(scores: Floats, weights: Floats, count: int) -> np.ndarray:
    """k-means on a resample of the scores, so that the clusters follow the weight."""
    if count == 1:
        return np.zeros(len(scores), int)
    from scipy.cluster.vq import kmeans, vq

    random = np.random.default_rng(0)
    resampled = scores[random.choice(len(scores), 64 * count, p=weights)]
    return vq(scores, kmeans(resampled, count, iter=1, thresh=1e-3, rng=random)[0])[0]
