"""Weights that let rows from several proposals count together: ρ over the mixture of them all."""

from collections.abc import Sequence

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.sampling.points import Round, drawn_rounds, to_gaussian
from pdebench.sampling.proposal import LEAST_LOG_WEIGHT, log_ratio


def pooled_weights(rounds: Sequence[Round], x: Floats, bounded: np.ndarray) -> Floats:
    """For a run's first rows `x`. They average about 1 over all of them, and probes have none."""
    z, drawn, weights = to_gaussian(x, bounded), drawn_rounds(rounds, len(x)), np.zeros(len(x))
    ratios = [
        np.log(size / len(x)) + (log_ratio(each.proposal.components, z) if each.proposal else 0 * weights)
        for each, size in drawn
    ]
    pooled = np.exp(np.maximum(-np.logaddexp.reduce(ratios), LEAST_LOG_WEIGHT))
    for each, size in drawn:
        weights[each.start : each.start + size] = pooled[each.start : each.start + size]
    return weights
