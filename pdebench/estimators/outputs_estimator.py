"""The estimator of several outputs' C, each one's own and the joint one."""

from pdebench.core.samples import Rows
from pdebench.estimators.outputs_summary import OutputsSummary
from pdebench.estimators.subspace_estimator import SubspaceEstimator
from pdebench.sampling.outputs_pilot import OutputsPilot
from pdebench.sampling.pilot import Pilot


class OutputsEstimator(SubspaceEstimator):
    """It ends when the joint C and every output that varies are reliable and within the tolerance.

    It keeps no running sums, which would take q times the room. Instead, the output that fell short at one
    size is the first to be analysed at the next, so that the others are analysed about once.
    """

    _suspect = 0

    def _pilot(self, coarse: bool) -> Pilot:
        names = self._model.output_names
        noisy = [names.index(name) for name in self._config.noisy_outputs or ()]
        return OutputsPilot(self._model.inputs, self._settings.seed, coarse, len(names), noisy)

    def _start_sums(self, count: int) -> None:
        pass

    def _ends_with(self, rows: Rows, scale: float, last: bool) -> bool:
        summary = OutputsSummary(
            rows,
            self._model.inputs,
            self._config,
            self._replicates,
            tuple(self._model.output_names),
            lambda space: self._missed_tolerance(space, len(rows)),
            threads=self._model.threads,
        )
        if not last and (suspect := summary.first_unreliable(self._suspect)) is not None:
            self._suspect = suspect
            return False
        self._run = summary.run()
        if all(own.constant for own in self._run.by_output):
            return True
        self._run = self._run.with_warnings(*self._sampler_faults(len(rows)))
        return last or self._run.reliable
