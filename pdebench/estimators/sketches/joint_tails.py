"""What a sketch knows of the largest terms of the joint C, and of the variances that divide it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.results import LEADING
from pdebench.estimators.sketches.extreme_rows import TAIL_ROWS, ExtremeRows
from pdebench.estimators.sketches.slope_tails import SlopeTails
from pdebench.estimators.sketches.value_sums import ValueSums


@dataclass(frozen=True)
class JointTails:
    slopes: SlopeTails
    #: (q,) those of the outputs' `ValueSums`
    centres: Floats
    units: Floats
    #: (q, k) each output's part in the trace and the leading eigenvalues, in the first rows
    parts: Floats
    #: Rows of the weight and all q values
    values: ExtremeRows

    @classmethod
    def framed(cls, first: Floats, values: Sequence[ValueSums], varying: np.ndarray) -> "JointTails":
        """`first` (n, q, m) as for `SlopeTails`. Only the `varying` outputs are expected to count."""
        centres, units = np.array([(each.centre, each.unit) for each in values]).T
        slopes = SlopeTails.framed(first, varying / units)
        scaled = first * slopes.scales[:, None]
        parts = np.column_stack(
            [
                np.einsum("nqm,nqm->q", scaled, scaled),
                np.square(scaled @ slopes.basis[:, :LEADING]).sum(axis=0),
            ]
        )
        return cls(slopes, centres, units, parts, ExtremeRows.empty(1 + len(values)))

    def emptied(self) -> "JointTails":
        return replace(self, slopes=self.slopes.emptied(), values=ExtremeRows.empty(1 + len(self.units)))

    def with_rows(self, numbers: Integers, f: Floats, weights: Floats, rows: Floats) -> "JointTails":
        values = self.values.merged(ExtremeRows(numbers, np.column_stack([weights, f])), self._ranking)
        return replace(self, slopes=self.slopes.with_rows(numbers, rows), values=values)

    def merged(self, other: "JointTails") -> "JointTails":
        values = self.values.merged(other.values, self._ranking)
        return replace(self, slopes=self.slopes.merged(other.slopes), values=values)

    def _ranking(self, rows: Floats) -> list[tuple[Floats, int]]:
        terms = np.square((rows[:, 1:] - self.centres) / self.units * np.sqrt(rows[:, :1]))
        return [(scores, TAIL_ROWS) for scores in (terms.max(axis=1), *(terms @ self.parts).T)]
