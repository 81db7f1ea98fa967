"""What a sketch knows of the largest terms of C's trace and eigenvalues."""

from dataclasses import dataclass, replace

import numpy as np

from pdebench.core.arrays import Floats, Integers
from pdebench.core.results import LEADING, ZERO
from pdebench.estimators.sketches.extreme_rows import END_ROWS, TAIL_ROWS, ExtremeRows
from pdebench.estimators.tails import Tail

#: The leading eigenvectors may still turn among this many, so more rows are held that are large along any.
_MIXED, _MIXED_ROWS = 2 * LEADING, 4 * TAIL_ROWS
#: Stands for a mean square of which the first rows showed nothing
_UNSEEN = 1e-150


@dataclass(frozen=True)
class SlopeTails:
    """For one output or the joint C of several. Rows are (n, q, m) gradients times their weights' roots.

    The eigenvectors are not known until the end, so whole gradients are held: those that are extreme along
    the first rows' leading eigenvectors, and those that are large in a direction where these were small.
    """

    #: (q,) what each output's gradients are multiplied by, and their mean squares, in the first rows
    scales: Floats
    sizes: Floats
    #: (m, m) and (m,) the eigenpairs of those rows
    basis: Floats
    means: Floats
    extremes: ExtremeRows
    #: The sum of the trace's terms, and the root of the sum of their squares
    trace: float = 0.0
    trace_norm: float = 0.0

    @classmethod
    def framed(cls, first: Floats, scales: Floats) -> "SlopeTails":
        """With no samples yet. The rows `first` only decide how later ones are ranked."""
        scaled = first * scales[:, None]
        unit = np.abs(scaled).max() or 1.0  # keeps the squares in range
        flat = scaled.reshape(-1, first.shape[2]) / unit
        means, basis = np.linalg.eigh(flat.T @ flat / len(first))
        means = np.maximum(means, ZERO * means[-1] or _UNSEEN)
        sizes = np.einsum("nqm,nqm->q", first, first) / len(first)
        sizes, extremes = np.where(sizes > 0, sizes, _UNSEEN), ExtremeRows.empty(*first.shape[1:])
        return cls(scales / unit, sizes, basis[:, ::-1].copy(), means[::-1].copy(), extremes)

    def emptied(self) -> "SlopeTails":
        extremes = ExtremeRows.empty(*self.extremes.rows.shape[1:])
        return replace(self, extremes=extremes, trace=0.0, trace_norm=0.0)

    def with_rows(self, numbers: Integers, rows: Floats) -> "SlopeTails":
        terms = trace_terms(rows, self.scales)
        trace, norm = float(terms.sum()), float(np.hypot.reduce(terms, initial=0.0))
        return self.merged(replace(self, extremes=ExtremeRows(numbers, rows), trace=trace, trace_norm=norm))

    def merged(self, other: "SlopeTails") -> "SlopeTails":
        return replace(
            self,
            extremes=self.extremes.merged(other.extremes, self._ranking),
            trace=self.trace + other.trace,
            trace_norm=float(np.hypot(self.trace_norm, other.trace_norm)),
        )

    def trace_tail(self, scales: Floats, total: float, drawn: int) -> Tail:
        """With the outputs' final `scales`. The terms that are not held are as even as by the first ones."""
        terms, own = (trace_terms(self.extremes.rows, each) for each in (scales, self.scales))
        if not (omitted := drawn - len(terms)) or not self.trace_norm:
            return Tail.of(terms, omitted, total)
        rest, own = (self.trace - own.sum()) / self.trace_norm, own / self.trace_norm
        evenness = np.clip(rest**2 / max(1 - float(own @ own), 1e-16) / omitted, 1 / omitted, 1)
        return Tail.of(terms, omitted, total, evenness)

    def _ranking(self, rows: Floats) -> list[tuple[Floats, int]]:
        terms = diagonal_terms(rows, self.scales, self.basis)
        relative = terms / self.means
        # The 1 hides the rounding error along directions in which f does not vary.
        leading = list(1 + relative[:, :LEADING].T)
        largest = [terms.sum(axis=1), relative.sum(axis=1), *leading]
        if len(self.scales) > 1:  # for an output that seemed constant at first
            largest.append((np.einsum("nqm,nqm->nq", rows, rows) / self.sizes).max(axis=1))
        return [
            *((scores, TAIL_ROWS) for scores in largest),
            *((-scores, END_ROWS) for scores in leading),
            (relative[:, :_MIXED].sum(axis=1), _MIXED_ROWS),
        ]


def trace_terms(rows: Floats, scales: Floats) -> Floats:
    scaled = rows * scales[:, None]
    return np.einsum("nqm,nqm->n", scaled, scaled)


def diagonal_terms(rows: Floats, scales: Floats, basis: Floats) -> Floats:
    """(n, k) each row's terms along the columns of `basis`."""
    rotated = (rows * scales[:, None]).reshape(-1, len(basis)) @ basis
    rotated = rotated.reshape(*rows.shape[:2], basis.shape[1])
    return np.einsum("nqk,nqk->nk", rotated, rotated)
