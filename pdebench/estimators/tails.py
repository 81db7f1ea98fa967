"""What the largest terms of a sum say about the terms that were not drawn."""

from typing import NamedTuple

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.weights import effective_sample_size

#: Beyond this Pareto shape a mean converges too slowly to trust (Vehtari and others, 2024).
HEAVY_SHAPE = 0.7
#: `Tail.unseen` of a light tail
LEAST_UNSEEN = 1.25
_LONGEST_TAIL = 80
#: Terms that differ by less than this share are equal but for the model's own error.
_EQUAL = 1e-5


class Tail(NamedTuple):
    drawn: int
    #: How many equal terms would carry the sum as evenly
    effective: float
    #: Of the generalised Pareto distribution that fits the largest terms: their moments up to 1/shape exist.
    shape: float

    @classmethod
    def of(cls, terms: Floats, omitted: int = 0, total: float = 0.0, evenness: float = 1.0) -> "Tail":
        """`terms` are not negative. Smaller ones may be `omitted`, with which they sum to `total`.

        `evenness` is their effective share. Taking it as 1 matters only where `effective` is large anyway.
        """
        drawn = len(terms) + omitted
        if not (largest := terms.max()):
            return cls(drawn, 0.0, 0.0)
        effective, terms = effective_sample_size(terms), terms / largest
        if omitted:
            rest = max(total / largest - terms.sum(), 0.0)
            effective = float((terms.sum() + rest) ** 2 / (terms @ terms + rest**2 / omitted / evenness))
        return cls(drawn, effective, _pareto_shape(terms, drawn))

    @property
    def unseen(self) -> float:
        """The standard error that undrawn terms add to the sum, in units of the drawn terms' range.

        The spread of a sum misses what no sample met: the next term of a long tail, or a jump that every
        Sobol replicate counted alike. One more term covers the jump, and a heavy tail takes several.
        """
        shape = min(self.shape, 0.9)
        return max(LEAST_UNSEEN, 3 * shape / (1 - shape))


def _pareto_shape(terms: Floats, drawn: int) -> float:
    """By the ratio of L-moments (Hosking and Wallis, 1987), which needs no iteration and never exceeds 1."""
    size = int(min(drawn / 5, 3 * np.sqrt(drawn), _LONGEST_TAIL))
    top = np.sort(np.partition(terms, -size - 1)[-size - 1 :])
    excess = top[1:] - top[0]
    if size < 2 or np.ptp(excess) < _EQUAL:
        return 0.0
    spread = excess @ (2 * np.arange(size) - size + 1) / (size * (size - 1))
    return float(2 - excess.mean() / spread)
