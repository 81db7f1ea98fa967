"""The estimator of several outputs' C, each one's own and the joint one."""

from collections.abc import Sequence

from pdebench.core.arrays import Floats
from pdebench.core.failures import FailedSample
from pdebench.core.samples import Rows, WithWeights
from pdebench.estimators.outputs_summary import OutputsSummary
from pdebench.estimators.subspace_estimator import SubspaceEstimator
from pdebench.sampling.points import CountedRows, PointStream, drawn_rounds
from pdebench.sampling.pooling import pooled_weights

#: The last proposal's rows count alone once there are this many. Pooling has a slight bias, since the
#: proposals were fitted to the earlier rows.
STANDS_ALONE = 512


class OutputsEstimator(SubspaceEstimator):
    """It ends when the joint C and every output that varies are reliable and within the tolerance.

    It keeps no running sums, which would take q times the room. Instead, the output that fell short at one
    size is the first to be analysed at the next, so that the others are analysed about once.
    """

    _suspect = 0

    def _start_sums(self, count: int, first: int | None = None) -> None:
        pass

    def _weighted(self, count: int) -> tuple[Rows, CountedRows]:
        """The pilot is long, so a small run counts its drawn rows too."""
        rows, counted = super()._weighted(count)
        drawn, inputs = drawn_rounds(self._rounds, count), self._model.inputs
        last, size = drawn[-1]
        if len(drawn) == 1 or not last.proposal:
            return rows, counted
        has_weight = self._blocks.read("weights", 0, count) > 0
        if size < STANDS_ALONE:
            weights = pooled_weights(self._rounds, rows.read("x", 0, count), inputs.bounded) * has_weight
            return WithWeights(self._blocks, weights), CountedRows(0, sum(size for _, size in drawn), True)
        weights, stored = rows.read("weights", 0, count), slice(last.start, self._at_least)
        if 0 < stored.stop - stored.start < STANDS_ALONE:  # the run that this one extends has pooled ones
            stream = PointStream(inputs, self._settings.seed, "auto")
            stream.use(self._rounds)
            weights[stored] = stream.points(stored.start, stored.stop)[1] * has_weight[stored] * count / size
        return WithWeights(self._blocks, weights), counted

    def _lost_weights(self, failed: Sequence[FailedSample], count: int, counted: CountedRows) -> Floats:
        if counted.first or not counted.tilted or len(drawn_rounds(self._rounds, count)) == 1:
            return super()._lost_weights(failed, count, counted)
        x, numbers = self._blocks.read("x", 0, count).copy(), [each.sample for each in failed]
        x[numbers] = [each.x for each in failed]
        return pooled_weights(self._rounds, x, self._model.inputs.bounded)[numbers]

    def _ends_with(self, rows: Rows, scale: float, last: bool) -> bool:
        summary = OutputsSummary(
            rows,
            self._model.inputs,
            self.config,
            self._replicates,
            tuple(self._model.output_names),
            self._rule.missed_tolerance,
            threads=self._model.threads,
            failures=self._failures,
        )
        if not last and (suspect := summary.first_unreliable(self._suspect)) is not None:
            self._suspect = suspect
            return False
        self._run, ends = self._rule.judged(summary.run())
        return last or ends
