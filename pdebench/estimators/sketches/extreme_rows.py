"""The few samples that score highest, from which the tails of a sum's terms are judged."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from pdebench.core.arrays import Floats, Integers

#: A tail is fitted to 81 terms. The rest allow for a ranking that was fixed before the estimates were known.
TAIL_ROWS = 128
#: Enough to find where the terms' range ends
END_ROWS = 8
#: Scores are compared without this many of their last bits, so that rounding does not choose among equals.
_IGNORED_BITS = 22
#: For rows (n, …): each score (n,), and how many of its highest rows are wanted
Ranking = Callable[[Floats], Sequence[tuple[Floats, int]]]


@dataclass(frozen=True)
class ExtremeRows:
    """They are the same whatever the order in which the samples came."""

    #: (k,) their numbers among the run's samples
    numbers: Integers
    #: (k, …) what is needed of each
    rows: Floats

    @classmethod
    def empty(cls, *shape: int) -> "ExtremeRows":
        return cls(np.zeros(0, int), np.zeros((0, *shape)))

    def merged(self, other: "ExtremeRows", ranking: Ranking) -> "ExtremeRows":
        numbers, rows = np.append(self.numbers, other.numbers), np.concatenate([self.rows, other.rows])
        order, wanted = np.argsort(numbers, kind="stable"), np.zeros(len(numbers), bool)
        for scores, count in ranking(rows):
            wanted[_highest(scores[order], count)] = True
        return ExtremeRows(numbers[order[wanted]], rows[order[wanted]])


def _highest(scores: Floats, count: int) -> Integers:
    """Of equal scores, the first."""
    if len(scores) <= count:
        return np.arange(len(scores))
    # The bits of a positive number rise with it.
    sizes = (np.abs(scores).view(np.uint64) + 2 ** (_IGNORED_BITS - 1) >> _IGNORED_BITS).view(np.int64)
    keys = np.where(scores < 0, -sizes, sizes)
    lowest = np.partition(keys, -count)[-count]
    return np.append(np.flatnonzero(keys > lowest), np.flatnonzero(keys == lowest))[:count]
