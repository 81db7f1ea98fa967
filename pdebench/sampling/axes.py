"""Principal axes and rankings that ignore rounding noise, so that points repeat on any processor."""

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.singular_values import svd

_FEW_INPUTS = 256
#: Scores that differ by less than this count as tied.
_TIE = 1e-6


def principal_axes(vectors: Floats, count: int, least: float) -> Floats:
    """(m, k ≤ count) leading right singular vectors, of those whose singular values exceed `least`."""
    random, (rows, inputs) = np.random.default_rng(0), vectors.shape
    # The largest entry could not fix an axis's sign: symmetric problems have two.
    reference = random.standard_normal(inputs)
    if min(rows, inputs) > _FEW_INPUTS:
        # Only the leading axes matter, and a few steps of subspace iteration find them.
        span = random.standard_normal((inputs, 2 * count))
        for _ in range(3):
            span = np.linalg.qr(vectors.T @ np.linalg.qr(vectors @ span)[0])[0]
        axes = span @ principal_axes(vectors @ span, count, least)
    else:
        square = np.linalg.qr(vectors, mode="r") if rows > inputs else vectors
        _, singular, right = svd(square)
        axes = right[:count][singular[:count] > least].T
    return axes * np.sign(reference @ axes)


def ranked(scores: Floats) -> Integers:
    """Indices along the last axis from the highest score down. The earlier of two tied scores comes first."""
    return np.argsort(_TIE * np.arange(scores.shape[-1]) - scores, kind="stable")
