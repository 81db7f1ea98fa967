"""What a sketch knows of the samples at which the model failed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.failures import FailedSample

#: Further failures are counted, but their points and causes are not held.
MOST_RECORDS = 10_000


@dataclass(frozen=True)
class FailureSums:
    #: (groups,) the weight that they took from each, and the most that one took
    lost: Floats
    heaviest: float = 0.0
    #: How many there are, and how many of those took any weight
    count: int = 0
    weighted: int = 0
    records: tuple[FailedSample, ...] = ()

    def with_failures(self, failed: Sequence[FailedSample], groups: Integers, lost: Floats) -> "FailureSums":
        sums = np.bincount(groups, lost, len(self.lost))
        heaviest, weighted = float(lost.max(initial=0.0)), int(np.count_nonzero(lost))
        return self.merged(FailureSums(sums, heaviest, len(failed), weighted, tuple(failed)))

    def merged(self, other: "FailureSums") -> "FailureSums":
        # Those that were skipped come first, as they are what a resumed run must be told of.
        records = sorted((*self.records, *other.records), key=lambda each: (each.retreated, each.sample))
        return FailureSums(
            self.lost + other.lost,
            max(self.heaviest, other.heaviest),
            self.count + other.count,
            self.weighted + other.weighted,
            tuple(records[:MOST_RECORDS]),
        )
