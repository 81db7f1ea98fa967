"""What a sketch knows of one output's values."""

from dataclasses import dataclass, replace

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.estimators.sketches.extreme_rows import TAIL_ROWS, ExtremeRows
from pdebench.estimators.sketches.group_factors import GroupFactors
from pdebench.sampling.constant import FEW_VALUES


@dataclass(frozen=True)
class ValueSums:
    """Of the terms weight × (1, d, d²), where d = (f - `centre`) / `unit`, which lose no digits to an offset.

    Those of the mean and the variance are combinations of the three, whatever the estimates turn out to be.
    """

    #: The mean and standard deviation of the first rows
    centre: float
    unit: float
    #: (groups, 3)
    sums: Floats
    #: Of the terms' products with each other
    products: GroupFactors
    #: Rows of (weight, f)
    extremes: ExtremeRows
    #: (2,) the least and the largest f, with weight or without
    ends: Floats
    #: Σ weight × |f|
    size: float
    #: How many gradients were not zero, and the lowest values of f there: one more than would be few
    sloping: int
    distinct: Floats

    @classmethod
    def framed(cls, f: Floats, weights: Floats, groups: int) -> "ValueSums":
        """With no samples yet. These first ones only decide the centre and the unit."""
        shares = weights / weights.sum()
        centre = float(shares @ f)
        return cls._empty(centre, float(np.hypot.reduce(np.sqrt(shares) * np.abs(f - centre))) or 1.0, groups)

    @classmethod
    def _empty(cls, centre: float, unit: float, groups: int) -> "ValueSums":
        sums, products, extremes = np.zeros((groups, 3)), GroupFactors.empty(1, 3), ExtremeRows.empty(2)
        return cls(centre, unit, sums, products, extremes, np.array([np.inf, -np.inf]), 0.0, 0, np.zeros(0))

    def emptied(self) -> "ValueSums":
        return self._empty(self.centre, self.unit, len(self.sums))

    def deviations(self, f: Floats) -> Floats:
        return (f - self.centre) / self.unit

    def with_rows(
        self, numbers: Integers, groups: Integers, f: Floats, weights: Floats, slopes: np.ndarray
    ) -> "ValueSums":
        """The rows have weight, and `slopes` says which have a gradient."""
        rows = np.column_stack([weights, f])
        terms = self._terms(rows)
        new = replace(
            self,
            sums=np.column_stack([np.bincount(groups, column, len(self.sums)) for column in terms.T]),
            products=GroupFactors.empty(1, 3).with_rows(0 * groups, terms),
            extremes=ExtremeRows(numbers, rows),
            size=float(weights @ np.abs(f)),
            sloping=int(slopes.sum()),
            distinct=f[slopes],
        )
        return self.merged(new)

    def reaching(self, f: Floats) -> "ValueSums":
        """With these values within its `ends`. Those of failures are NaN."""
        values = np.append(f, self.ends[np.isfinite(self.ends)])
        ends = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
        return replace(self, ends=np.array(ends))

    def merged(self, other: "ValueSums") -> "ValueSums":
        return replace(
            self,
            sums=self.sums + other.sums,
            products=self.products.merged(other.products),
            extremes=self.extremes.merged(other.extremes, self._ranking),
            ends=np.array([min(self.ends[0], other.ends[0]), max(self.ends[1], other.ends[1])]),
            size=self.size + other.size,
            sloping=self.sloping + other.sloping,
            distinct=np.union1d(self.distinct, other.distinct)[: FEW_VALUES + 1],
        )

    def _terms(self, rows: Floats) -> Floats:
        weights, deviations = rows[:, 0], self.deviations(rows[:, 1])
        return np.column_stack([weights, first := weights * deviations, first * deviations])

    def _ranking(self, rows: Floats) -> list[tuple[Floats, int]]:
        weights, first, second = self._terms(rows).T
        # These rows are short, so twice as many are held as of gradients.
        return [(each, 2 * TAIL_ROWS) for each in (first, -first, second, second - weights, weights - second)]
