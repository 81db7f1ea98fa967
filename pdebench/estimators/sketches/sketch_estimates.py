"""The estimates of one output from a sketch. Only the sums are found differently from those of rows."""

from dataclasses import replace

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.failures import Failures
from pdebench.core.inputs import Inputs
from pdebench.core.results import LEADING, Moments, OutputEstimates, Subspace
from pdebench.core.samples import Samples
from pdebench.estimators.conditioning import conditional_sizes, failed_share
from pdebench.estimators.gradient_sums import require_in_range
from pdebench.estimators.intervals import BOOTSTRAP_REPLICATES
from pdebench.estimators.moments import MomentTerms, moments_from
from pdebench.estimators.rotated_sums import RotatedSums, second_pass
from pdebench.estimators.single_output import judged_output
from pdebench.estimators.sketches.sketch import Sketch
from pdebench.estimators.sketches.slope_tails import SlopeTails, diagonal_terms
from pdebench.estimators.subspace import subspace_from
from pdebench.estimators.tails import Tail
from pdebench.estimators.verdict import eigenvalue_warnings
from pdebench.sampling.constant import is_rounding


class SketchEstimates:
    def __init__(self, sketch: Sketch, used: int, skip_failures: bool) -> None:
        """`sketch` stands for all of a run's samples, of which `used` were drawn to count."""
        self.sketch, self.count, self._used, self._skips = sketch, len(sketch), used, skip_failures
        #: (groups,) the weight at which the model worked
        self.weights = sketch.values[0].sums[:, 0]
        lost = sketch.failures.lost.sum() * skip_failures
        #: Whether the estimates are of only part of the inputs' density
        self.is_conditional = bool(lost)
        #: What turns a weight as drawn into the run's
        self.scale = self.count / used * (1 + lost / self.weights.sum())

    @property
    def far_failures(self) -> int:
        """How many samples lost their weight without being skipped."""
        return self._used - self.sketch.weighted - self._skips * self.sketch.failures.weighted

    def failures(self, inputs: Inputs) -> Failures | None:
        """With the records that the sketch holds, which have no weights as yet."""
        sums, replicates = self.sketch.failures, self.sketch.replicates
        if not (sums.count or self._skips):
            return None
        kept, lost = (each if replicates else each.sum(keepdims=True) for each in (self.weights, sums.lost))
        share, interval = failed_share(kept, lost, sums.heaviest, sums.count, self.count)
        records, unlisted = sums.records, sums.count - len(sums.records)
        return Failures(
            inputs, records, np.zeros(len(records)), self.count, share, interval, unlisted=unlisted
        )

    def of_output(
        self, index: int, inputs: Inputs, seed: int, searched: bool, resamples: int = BOOTSTRAP_REPLICATES
    ) -> OutputEstimates:
        space = self._subspace(index, seed, searched, resamples) if self.sketch.factors else None
        return judged_output(*self._moments(index), space, None if self.is_conditional else inputs, searched)

    def factor_rows(self, outputs: int | slice) -> Samples:
        """Few rows whose groups have the same sums as the run's."""
        chosen = self.sketch.factors[outputs]
        rows = np.stack([each.rows() for each in chosen], 1) if isinstance(chosen, tuple) else chosen.rows()
        nothing = np.empty((len(rows), 0))
        return Samples(nothing, nothing, rows, np.full(len(rows), self.scale))

    def rotated(
        self, rows: Samples, covariance: Floats, tails: SlopeTails, scales: Floats | None = None
    ) -> tuple[RotatedSums, Tail]:
        """As `second_pass` would give for the run's own rows, and the tail of the trace."""
        sketch, factors = self.sketch, np.sqrt(self.scale) * (np.ones(1) if scales is None else scales)
        sums = second_pass(rows, covariance, sketch.replicates, scales, sketch.groups)
        sizes = sketch.group_sizes(self.count)
        groups = sums.groups._replace(
            sizes=conditional_sizes(sizes, self.weights, sketch.failures.lost)
            if self.is_conditional
            else sizes
        )
        terms = diagonal_terms(tails.extremes.rows, factors, sums.basis)
        sums = sums._replace(
            rank=self.count * len(factors),
            groups=groups,
            leading=terms[:, :LEADING].T,
            ranges=np.ptp(terms, axis=0),
            omitted=sketch.weighted - len(terms),
        )
        return sums, tails.trace_tail(factors, np.trace(covariance) * self.count, sketch.weighted)

    def _subspace(self, index: int, seed: int, searched: bool, resamples: int) -> Subspace:
        rows = self.factor_rows(index)
        with np.errstate(over="ignore", invalid="ignore"):
            covariance = require_in_range(rows.gradients.T @ rows.gradients * (self.scale / self.count))
        sums, trace = self.rotated(rows, covariance, self.sketch.slopes[index])
        space, tails = subspace_from(sums, trace, seed, resamples=resamples)
        size = self.sketch.values[index].size / self.weights.sum()
        constant = is_rounding(np.sqrt(np.trace(covariance)), size)
        return replace(space, warnings=eigenvalue_warnings(trace, tails, constant, searched))

    def _moments(self, index: int) -> tuple[Moments, Tail]:
        values, replicates, drawn = self.sketch.values[index], self.sketch.replicates, self.sketch.weighted
        total = self.weights.sum()
        _, shift, second = (values.sums.sum(axis=0) / total).tolist()
        variance = max(second - shift**2, 0.0)
        # What the sums' three terms are multiplied by to give those of the mean, the variance and its error
        squares = np.array([shift**2, -2 * shift, 1]) / total
        influences = np.array([[-shift / total, 1 / total, 0], squares - [variance / total, 0, 0]])
        products = values.products.rows()
        scatter = np.hypot.reduce(np.abs((values.sums if replicates else products) @ influences.T), axis=0)
        shares, deviations = values.extremes.rows[:, 0] / total, values.deviations(values.extremes.rows[:, 1])
        mean = values.centre + values.unit * shift
        terms = MomentTerms(mean, values.unit, variance, drawn, scatter, shares, deviations - shift)
        moments, tail = moments_from(terms, replicates)
        norm = np.hypot.reduce(np.abs(products @ squares))
        return moments, tail._replace(effective=float(variance / norm) ** 2 if norm else 0.0)
