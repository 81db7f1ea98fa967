"""The samples that weigh most in the trace of C, whole, for the check of a user's gradient."""

from dataclasses import dataclass, replace

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.samples import Samples
from pdebench.estimators.sketches.extreme_rows import END_ROWS, ExtremeRows


@dataclass(frozen=True)
class HeaviestRows:
    #: (q,) the outputs' mean squared gradients in the first rows
    sizes: Floats
    #: Rows (1 + q, 1 + m): the weight and x, and then each output's f and gradient
    extremes: ExtremeRows

    @classmethod
    def empty(cls, sizes: Floats, inputs: int) -> "HeaviestRows":
        return cls(sizes, ExtremeRows.empty(1 + len(sizes), 1 + inputs))

    def emptied(self) -> "HeaviestRows":
        return self.empty(self.sizes, self.extremes.rows.shape[2] - 1)

    def with_rows(self, numbers: Integers, rows: Samples) -> "HeaviestRows":
        """`rows` have an axis of outputs."""
        few = np.argsort(-self._scores(rows.weights, rows.gradients), kind="stable")[: 4 * END_ROWS]
        rows = rows[few]
        firsts = np.column_stack([rows.weights, rows.f])[..., None]
        packed = np.concatenate([firsts, np.concatenate([rows.x[:, None], rows.gradients], axis=1)], axis=2)
        return self.merged(replace(self, extremes=ExtremeRows(numbers[few], packed)))

    def merged(self, other: "HeaviestRows") -> "HeaviestRows":
        def ranking(rows: Floats) -> list[tuple[Floats, int]]:
            return [(self._scores(rows[:, 0, 0], rows[:, 1:, 1:]), END_ROWS)]

        return replace(self, extremes=self.extremes.merged(other.extremes, ranking))

    def samples(self, first: int) -> Samples:
        """Those from number `first` on."""
        rows = self.extremes.rows[self.extremes.numbers >= first]
        outputs = slice(1, None) if len(self.sizes) > 1 else 1
        return Samples(rows[:, 0, 1:], rows[:, outputs, 0], rows[:, outputs, 1:], rows[:, 0, 0])

    def _scores(self, weights: Floats, gradients: Floats) -> Floats:
        return (weights[:, None] * np.einsum("nqm,nqm->nq", gradients, gradients) / self.sizes).max(axis=1)
