"""Each group's Σ g gᵀ as a triangular factor, which resolves eigenvalues that the sum would round away."""

from dataclasses import dataclass

import numpy as np

from pdebench.core.arrays import Floats, Integers

#: LAPACK reflects this many columns at once.
_PANEL = 16


@dataclass(frozen=True)
class GroupFactors:
    inputs: int
    #: (groups, m (m + 1) / 2) the upper triangle of each group's R, where RᵀR is its sum; (groups, 0) if nil
    packed: Floats

    @classmethod
    def empty(cls, groups: int, inputs: int) -> "GroupFactors":
        return cls(inputs, np.zeros((groups, 0)))

    def with_rows(self, groups: Integers, rows: Floats) -> "GroupFactors":
        """With each of `rows` (n, m) added to the sum of its group."""
        order = np.argsort(groups, kind="stable")
        ends = np.searchsorted(groups[order], np.arange(len(self.packed) + 1))
        packed = self._filled()
        for group in np.flatnonzero(np.diff(ends)):
            packed[group] = self._stacked(packed[group], rows[order[ends[group] : ends[group + 1]]], 0)
        return GroupFactors(self.inputs, packed)

    def merged(self, other: "GroupFactors") -> "GroupFactors":
        if not (self.packed.size and other.packed.size):
            return self if self.packed.size else other
        packed = self._filled()
        for group in np.flatnonzero(other.packed.any(axis=1)):
            packed[group] = self._stacked(packed[group], self._triangle(other.packed[group]), self.inputs)
        return GroupFactors(self.inputs, packed)

    def rows(self) -> Floats:
        """(m × groups, m) rows that have the groups' sums, if row i is in group i % groups."""
        return np.stack([self._triangle(each) for each in self._filled()], axis=1).reshape(-1, self.inputs)

    def _filled(self) -> Floats:
        shape = (len(self.packed), self.inputs * (self.inputs + 1) // 2)
        return self.packed.copy() if self.packed.size else np.zeros(shape)

    def _triangle(self, packed: Floats) -> Floats:
        from scipy.linalg import lapack

        return lapack.dtpttr(self.inputs, packed)[0]

    def _stacked(self, packed: Floats, below: Floats, triangular: int) -> Floats:
        """The factor of a triangle on top of more rows, of which the last `triangular` are a triangle too."""
        from scipy.linalg import lapack

        panel, above = min(_PANEL, self.inputs), self._triangle(packed)
        factor = lapack.dtpqrt(triangular, panel, above, below, overwrite_a=True, overwrite_b=True)[0]
        return lapack.dtrttp(factor)[0]
