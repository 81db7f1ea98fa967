"""The analysis of several outputs from a sketch."""

from collections.abc import Iterator

import numpy as np

from pdebench.core.arrays import Floats
from pdebench.core.config import RunConfig
from pdebench.core.inputs import Inputs
from pdebench.core.results import LEADING, OutputEstimates
from pdebench.core.samples import Rows, Samples
from pdebench.estimators.joint import JointSums
from pdebench.estimators.outputs_summary import Judge, OutputsSummary
from pdebench.estimators.rotated_sums import RotatedSums
from pdebench.estimators.sketches.sketch_estimates import SketchEstimates
from pdebench.estimators.tails import Tail
from pdebench.sampling.constant import are_few


class SketchOutputs(OutputsSummary):
    def __init__(
        self,
        estimates: SketchEstimates,
        rows: Rows,
        inputs: Inputs,
        config: RunConfig,
        names: tuple[str, ...],
        judge: Judge,
    ) -> None:
        """`rows` only become those of the run."""
        super().__init__(rows, inputs, config, estimates.sketch.replicates, names, judge)
        self._estimates = estimates
        self._joint = self._joint and _JointOfSketch(estimates)

    def _analysed(self, outputs: range | None = None) -> Iterator[int]:
        for index in outputs or range(len(self._names)):
            if index not in self._found:
                self._found[index] = self._from_sketch(index)
            yield index

    def _from_sketch(self, index: int) -> OutputEstimates:
        estimates, searched = self._estimates, self._is_searched(index)
        own = estimates.of_output(index, self._inputs, self._config.seed, searched, self._resamples)
        values = estimates.sketch.values[index]
        ends = Samples(np.empty((2, 0)), values.ends, np.empty((2, 0)), np.ones(2))
        return self._counted(index, own, ends, are_few(len(values.distinct), values.sloping))


class _JointOfSketch(JointSums):
    def __init__(self, estimates: SketchEstimates) -> None:
        self._estimates, self._factor_rows = estimates, estimates.factor_rows(slice(None))
        super().__init__(self._factor_rows)
        (self._tails,) = estimates.sketch.joint

    def _rotated(self, covariance: Floats, replicates: int) -> tuple[RotatedSums, Tail]:
        return self._estimates.rotated(self._factor_rows, covariance, self._tails.slopes, self._scales)

    def _variance_terms(self, groups: int, diagonals: Floats) -> tuple[Floats, list[Tail], Floats]:
        estimates, extremes = self._estimates, self._tails.values.rows
        total, excess = estimates.weights.sum(), np.empty((groups, len(diagonals)))
        for index, values in enumerate(estimates.sketch.values):
            shift = values.sums[:, 1].sum() / total
            squares = values.sums @ [shift**2, -2 * shift, 1] * (values.unit * self._scales[index]) ** 2
            excess[:, index] = estimates.count * (squares - estimates.weights) / total
        terms = self._variance_shares(extremes[:, 1:], extremes[:, 0] / total) @ diagonals
        omitted = estimates.sketch.weighted - len(terms)
        return excess, [Tail.of(each, omitted) for each in terms[:, :LEADING].T], terms.max(axis=0)
