"""Fit a Gaussian to weighted failing points, with many inputs and few points.

A free fit would add about (parameters / points) to the logarithm of the weights' variance. But failure can
differ from N(0, I) only along the normals of its boundary. So their principal axes are put in groups of like
importance, and each group's mean and covariance are shrunk by James and Stein's rule unless they stand out.
"""

from itertools import combinations_with_replacement

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.singular_values import svd
from pdebench.core.weights import effective_sample_size
from pdebench.sampling.axes import principal_axes
from pdebench.sampling.proposal import Component

_MOST_AXES = 128
#: An axis needs this share of the normals' root mean square.
_LEAST_AXIS = 0.02
#: Noise is overrated by this factor, because weights that were not drawn make it larger than it looks.
_CAUTION = 1.5
_NARROWEST = 1e-10


def flattened(log_weights: Floats, wanted: float) -> Floats:
    """Weights that sum to 1, raised to the largest power up to 1 that leaves `wanted` effective points."""
    for power in 0.8 ** np.arange(64):
        weights = np.exp(power * (log_weights - log_weights.max()))
        if effective_sample_size(weights) >= wanted:
            break
    return weights / weights.sum()


def fit_gaussian(z: Floats, weights: Floats, anchor: Floats, normals: Floats) -> Component:
    """It is N(anchor, I) but for what the points show. The `normals` are weighted, and from other points."""
    axes, groups = _grouped_axes(normals)
    noise, offsets = _CAUTION * float(weights @ weights), z - anchor
    along = offsets @ axes
    across = offsets - along @ axes.T
    others = z.shape[1] - axes.shape[1]

    mean, scales = np.zeros(axes.shape[1]), np.ones(axes.shape[1])
    for group in groups:
        mean[group], scales[group] = _mean_and_scale(along[:, group], weights, len(group), noise)
    rest, width = _mean_and_scale(across, weights, others, noise) if others else (0 * anchor, 1.0)

    correlation = _shrunk_correlation((along - mean) / scales, weights, groups, noise)
    vectors, stretches, _ = svd(scales[:, None] * correlation)
    stretches = np.maximum(stretches, _NARROWEST)
    return Component(1.0, anchor + axes @ mean + rest, axes @ vectors, stretches, width)


def _grouped_axes(normals: Floats) -> tuple[Floats, list[Integers]]:
    total = float(np.linalg.norm(normals))
    if not total:
        return np.zeros((normals.shape[1], 0)), []
    axes = principal_axes(normals, _MOST_AXES, _LEAST_AXIS * total)
    sizes = np.linalg.norm(normals @ axes, axis=0)
    octaves = np.floor(np.log2(sizes.max(initial=0) / sizes) + 1e-9)
    return axes, [np.flatnonzero(octaves == octave) for octave in np.unique(octaves)]


def _kept(signal: float, noise: float) -> float:
    return max(1 - noise / signal, 0.0) if signal > 0 else 0.0


def _mean_and_scale(offsets: Floats, weights: Floats, dimension: int, noise: float) -> tuple[Floats, float]:
    """Of points that span `dimension` dimensions, taken as alike in all of them."""
    mean = weights @ offsets
    spread = float(weights @ np.sum((offsets - mean) ** 2, axis=1) / (1 - weights @ weights))
    mean = mean * _kept(float(mean @ mean), noise * spread)
    variance = max(float(weights @ np.sum((offsets - mean) ** 2, axis=1)) / dimension, _NARROWEST**2)
    logarithm = np.log(variance)
    return mean, float(np.exp(logarithm / 2 * _kept(logarithm**2, 2 * noise / dimension)))


def _shrunk_correlation(scaled: Floats, weights: Floats, groups: list[Integers], noise: float) -> Floats:
    """A square root of the covariance of `scaled`, with each block shrunk toward the identity's."""
    identity = np.eye(scaled.shape[1])
    excess = scaled.T * weights @ scaled - identity
    for first, second in combinations_with_replacement(groups, 2):
        block = excess[np.ix_(first, second)]
        block = block * _kept(np.sum(block**2), noise * (block.size + len(first) * (first is second) + 2))
        excess[np.ix_(first, second)], excess[np.ix_(second, first)] = block, block.T
    values, vectors = np.linalg.eigh(identity + excess)
    return vectors * np.sqrt(np.maximum(values, noise))
